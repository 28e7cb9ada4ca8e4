"""Changes from git history alone: merged, squashed and plain commits."""

import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from curation.checks.reasons import Reason
from curation.core.errors import DataError, some
from curation.core.progress import notice
from curation.mining.change import Change
from curation.mining.miner import Miner
from curation.mining.repository import MinedRepository
from curation.mining.sources.source import Source, SourceOptions
from curation.repos.commits import Commit, commits_between, read_commits
from curation.repos.history import is_shallow
from curation.repos.origin import Origin

# How forges and merge bots word a merge. Where the subject has no title, the body's first line is it.
_MERGE_SUBJECTS = (
    re.compile(r"Merge pull request #(?P<number>\d{1,9})\b"),
    re.compile(r"(?:Auto merge|Rollup merge) of #(?P<number>\d{1,9})\b"),
    re.compile(r"Merged in \S+ \(pull request #(?P<number>\d{1,9})\)"),
    re.compile(r"Merge (?:[\w.-]+/[\w.-]+)?#(?P<number>\d{1,9}):? *(?P<title>.*)"),
    re.compile(r"Merged PR (?P<number>\d{1,9}): (?P<title>.+)"),
    re.compile(r"(?P<title>.*\S) *\([#!](?P<number>\d{1,9})\)$"),
)
_BRANCH_PREFIX = re.compile(r"^refs/(?:heads|arb/heads|remotes/[^/]+)/")
_GITLAB_TRAILER = re.compile(r"^See merge request \S*!(?P<number>\d{1,9})$", re.MULTILINE)
# Keeps the patterns fast on a commit whose whole message is one line.
_MAX_SUBJECT_CHARS = 1_000
# A merged branch with more commits is a line of development, not one change.
_MAX_TOPIC_COMMITS = 10


class _PullMessage(NamedTuple):
    """What a commit's message tells of its pull request."""

    number: int | None
    title: str
    body: str


def _scan_history(repo: MinedRepository, ref: str) -> list[Change]:
    """Every change that reached the branch or commit, oldest first."""
    tip = repo.git.resolve(ref)
    if tip is None:
        raise _no_commit_error(repo, ref)
    if is_shallow(repo.git):
        notice(
            f"{repo.name} is a shallow clone, so its older changes are not mined. `git fetch --unshallow` gets them."
        )
    graph = read_commits(repo.git, [tip])
    return [_describe(repo, commit, brought) for commit, brought in _landings(graph, tip, set(graph))]


def _no_commit_error(repo: MinedRepository, ref: str) -> DataError:
    if ref != "HEAD":
        return DataError(f"there is no commit {ref}", path=repo.git.git_dir)
    branches = [name.removeprefix("refs/heads/") for name in repo.git.refs("refs/heads")]
    if not branches:
        return DataError("the repository has no commits", path=repo.git.git_dir)
    return DataError(
        f"HEAD names the branch {repo.git.text('symbolic-ref', '--short', 'HEAD')}, which does not exist",
        path=repo.git.git_dir,
        fix=f"It has {some(branches)}. Pass --ref, or run `git symbolic-ref HEAD refs/heads/BRANCH` there.",
    )


def change_at(repo: MinedRepository, revision: str) -> Change:
    """The change that one commit landed."""
    sha = repo.git.resolve(revision)
    if sha is None:
        raise DataError(f"there is no commit {revision}", path=repo.git.git_dir)
    commit = read_commits(repo.git, [sha], "-1")[sha]
    merged = commits_between(repo.git, commit.parents[0], commit.parents[1]) if commit.is_merge else []
    return _describe(repo, commit, merged or [commit])


def _changes(repo: MinedRepository, miner: Miner, options: SourceOptions) -> list[Change]:
    changes = {change.fix: change for change in _scan_history(repo, options.ref)}
    tips = _branch_tips(repo, options)
    for tip in tips:
        for change in _scan_history(repo, tip):
            changes.setdefault(change.fix, change)
    covered = [change for change in changes.values() if options.covers(change.merged_at)]
    return sorted(covered, key=lambda change: change.merged_at) if tips else covered


def _branch_tips(repo: MinedRepository, options: SourceOptions) -> list[str]:
    """The tips of the further branches. A user's clone has most of them only as those of its remote."""
    if not options.branches:
        return []
    refs = repo.refs("refs/heads", "refs/remotes", "refs/arb/heads")
    branches = [(_BRANCH_PREFIX.sub("", name), tip) for name, tip in refs.items()]
    tips = []
    for pattern in options.branches:
        # As in `git branch --list`, this is fnmatch: `*` matches slashes too.
        matching = [tip for name, tip in branches if fnmatchcase(name, pattern)]
        if not matching and not options.branches_may_lack:
            known = some(sorted({name for name, _ in branches}), 12)
            raise DataError(f"{repo.name} has no branch {pattern}", fix=f"It has {known}.")
        tips += matching
    return list(dict.fromkeys(tips))


