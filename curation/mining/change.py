"""A change to a repository: the one type that every source yields."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import NotRequired, TypedDict

import zstandard

from curation.checks.dropped import DropSubject
from curation.checks.reasons import Reason
from curation.logs.excerpt import Excerpt, excerpt_stream
from curation.mining.issues import Issue
from curation.repos.commits import Commit
from curation.repos.diffs import FileChange, changed_files
from curation.repos.git import Repository


class Extra(StrEnum):
    """What some sources know of a change besides its commits."""

    COMMENTS = "comments"
    CHECKS = "checks"
    ISSUES = "issues"


@dataclass(frozen=True)
class Thread:
    """A review comment that opens a thread."""

    # GitHub's number, or Gerrit's change number and comment id, as in `1234/5e1f_77ab`.
    id: int | str
    author: str
    by_bot: bool
    body: str
    # The file and the line that it was written on. The path is empty for a comment on the change as a whole.
    path: str
    line: int | None
    # The part of the diff that ends at that line, starting with its `@@` header.
    diff_hunk: str
    reviewed_commit: str
    created_at: datetime
    url: str
    # What the change's author wrote in the thread.
    author_replies: Sequence[str] = ()
    # The first line, where the comment is on several.
    start_line: int | None = None

    @property
    def line_count(self) -> int:
        """How many lines the comment is on."""
        return max(self.line - self.start_line, 0) + 1 if self.line and self.start_line else 1


@dataclass(frozen=True)
class Revision:
    """One state of a change under review: a patch set, or a commit that was pushed to a pull request."""

    commit: str
    # The commit that it differs from by the change alone.
    base: str
    created_at: datetime
    # The commits of the revisions that it is built on.
    parents: tuple[str, ...] = ()
    # A merge brings other people's work, and so answers no comment on its parents.
    is_merge: bool = False
    # The commit of the revision whose place it took, and when, if that was after `created_at`.
    replaces: str | None = None
    replaced_at: datetime | None = None
    # The change's title in this revision, where each has its own. A later one may tell of the answer.
    title: str = ""


@dataclass(frozen=True)
class Check:
    """One attempt of one CI job on one commit."""

    id: int
    # Attempts of one job have the same workflow and name.
    workflow: str
    name: str
    commit: str
    passed: bool
    started_at: datetime
    url: str
    # A file compressed with zstd.
    log: Path | None = None
    # Why a failed job has no log.
    no_log: Reason = Reason.LOG_NOT_COLLECTED
    # The job ran on a merge of the commit with the base branch, as that stood when the job started.
    merges_base: bool = False
    # A run of its workflow could not be listed, and may have mended it or shown it to be flaky.
    is_in_doubt: bool = False

    def read_failure(self) -> Excerpt | Reason:
        """The failure in the job's log, or why none can be quoted."""
        if self.log is None:
            return self.no_log
        with zstandard.open(self.log) as stream:
            return excerpt_stream(stream) or Reason.NO_TEST_FAILURE


class ChangeMetadata(TypedDict):
    """What a sample's `metadata` says of its change."""

    # The pull request's number and URL, where they are known.
    pr: NotRequired[int]
    pr_url: NotRequired[str]
    created_at: str
    merged_at: str


@dataclass(frozen=True)
class Change:
    """A pull request or a commit. The commits `base` and `fix` differ by this change alone."""

    repo: str
    base: str
    fix: str
    title: str
    body: str
    author: str
    created_at: datetime
    merged_at: datetime
    # merge, squash, rebase, branch, commit or unknown.
    landed_by: str
    # The number and URL of the pull request, or of Gerrit's change.
    number: int | None = None
    url: str = ""
    by_bot: bool = False
    # A source leaves these empty; `with_files` fills them in.
    files: Sequence[FileChange] = ()
    # The change's own commits as its author pushed them, oldest first.
    commits: Sequence[Commit] = ()
    threads: Sequence[Thread] = ()
    # The id of the one thread to make a sample of, where a contributor has chosen one.
    chosen_thread: int | str | None = None
    # For a change with threads: those that the repository holds, each after its parents and what it replaces.
    revisions: Sequence[Revision] = ()
    # Its CI jobs, oldest first.
    checks: Sequence[Check] = ()
    # The issues that it closes.
    issues: Sequence[Issue] = ()
    # Set where the source already knows that no sample can come of it.
    unusable: Reason | None = None

    @property
    def head(self) -> str:
        """The last commit that the author pushed."""
        return self.commits[-1].sha if self.commits else self.fix

    def metadata(self) -> ChangeMetadata:
        metadata = ChangeMetadata(created_at=timestamp(self.created_at), merged_at=timestamp(self.merged_at))
        if self.number:
            metadata["pr"] = self.number
        if self.url:
            metadata["pr_url"] = self.url
        return metadata

    def about(self) -> DropSubject:
        """Enough to find the change again from a dropped row."""
        return DropSubject(repo=self.repo, pr=self.number, fix_commit=self.fix, title=self.title)


def with_files(repository: Repository, changes: Sequence[Change]) -> list[Change]:
    """The changes, each usable one with the files that it touches. One git process serves them all."""
    pairs = [(change.base, change.fix) for change in changes if not change.unusable]
    files = iter(changed_files(repository, pairs))
    return [change if change.unusable else replace(change, files=next(files)) for change in changes]


def timestamp(moment: datetime) -> str:
    """A time in UTC, as samples and GitHub write it."""
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")
