"""Where a pull request landed. The API's `base.sha` is not its diff base, so git is asked instead."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from curation.core.jsonl import Json
from curation.repos.commits import Commit, merge_base, read_commits
from curation.repos.git import Repository

# What GitHub writes on the trial merge of an open pull request; old records point at one.
_TEST_MERGE = re.compile(r"Merge [0-9a-f]{40} into [0-9a-f]{40}")


@dataclass(frozen=True)
class Landing:
    base: str
    fix: str
    how: str
    commits: Sequence[Commit]


def commits_needed(pull: Json) -> list[str]:
    merged = pull.get("merge_commit_sha") if pull.get("merged_at") else None
    named = (pull["head"].get("sha"), pull["base"].get("sha"), merged)
    return [sha for sha in named if sha and re.fullmatch(r"[0-9a-f]{40,64}", sha)]


class Landings:
    def __init__(self, repository: Repository, pulls: Sequence[Json]):
        self._repository = repository
        wanted = {sha for pull in pulls for sha in commits_needed(pull)}
        present = sorted(wanted - set(repository.missing_commits(wanted)))
        self._graph = read_commits(repository, [*present, *filter(None, [repository.resolve("HEAD")])])
        merges = [c for c in self._graph.values() if len(c.parents) == 2 and not _TEST_MERGE.match(c.subject)]
        self._merge_of = {commit.parents[1]: commit for commit in merges}

    def of(self, pull: Json) -> Landing | None:
        head = self._graph.get(pull["head"].get("sha"))
        landed = self._graph.get(pull.get("merge_commit_sha") or "") if pull.get("merged_at") else None
        if head and pull.get("merged_at") and (not landed or _TEST_MERGE.match(landed.subject)):
            landed = self._merge_of.get(head.sha)
        if landed and len(landed.parents) == 2 and landed != head:
            return Landing(
                landed.parents[0], landed.sha, "merge", self._own(landed.parents[1], landed.parents[0])
            )
        upstream = pull["base"].get("sha")
        fork_point = (
            merge_base(self._repository, upstream, head.sha) if head and upstream in self._graph else None
        )
        if landed and landed.parents and landed != head:
            return self._replayed(landed, self._own(head.sha, landed.parents[0]) if head else [])
        if head and fork_point and fork_point != head.sha:
            return Landing(fork_point, head.sha, "branch", self._own(head.sha, fork_point))
        return None

    def _own(self, tip: str, upstream: str) -> list[Commit]:
        return list(reversed(read_commits(self._repository, [tip, f"^{upstream}"]).values()))

    def _replayed(self, landed: Commit, own: Sequence[Commit]) -> Landing:
        """A rebase keeps each commit's subject and author date; a squash is one commit."""
        written = {(commit.subject, commit.authored) for commit in own}
        base = self._graph[landed.parents[0]]
        while base.parents and {(landed.subject, landed.authored), (base.subject, base.authored)} <= written:
            base = self._graph[base.parents[0]]
        return Landing(base.sha, landed.sha, "squash" if base.sha == landed.parents[0] else "rebase", own)
