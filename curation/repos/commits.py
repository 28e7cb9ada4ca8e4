"""Commits and their messages, read in one stream."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from curation.core.errors import DataError
from curation.repos.git import Repository, stdin_lines

_FIELDS = ("%H", "%P", "%at", "%ct", "%an", "%B")
# Fixed here, so that nobody's git settings change what is read.
_PLAIN = ("-z", "--topo-order", "--encoding=UTF-8", "--no-show-signature", "--no-notes", "--no-mailmap")
# The year 9999: damaged commits claim dates that no calendar holds.
_LAST_SECOND = 253_402_214_400


@dataclass(frozen=True)
class Commit:
    """A commit, with its times in UTC and its message split after the first line."""

    sha: str
    parents: tuple[str, ...]
    authored: datetime
    committed: datetime
    author: str
    subject: str
    body: str

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1


def read_commits(repository: Repository, revisions: Iterable[str], *options: str) -> dict[str, Commit]:
    """What `git log` lists for the revisions (`^x` excludes), children before parents."""
    stdin = stdin_lines(revisions)
    if not stdin:
        return {}
    format_ = "--format=" + "%x00".join(_FIELDS)
    output = repository.run("log", format_, *_PLAIN, *options, "--stdin", stdin=stdin)
    fields = output.decode(errors="replace").split("\0")
    commits = {}
    for start in range(0, len(fields) - 1, len(_FIELDS)):
        sha, parents, authored, committed, author, message = fields[start : start + len(_FIELDS)]
        subject, _, body = message.replace("\r\n", "\n").strip().partition("\n")
        commits[sha] = Commit(
            sha=sha,
            parents=tuple(parents.split()),
            authored=time_of(authored),
            committed=time_of(committed),
            author=author,
            subject=subject.strip(),
            body=body.strip(),
        )
    return commits


def commits_between(repository: Repository, upstream: str, tip: str) -> list[Commit]:
    """The commits of `tip` that upstream lacks, oldest first."""
    return list(reversed(read_commits(repository, [tip, f"^{upstream}"]).values()))


def merge_base(repository: Repository, first: str, second: str) -> str | None:
    """The best common ancestor, or None if there is none."""
    try:
        return repository.text("merge-base", first, second)
    except DataError:
        return None


def time_of(seconds: str) -> datetime:
    """The time that git prints as seconds since 1970."""
    timestamp = int(seconds) if seconds.isdigit() else 0
    return datetime.fromtimestamp(min(timestamp, _LAST_SECOND), UTC)
