"""A pull request's revisions. GitHub lists no pushes, but comments name the commits that a force-push replaced."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from curation.mining.change import Revision, Thread
from curation.mining.sources.github.landing import Landing
from curation.repos.commits import Commit, merge_base
from curation.repos.git import Repository


def revisions_of(
    repository: Repository, landing: Landing, threads: Sequence[Thread], reviewed: Mapping[str, Commit]
) -> list[Revision]:
    """The pull request's own commits, and those of `reviewed` that its threads are on and that were replaced."""
    own = _own_revisions(landing.commits)
    replaced: dict[str, Revision] = {}
    last_replaced = None
    for thread in sorted(threads, key=lambda thread: thread.created_at):
        commit = reviewed.get(thread.reviewed_commit)
        if commit is None or commit.sha in own or commit.sha in replaced:
            continue
        if base := merge_base(repository, landing.base, commit.sha):
            previous = last_replaced.sha if last_replaced else None
            replaced[commit.sha] = Revision(commit.sha, base, commit.committed, replaces=previous)
            last_replaced = commit
    if last_replaced and landing.commits:
        successor = _successor(last_replaced, landing.commits, threads)
        # An amended commit keeps its author's date, so the step to it is dated by the commit's own.
        own[successor.sha] = replace(
            own[successor.sha], replaces=last_replaced.sha, replaced_at=successor.committed
        )
    return [*replaced.values(), *own.values()]


def _own_revisions(commits: Sequence[Commit]) -> dict[str, Revision]:
    """A revision for each commit. It has its parent's base, unless it starts the branch or merges the base branch."""
    revisions: dict[str, Revision] = {}
    for commit in commits:
        own_parents = tuple(parent for parent in commit.parents if parent in revisions)
        upstream = [parent for parent in commit.parents if parent not in revisions]
        # A root commit, as a merge of unrelated history brings, is its own base.
        inherited = revisions[own_parents[0]].base if own_parents else commit.sha
        revisions[commit.sha] = Revision(
            commit=commit.sha,
            base=upstream[-1] if upstream else inherited,
            # Rebasing renews a commit's date but not its author's.
            created_at=min(commit.authored, commit.committed),
            parents=own_parents,
            is_merge=commit.is_merge,
        )
    return revisions


def _successor(replaced: Commit, commits: Sequence[Commit], threads: Sequence[Thread]) -> Commit:
    """The commit that took a replaced one's place: its rebased copy, or the next that was reviewed, or the last."""
    for commit in commits:
        if commit.authored == replaced.authored and commit.subject == replaced.subject:
            return commit
    reviewed_later = {thread.reviewed_commit for thread in threads if thread.created_at > replaced.committed}
    later = (
        commit for commit in commits if commit.sha in reviewed_later and commit.committed > replaced.committed
    )
    return next(later, commits[-1])