def _landings(
    graph: Mapping[str, Commit], tip: str, unseen: set[str]
) -> Iterator[tuple[Commit, list[Commit]]]:
    """Each first-parent commit with the commits that it brought, oldest first. They are taken out of `unseen`.

    A merge of a maintenance branch is no change itself: the pull requests on that branch are.
    """
    first_parents = []
    sha = tip
    while sha in unseen:
        first_parents.append(graph[sha])
        sha = graph[sha].parents[0] if graph[sha].parents else ""
    for commit in reversed(first_parents):
        unseen.discard(commit.sha)
        merged = _take_ancestors(graph, commit.parents[1:], unseen)
        if _merges_maintenance_branch(commit, merged):
            yield from _landings(graph, commit.parents[1], {ancestor.sha for ancestor in merged})
        else:
            yield commit, merged or [commit]


def _take_ancestors(graph: Mapping[str, Commit], tips: Sequence[str], unseen: set[str]) -> list[Commit]:
    """Those of the tips and their ancestors that are in `unseen`, oldest first. They are taken out of it."""
    found = []
    pending = list(tips)
    while pending:
        sha = pending.pop()
        if sha in unseen:
            unseen.remove(sha)
            found.append(graph[sha])
            pending += graph[sha].parents
    # Among commits of one second, parents stay before their children.
    found.reverse()
    return sorted(found, key=lambda commit: commit.committed)


def _merges_maintenance_branch(commit: Commit, merged: Sequence[Commit]) -> bool:
    """Whether the commit is no pull request itself, and merges a branch that is long or holds some."""
    if len(commit.parents) != 2 or _read_message(commit).number:
        return False
    return len(merged) > _MAX_TOPIC_COMMITS or any(_read_message(ancestor).number for ancestor in merged)


def _describe(repo: MinedRepository, commit: Commit, brought: Sequence[Commit]) -> Change:
    """The change that `commit` landed. `brought` are the commits that it merged, or else itself."""
    number, title, body = _read_message(commit)
    authored = [candidate for candidate in brought if not candidate.is_merge] or [commit]
    if commit.is_merge:
        landed_by = "merge"
        if not title or (number is None and title.startswith("Merge ")):
            title = authored[0].subject
            body = ""
        body = body or _join_messages(authored, title)
    else:
        landed_by = "squash" if number else "commit"
    return Change(
        repo=repo.name,
        base=commit.parents[0] if commit.parents else "",
        fix=commit.sha,
        title=title,
        body=body,
        author=authored[0].author,
        created_at=min(own.authored for own in authored),
        merged_at=commit.committed,
        landed_by=landed_by,
        number=number,
        url=_pull_url(repo.origin, commit, number),
        commits=brought,
        unusable=_why_unusable(repo, commit),
    )


def _why_unusable(repo: MinedRepository, commit: Commit) -> Reason | None:
    if len(commit.parents) > 2:
        return Reason.OCTOPUS_MERGE
    if not commit.parents:
        return Reason.SHALLOW_BOUNDARY if is_shallow(repo.git) else Reason.ROOT_COMMIT
    return None


def _read_message(commit: Commit) -> _PullMessage:
    first_line, _, other_lines = commit.body.partition("\n")
    for pattern in _MERGE_SUBJECTS:
        match = pattern.match(commit.subject[:_MAX_SUBJECT_CHARS])
        if not match:
            continue
        number = int(match["number"])
        if title := match.groupdict().get("title"):
            return _PullMessage(number, title, commit.body)
        return _PullMessage(number, first_line.strip(), other_lines.strip())
    trailer = _GITLAB_TRAILER.search(commit.body) if commit.is_merge else None
    if trailer:
        return _PullMessage(
            number=int(trailer["number"]),
            title=_GITLAB_TRAILER.sub("", first_line).strip(),
            body=_GITLAB_TRAILER.sub("", other_lines).strip(),
        )
    return _PullMessage(None, commit.subject, commit.body)


def _join_messages(commits: Sequence[Commit], title: str) -> str:
    """The commits' messages as one description, for a merge that has none of its own."""
    paragraphs = []
    for commit in commits[:_MAX_TOPIC_COMMITS]:
        if commit.subject != title:
            paragraphs.append(f"* {commit.subject}")
        if commit.body:
            paragraphs.append(commit.body)
    return "\n\n".join(paragraphs)


def _pull_url(origin: Origin | None, commit: Commit, number: int | None) -> str:
    """Returns the pull request's URL where the host or the message shows its form, and else the empty string."""
    if origin is None or number is None:
        return ""
    if not origin.is_github and _GITLAB_TRAILER.search(commit.body):
        return f"{origin.site}/{origin.path}/-/merge_requests/{number}"
    # Bitbucket and Azure DevOps write "Merged", and GitLab numbers with "!".
    worded_as_github = "#" in commit.subject and not commit.subject.startswith("Merged ")
    if worded_as_github and (origin.is_github or commit.subject.startswith("Merge pull request #")):
        return f"{origin.site}/{origin.path}/pull/{number}"
    return ""


SOURCE = Source(name="git", title="git history", changes=_changes)
