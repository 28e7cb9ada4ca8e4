"""The fields of GitHub's JSON that mining reads, under GitHub's names. Times are ISO 8601 text, which sorts."""

from msgspec import Struct


class User(Struct, frozen=True, kw_only=True):
    """An account. Where one was deleted, GitHub gives null instead."""

    login: str | None = None
    # User, Bot or Organization.
    type: str | None = None


class RepositoryId(Struct, frozen=True, kw_only=True):
    """The repository that a branch is in. Where a fork was deleted, GitHub gives null instead."""

    id: int | None = None


class RepositoryInfo(Struct, frozen=True, kw_only=True):
    """The repository that is crawled."""

    id: int
    # Its present owner/name.
    full_name: str
    default_branch: str | None = None
    # The answer's ETag header, which is stored with it.
    etag: str | None = None


class Branch(Struct, frozen=True, kw_only=True):
    """One end of a pull request."""

    sha: str | None = None
    ref: str | None = None
    repo: RepositoryId | None = None


class Listed(Struct, frozen=True, kw_only=True):
    """What paging reads of an item of any list."""

    id: int
    created_at: str | None = None
    updated_at: str | None = None
    # Only workflow runs have one.
    status: str | None = "completed"


class Pull(Struct, frozen=True, kw_only=True):
    """A pull request."""

    number: int
    head: Branch
    base: Branch
    title: str | None = None
    body: str | None = None
    user: User | None = None
    html_url: str | None = None
    created_at: str | None = None
    merged_at: str | None = None
    # In old records this may be a trial merge that never landed.
    merge_commit_sha: str | None = None


class Comment(Struct, frozen=True, kw_only=True):
    """A review comment on a line of a pull request."""

    id: int
    in_reply_to_id: int | None = None
    user: User | None = None
    body: str | None = None
    path: str | None = None
    diff_hunk: str | None = None
    # `line` and `commit_id` drift with later pushes; these stay as the reviewer saw them.
    original_line: int | None = None
    original_start_line: int | None = None
    original_commit_id: str | None = None
    created_at: str | None = None
    html_url: str | None = None
    pull_request_url: str | None = None


class ListedIssue(Struct, frozen=True, kw_only=True):
    """An issue as it reads today."""

    number: int
    title: str | None = None
    body: str | None = None
    html_url: str | None = None
    created_at: str | None = None
    # Present where the item is a pull request.
    pull_request: object = None
    user: User | None = None
    closed_at: str | None = None
    closed_by: User | None = None
    # completed, not_planned or duplicate.
    state_reason: str | None = None


class IssueComment(Struct, frozen=True, kw_only=True):
    """A comment in the discussion of an issue or a pull request."""

    issue_url: str = ""
    body: str | None = None
    user: User | None = None
    # OWNER, MEMBER, COLLABORATOR, CONTRIBUTOR or NONE.
    author_association: str | None = None
    created_at: str | None = None


class BodyEdit(Struct, frozen=True, kw_only=True, rename="camel"):
    """One wording of an issue's body. The first is listed too, once there is a second."""

    edited_at: str
    # Despite its name, the whole text. None where it was deleted.
    diff: str | None = None


class BodyEdits(Struct, frozen=True, kw_only=True, rename="camel"):
    total_count: int = 0
    nodes: list[BodyEdit | None] = []


class Rename(Struct, frozen=True, kw_only=True, rename="camel"):
    created_at: str
    previous_title: str


class Renames(Struct, frozen=True, kw_only=True):
    nodes: list[Rename | None] = []


class TitleHistory(Struct, frozen=True, kw_only=True):
    """A pull request's title, and those that it had before."""

    title: str
    renames: Renames = Renames()


class IssueHistory(Struct, frozen=True, kw_only=True, rename="camel"):
    """An issue with its earlier wordings, which only GraphQL gives."""

    title: str
    body: str
    last_edited_at: str | None = None
    edits: BodyEdits = BodyEdits()
    renames: Renames = Renames()


class Closer(Struct, frozen=True, kw_only=True):
    """A pull request, which has a number, a commit, which has an oid, or a project board."""

    number: int | None = None
    oid: str | None = None
    merged: bool = False
    repository: RepositoryId | None = None


class ClosedEvent(Struct, frozen=True, kw_only=True):
    actor: User | None = None
    # None where someone closed it by hand.
    closer: Closer | None = None


class ClosedEvents(Struct, frozen=True, kw_only=True):
    nodes: list[ClosedEvent | None] = []


class LinkedPulls(Struct, frozen=True, kw_only=True):
    nodes: list[Closer | None] = []


class IssueClosing(Struct, frozen=True, kw_only=True):
    """How an issue was last closed, which only GraphQL says."""

    number: int
    # The issue's, when this was asked.
    closed_at: str | None = None
    closings: ClosedEvents | None = None
    # By a keyword or in the sidebar.
    linked: LinkedPulls | None = None


class WorkflowRun(Struct, frozen=True, kw_only=True):
    """One run of a workflow on one commit."""

    id: int
    workflow_id: int | None = None
    # What started it, such as push or pull_request.
    event: str | None = None
    status: str | None = None
    # That of its last attempt. Attempts count from 1.
    conclusion: str | None = None
    run_attempt: int | None = None
    head_sha: str
    head_branch: str | None = None
    head_repository: RepositoryId | None = None
    created_at: str
    updated_at: str | None = None


class WorkflowJob(Struct, frozen=True, kw_only=True):
    """One attempt of one job of a run."""

    id: int
    name: str | None = None
    conclusion: str | None = None
    html_url: str | None = None


class RunJobs(Struct, frozen=True, kw_only=True):
    """The jobs of a run, as they are stored."""

    jobs: list[WorkflowJob] = []
    # The run's `updated_at` when they were listed.
    updated_at: str | None = None
    # GitHub failed to list them.
    is_lacking: bool = False


# A repository's id and a branch's name. Forks have branches of the same name.
BranchKey = tuple[int | None, str | None]


def branch_key(repository: RepositoryId | None, name: str | None) -> BranchKey:
    return (repository.id if repository else None, name)
