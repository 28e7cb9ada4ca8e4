"""Questions, in groups that share their indexes and fit one worker."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from curation.core.errors import DataError, some
from curation.corpus.corpus import Corpus, by_repo
from curation.corpus.snapshot import Document, Snapshot
from curation.languages.roles import Roles
from curation.repos.finder import RepoFinder
from curation.repos.history import History, histories, is_shallow
from curation.retrieval.protocol import Request, Shard
from curation.samples.query import Query
from curation.samples.sample import Sample, SnapshotRef, snapshot_refs
from curation.scoring.ordinary import untold
from curation.scoring.rules import Rules
from curation.scoring.system import System

# A shard ends when its snapshots add this much, compressed, to its first. That bounds a worker's memory.
_SHARD_GROWTH_BYTES = 6 * 2**20
_SHARD_SNAPSHOTS = 64


@dataclass(frozen=True)
class Question:
    """One system on one sample."""

    # Names the result, in the cache too.
    key: str
    system: System
    sample: Sample

    @property
    def query(self) -> Query:
        return untold(self.sample.query) if self.system.is_ordinary else self.sample.query


@dataclass(frozen=True)
class ScoringJob:
    """The questions about one shard, with all that a worker needs to answer them."""

    repo: str
    snapshots: list[Snapshot]
    questions: list[Question]
    # By base commit.
    histories: Mapping[str, History]
    rules: Rules

    def requests(self) -> Iterator[tuple[Question, Request]]:
        queries = [question.query for question in self.questions]
        shard = Shard(self.snapshots, queries, ascii_only=self.rules.is_published)
        snapshots = {snapshot.ref: snapshot for snapshot in self.snapshots}
        for ref, questions in groupby(self.questions, key=lambda question: question.sample.ref):
            # Systems that ask alike get one request, and so share what is derived from it.
            requests: dict[tuple[str, str, int], Request] = {}
            for question in questions:
                sample = question.sample
                candidate_filter = question.system.candidate_filter
                depth = question.system.history_depth
                key = (sample.id, candidate_filter, depth)
                if key not in requests:
                    requests[key] = Request(
                        query=question.query,
                        snapshot=snapshots[ref],
                        shard=shard,
                        candidate_filter=candidate_filter,
                        history=self.histories[sample.base_commit][:depth],
                        roles=Roles() if question.system.is_ordinary else self.rules.roles_in(sample.repo),
                        is_eligible=self.rules.eligibility(sample),
                    )
                yield question, requests[key]


def jobs(
    questions: Sequence[Question],
    corpus: Corpus,
    finder: RepoFinder,
    rules: Rules,
    order: Callable[[list[SnapshotRef]], list[SnapshotRef]] = list,
) -> Iterator[ScoringJob]:
    """Yields a job for each shard. `order` may reorder a repository's snapshots, which it is given by age."""
    questions_at: defaultdict[SnapshotRef, list[Question]] = defaultdict(list)
    for question in questions:
        questions_at[question.sample.ref].append(question)
    for repo, refs in by_repo(snapshot_refs(question.sample for question in questions)):
        depth = max(question.system.history_depth for ref in refs for question in questions_at[ref])
        history_at = whole_histories(finder, repo, [ref.commit for ref in refs], depth) if depth else {}
        for snapshots in _shards(corpus.snapshots(order(refs))):
            shard_refs = [snapshot.ref for snapshot in snapshots]
            yield ScoringJob(
                repo=repo,
                snapshots=snapshots,
                questions=[question for ref in shard_refs for question in questions_at[ref]],
                histories={ref.commit: history_at.get(ref.commit, ()) for ref in shard_refs},
                rules=rules,
            )


def whole_histories(finder: RepoFinder, repo: str, commits: list[str], depth: int) -> dict[str, History]:
    """Up to `depth` changes before each commit. A clone that cannot give them all is an error."""
    repository = finder.get(repo, commits)
    absent = repository.missing_commits(commits)
    if absent:
        cause = f"this retriever needs history, but {repo} has no commit {some(absent)}"
        raise DataError(cause, path=repository.git_dir)
    if is_shallow(repository):
        cause = "this retriever needs history, but the clone is shallow"
        raise DataError(cause, path=repository.git_dir, fix="Run `git fetch --unshallow` in it.")
    return dict(_remembered_histories(repository, tuple(commits), depth))


# The past of a commit never changes, and the control `churn` and the shortcut `hot` ask for the same.
_remembered_histories = lru_cache(maxsize=16)(histories)


def _shards(snapshots: Iterator[Snapshot]) -> Iterator[list[Snapshot]]:
    """Neighbouring snapshots, in groups that are small enough for one worker."""
    shard: list[Snapshot] = []
    held: set[Document] = set()
    growth = 0
    for snapshot in snapshots:
        if shard:
            new_documents = set(snapshot.files.values()) - held
            growth += sum(len(document.packed) for document in new_documents)
        if growth > _SHARD_GROWTH_BYTES or len(shard) == _SHARD_SNAPSHOTS:
            yield shard
            shard = []
            held = set()
            growth = 0
        shard.append(snapshot)
        held.update(snapshot.files.values())
    if shard:
        yield shard
