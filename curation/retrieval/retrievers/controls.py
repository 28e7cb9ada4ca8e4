"""Shortcuts. A benchmark on which these do well measures something other than retrieval."""

from collections import Counter
from dataclasses import dataclass
from hashlib import sha256
from itertools import chain

from curation.logs.frames import find_frames
from curation.retrieval.protocol import Ranking, Request, Retriever
from curation.retrieval.related_files import subject_of


def in_role(request: Request) -> list[str]:
    """The candidates that are of the kind that the task asks for."""
    return request.roles.having(request.query.task.gold_roles, request.candidates)


@dataclass(frozen=True)
class Random(Retriever):
    """Files in an order that only the seed and the snapshot decide."""

    mode = "control"

    seed: int = 0

    def rank(self, request: Request) -> Ranking:
        salt = f"{self.seed} {request.snapshot.ref} "
        return Ranking(sorted(in_role(request), key=lambda path: sha256((salt + path).encode()).digest()))


@dataclass(frozen=True)
class Churn(Retriever):
    """Files by how often they changed before the base commit."""

    mode = "control"

    commits: int = 300

    @property
    def history_depth(self) -> int:
        return self.commits

    def rank(self, request: Request) -> Ranking:
        changes = Counter(chain.from_iterable(request.history))
        return Ranking(sorted(in_role(request), key=lambda path: -changes[path]))


@dataclass(frozen=True)
class Size(Retriever):
    """Files by their number of lines, which every form of a corpus knows."""

    mode = "control"

    def rank(self, request: Request) -> Ranking:
        files = request.snapshot.files
        return Ranking(sorted(in_role(request), key=lambda path: -files[path].chunks[-1].end_line))


@dataclass(frozen=True)
class Twin(Retriever):
    """Only files named like one that the query gives: `foo.go` for `foo_test.go`, and the reverse."""

    mode = "control"

    def rank(self, request: Request) -> Ranking:
        named = [*request.query.given_files, *(frame.path for frame in find_frames(request.query.prose))]
        stems = set(map(subject_of, named)) - {""}
        return Ranking([path for path in in_role(request) if subject_of(path) in stems and path not in named])


@dataclass(frozen=True)
class Patch(Retriever):
    """Only the files of the patch under review, those that it changes most first."""

    mode = "control"

    def rank(self, request: Request) -> Ranking:
        sizes = {file.old_path: len(file.diff) for file in request.query.reviewed_patch}
        return Ranking(sorted(filter(sizes.__contains__, in_role(request)), key=lambda path: -sizes[path]))


RETRIEVERS = {"random": Random, "churn": Churn, "size": Size, "twin": Twin, "patch": Patch}
