"""Which files each change before a commit touched. Nothing after the commit can reach it."""

from collections.abc import Sequence

import orjson

from curation.core.cache import Cache
from curation.repos.diffs import changed_files
from curation.repos.git import Repository

# The paths of each first-parent ancestor, the commit itself first.
History = Sequence[Sequence[str]]


def histories(repository: Repository, commits: Sequence[str], depth: int) -> dict[str, History]:
    """Up to `depth` changes for each commit. Each distinct ancestor is diffed once, ever."""
    tips = repository.commit_ids(commits)
    graph = repository.text("rev-list", "--first-parent", "--parents", *tips)
    # A root, or the edge of a shallow clone, adds every file and so says nothing.
    first_parent = {commit: parents[0] for commit, *parents in map(str.split, graph.splitlines()) if parents}
    # A step is "commit parent", which is also its key in the cache.
    steps_of: dict[str, list[str]] = {}
    for commit, ancestor in zip(commits, tips, strict=True):
        steps: list[str] = []
        while ancestor in first_parent and len(steps) < depth:
            steps.append(f"{ancestor} {first_parent[ancestor]}")
            ancestor = first_parent[ancestor]
        steps_of[commit] = steps
    distinct_steps = list(dict.fromkeys(step for steps in steps_of.values() for step in steps))
    changed = _changed_paths(repository, distinct_steps)
    return {commit: [changed[step] for step in steps] for commit, steps in steps_of.items()}


def is_shallow(repository: Repository) -> bool:
    return repository.text("rev-parse", "--is-shallow-repository") == "true"


def _changed_paths(repository: Repository, steps: list[str]) -> dict[str, list[str]]:
    cache = Cache("changed-paths")
    cached = cache.get_many(steps)
    changed: dict[str, list[str]] = {step: orjson.loads(paths) for step, paths in cached.items()}
    pending = [step for step in steps if step not in changed]
    pairs = [(parent, commit) for commit, parent in map(str.split, pending)]
    for step, files in zip(pending, changed_files(repository, pairs, renames=False), strict=True):
        # JSON cannot hold a name that is not UTF-8.
        changed[step] = [file.path.encode(errors="replace").decode() for file in files]
    cache.put_many({step: orjson.dumps(changed[step]) for step in pending})
    return changed
