"""The one type that every source yields."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from curation.core.jsonl import Json
from curation.repos.commits import Commit
from curation.repos.diffs import FileChange


@dataclass(frozen=True)
class Thread:
    """A review comment that opens a thread, and the replies' texts."""

    id: int
    author: str
    by_bot: bool
    body: str
    path: str
    line: int | None
    diff_hunk: str
    reviewed_commit: str
    created_at: datetime
    url: str
    author_replies: Sequence[str] = ()


@dataclass(frozen=True)
class Check:
    """One attempt of one CI job on one commit."""

    id: int
    workflow: str
    name: str
    commit: str
    passed: bool
    started_at: datetime
    url: str
    log: Path | None = None
    # Why a failed job has no log.
    no_log: str = ""


@dataclass(frozen=True)
class Change:
    """`base` and `fix` differ by this change alone."""

    repo: str
    base: str
    fix: str
    title: str
    body: str
    author: str
    created_at: datetime
    merged_at: datetime
    # merge, squash, rebase or commit.
    landed_by: str
    number: int | None = None
    url: str = ""
    by_bot: bool = False
    files: Sequence[FileChange] = ()
    # The change's own commits as its author pushed them, oldest first.
    commits: Sequence[Commit] = ()
    threads: Sequence[Thread] = ()
    checks: Sequence[Check] = ()
    # Why no sample can come of it, such as `root_commit`.
    unusable: str = ""

    @property
    def head(self) -> str:
        return self.commits[-1].sha if self.commits else self.fix

    def metadata(self) -> Json:
        pull = {"pr": self.number, "pr_url": self.url or None}
        dates = {"created_at": timestamp(self.created_at), "merged_at": timestamp(self.merged_at)}
        return {key: value for key, value in pull.items() if value} | dates

    def about(self) -> Json:
        """Enough to find it again from a dropped row."""
        return {"repo": self.repo, "pr": self.number, "fix_commit": self.fix, "title": self.title}


def timestamp(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")
