"""The trees of many commits. Git lists one, and each of the others follows from what changed."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from curation.repos.diffs import FileChange, changed_files
from curation.repos.git import Repository, TreeEntry, stdin_lines

# Bounds the changes that are in memory at once.
_PAIRS_PER_CALL = 64


def trees_of(repository: Repository, commits: Sequence[str]) -> Iterator[tuple[str, list[TreeEntry]]]:
    """Each commit with what `Repository.tree` gives for it. They come by date, since neighbours differ least."""
    if len(commits) < 2:
        # There is nothing to order, which would take two more processes.
        for commit in commits:
            yield commit, repository.tree(commit)
        return
    full_ids = _by_date(repository, commits)
    first, *others = full_ids
    tree = repository.tree(first)
    yield first, tree
    entries = {entry.path: entry for entry in tree}
    for commit, changes in zip(others, _changes_along(repository, list(full_ids.values())), strict=True):
        # Deletions go first: where a tree is badly sorted, git tells of one path as both added and deleted.
        for change in sorted(changes, key=lambda change: not change.is_deleted):
            if change.is_deleted:
                entries.pop(change.path, None)
            else:
                entries[change.path] = TreeEntry(change.path, change.blob, change.mode)
        if any(change.is_added for change in changes):
            # Git orders paths by their bytes.
            paths = sorted(entries, key=lambda path: path.encode("utf-8", "surrogateescape"))
            entries = {path: entries[path] for path in paths}
        yield commit, list(entries.values())


def _by_date(repository: Repository, commits: Sequence[str]) -> dict[str, str]:
    """The full id of each commit, which may have been given by a short one."""
    full_ids = dict(zip(commits, repository.commit_ids(commits), strict=True))
    stdin = stdin_lines(full_ids.values())
    by_date = repository.run("rev-list", "--no-walk=sorted", "--stdin", stdin=stdin).decode().split()
    place = {full_id: number for number, full_id in enumerate(by_date)}
    return dict(sorted(full_ids.items(), key=lambda ids: place[ids[1]]))


def _changes_along(repository: Repository, commits: Sequence[str]) -> Iterator[list[FileChange]]:
    """The files that change from each commit to the next."""
    pairs = list(pairwise(commits))
    for start in range(0, len(pairs), _PAIRS_PER_CALL):
        yield from changed_files(repository, pairs[start : start + _PAIRS_PER_CALL], renames=False)
