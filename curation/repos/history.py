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
    tips = repository.text("rev-parse", *(f"{commit}^{{commit}}" for commit in commits)).split()
    graph = repository.text("rev-list", "--first-parent", "--parents", *tips)
    parents = {commit: rest[0] if rest else "" for commit, *rest in map(str.split, graph.splitlines())}
    lines: dict[str, list[str]] = {}
    for commit, ancestor in zip(commits, tips, strict=True):
        line = lines[commit] = []
        # A root, or the edge of a shallow clone, adds every file and so says nothing.
        while parents.get(ancestor) and len(line) < depth:
            line.append(f"{ancestor} {parents[ancestor]}")
            ancestor = parents[ancestor]
    changed = _changed_paths(
        repository, list(dict.fromkeys(step for line in lines.values() for step in line))
    )
    return {commit: [changed[step] for step in line] for commit, line in lines.items()}


def is_shallow(repository: Repository) -> bool:
    return repository.text("rev-parse", "--is-shallow-repository") == "true"


def _changed_paths(repository: Repository, steps: list[str]) -> dict[str, list[str]]:
    cache = Cache("changes")
    changed: dict[str, list[str]] = {
        step: orjson.loads(paths) for step, paths in cache.get_many(steps).items()
    }
    pending = [step for step in steps if step not in changed]
    pairs = [(parent, commit) for commit, parent in map(str.split, pending)]
    for step, files in zip(pending, changed_files(repository, pairs, renames=False), strict=True):
        changed[step] = [file.path.encode(errors="replace").decode() for file in files]
    cache.put_many({step: orjson.dumps(changed[step]) for step in pending})
    return changed
