"""Commits and their messages, read in one stream."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from curation.core.errors import DataError
from curation.repos.git import Repository

_FIELDS = ("%H", "%P", "%at", "%ct", "%an", "%B")
# The year 9999: damaged commits claim dates that no calendar holds.
_LAST_SECOND = 253_402_214_400


@dataclass(frozen=True)
class Commit:
    sha: str
    parents: tuple[str, ...]
    authored: datetime
    committed: datetime
    author: str
    subject: str
    body: str


def read_commits(repository: Repository, revisions: Iterable[str], *options: str) -> dict[str, Commit]:
    """What `git log` lists for the revisions (`^x` excludes), children before parents."""
    stdin = "".join(f"{revision}\n" for revision in revisions).encode()
    if not stdin:
        return {}
    format_ = "--format=" + "%x00".join(_FIELDS)
    plain = ("-z", "--topo-order", "--encoding=UTF-8", "--no-show-signature", "--no-notes", "--no-mailmap")
    fields = (
        repository.run("log", format_, *plain, *options, "--stdin", stdin=stdin)
        .decode(errors="replace")
        .split("\0")
    )
    commits = {}
    for start in range(0, len(fields) - 1, len(_FIELDS)):
        sha, parents, authored, committed, author, message = fields[start : start + len(_FIELDS)]
        subject, _, body = message.replace("\r\n", "\n").strip().partition("\n")
        times = _time(authored), _time(committed)
        commits[sha] = Commit(sha, tuple(parents.split()), *times, author, subject.strip(), body.strip())
    return commits


def merge_base(repository: Repository, first: str, second: str) -> str | None:
    try:
        return repository.text("merge-base", first, second)
    except DataError:
        return None


def _time(seconds: str) -> datetime:
    return datetime.fromtimestamp(min(int(seconds), _LAST_SECOND) if seconds.isdigit() else 0, UTC)
