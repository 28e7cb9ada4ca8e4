"""Where a pull request landed. The API's `base.sha` is not its diff base, so git is asked instead."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from curation.mining.sources.github.records import Pull
from curation.repos.commits import Commit, commits_between, merge_base, read_commits
from curation.repos.git import COMMIT_ID, Repository

# What GitHub writes on the trial merge of an open pull request; old records point at one.
_TRIAL_MERGE = re.compile(r"Merge [0-9a-f]{40} into [0-9a-f]{40}")


@dataclass(frozen=True)
class Landing:
    """Two commits that differ by one pull request alone."""

    base: str
    fix: str
    # merge, squash or rebase; branch where the pull request's own commits stand in.
    how: str
    # The pull request's own commits, oldest first.
    commits: Sequence[Commit]


def commits_needed(pull: Pull) -> list[str]:
    """The commits that a merged pull request names."""
    named = (pull.head.sha, pull.base.sha, pull.merge_commit_sha)
    return [sha for sha in named if sha and COMMIT_ID.fullmatch(sha)]


class Landings:
    """Finds merged pull requests in the commit graph, which is read once for them all."""

    def __init__(self, repository: Repository, pulls: Sequence[Pull]):
        self._repository = repository
        needed = {sha for pull in pulls for sha in commits_needed(pull)}
        tips = sorted(needed - set(repository.missing_commits(needed)))
        if head := repository.resolve("HEAD"):
            tips.append(head)
        self._graph = read_commits(repository, tips)
        self._merge_by_branch_tip = {
            commit.parents[1]: commit
            for commit in self._graph.values()
            if len(commit.parents) == 2 and not _TRIAL_MERGE.match(commit.subject)
        }

    def of(self, pull: Pull) -> Landing:
        """Where the pull request landed. The base is blank if its commits are gone."""
        head = self._graph.get(pull.head.sha or "")
        landed = self._graph.get(pull.merge_commit_sha or "")
        if not landed or not _may_be_of(pull, landed):
            # After a fast-forward, a merge that has the head as its second parent is someone else's.
            is_fast_forward = pull.merge_commit_sha == pull.head.sha
            landed = None if is_fast_forward else self._merge_by_branch_tip.get(pull.head.sha or "")
        if landed and len(landed.parents) == 2:
            base, branch_tip = landed.parents
            return Landing(base, landed.sha, "merge", commits_between(self._repository, base, branch_tip))
        if landed and head:
            parent = self._graph[landed.parents[0]]
            # There are none where its commits had reached the branch already, as those of a stack do.
            if own_commits := commits_between(self._repository, parent.sha, head.sha):
                return self._squashed_or_rebased(landed, own_commits)
        elif landed and landed.subject.endswith(f"(#{pull.number})"):
            # Without the head, only GitHub's own subject tells a squash from the last commit of a rebase.
            return Landing(landed.parents[0], landed.sha, "squash", ())
        if head and pull.base.sha in self._graph:
            fork_point = merge_base(self._repository, pull.base.sha, head.sha)
            if fork_point and fork_point != head.sha:
                own_commits = commits_between(self._repository, fork_point, head.sha)
                return Landing(fork_point, head.sha, "branch", own_commits)
        return Landing(base="", fix=pull.merge_commit_sha or "", how="unknown", commits=())

    def _squashed_or_rebased(self, landed: Commit, own_commits: Sequence[Commit]) -> Landing:
        """The landing of a squash, which is one commit, or of a rebase, whose commits keep subject and author date."""
        parent = self._graph[landed.parents[0]]
        originals = {(commit.subject, commit.authored) for commit in own_commits}

        def is_rebased(commit: Commit) -> bool:
            return (commit.subject, commit.authored) in originals

        base = parent
        if is_rebased(landed):
            while base.parents and is_rebased(base):
                base = self._graph[base.parents[0]]
        return Landing(base.sha, landed.sha, "squash" if base is parent else "rebase", own_commits)


def _may_be_of(pull: Pull, landed: Commit) -> bool:
    """The API may name a trial merge, the head itself, or the merge of another pull request that was built on this one."""
    if len(landed.parents) == 1:
        return landed.sha != pull.head.sha
    return list(landed.parents[1:]) == [pull.head.sha] and not _TRIAL_MERGE.match(landed.subject)
