"""What arb keeps in its cache, and removing what has not been used lately."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from curation.core.cache import SEARCH_LOGS, cache_home
from curation.core.files import remove, scratch_beside
from curation.core.progress import progress
from curation.environments.conda import toolchains_home
from curation.environments.store import environments_home, try_lock
from curation.repos.finder import folder_name

_SECONDS_A_DAY = 24 * 3600


@dataclass(frozen=True)
class CacheEntry:
    """One thing in the cache that can be removed by itself."""

    # environments, toolchain, results or repository.
    kind: str
    name: str
    path: Path
    size_bytes: int
    days_unused: float


def cache_entries() -> list[CacheEntry]:
    """Everything in the cache, the largest first."""
    home = cache_home()
    # ARB_CACHE may name a folder that holds the user's files too, so only arb's own names count.
    # Format 1 kept its environments under `execution`.
    environments = [*environments_home().glob("[!.]*__*"), *home.glob("execution/[!.]*__*")]
    places = {
        "environments": environments,
        "toolchain": [
            *toolchains_home().glob(".downloads"),
            *(path.parent for path in toolchains_home().glob("*/conda-meta")),
        ],
        "results": [*home.glob("*.v[0-9].sqlite"), *home.glob(SEARCH_LOGS)],
        "repository": list(home.glob("repos/*.git")),
    }
    entries = []
    with progress("Measuring the cache", sum(map(len, places.values()))) as advance:
        for kind, paths in places.items():
            for path in paths:
                entries.append(_measure(kind, path))
                advance(1)
    return sorted(entries, key=lambda entry: -entry.size_bytes)


def prune(
    entries: Sequence[CacheEntry], *, older_than_days: float, repos: Sequence[str] = ()
) -> list[CacheEntry]:
    """Remove what has been unused for so long, or only these repositories' environments. Returns what went."""
    folders = {folder_name(repo) for repo in repos}
    chosen = [
        entry
        for entry in entries
        if not folders or (entry.kind == "environments" and entry.path.name in folders)
    ]
    # A copy of a local repository may be the only one that later commands can find.
    stale = [entry for entry in chosen if entry.kind != "repository" and entry.days_unused >= older_than_days]
    removed = []
    with progress("Pruning, in MB", sum(entry.size_bytes >> 20 for entry in stale)) as advance:
        for entry in stale:
            if _remove_if_idle(entry):
                removed.append(entry)
            advance(entry.size_bytes >> 20)
    return removed


def _remove_if_idle(entry: CacheEntry) -> bool:
    """Remove the entry unless a job may be using it. A job holds a slot of its repository, and may use any toolchain."""
    repositories = {"environments": [entry.path], "toolchain": list(environments_home().glob("[!.]*"))}
    slots = [slot for home in repositories.get(entry.kind, ()) for slot in home.glob("slots/slot-*")]
    with ExitStack() as held:
        if not all(held.enter_context(try_lock(slot)) for slot in slots):
            return False
        # Moved aside first, so that a kill leaves nothing that looks whole.
        with scratch_beside(entry.path) as aside:
            entry.path.rename(aside)
            _make_removable(aside)
            remove(aside)
    return True


def _make_removable(root: Path) -> None:
    """Make every folder writable, since package managers and tests leave some that are not."""
    for folder, names, _ in os.walk(root):
        for name in names:
            if not Path(folder, name).is_symlink():
                Path(folder, name).chmod(0o700)


def _measure(kind: str, path: Path) -> CacheEntry:
    newest = 0.0
    # Hard links share their blocks.
    blocks_by_inode = {}
    for status in _statuses(path):
        newest = max(newest, status.st_mtime)
        blocks_by_inode[status.st_ino] = status.st_blocks
    size = sum(blocks_by_inode.values()) * 512
    name = path.name.removesuffix(".git").replace("__", "/").replace(".downloads", "downloaded packages")
    return CacheEntry(kind, name, path, size, max(time.time() - newest, 0) / _SECONDS_A_DAY)


def _statuses(root: Path) -> Iterator[os.stat_result]:
    yield root.lstat()
    for folder, _, names in os.walk(root):
        for name in names:
            # A running job may remove a file meanwhile.
            with suppress(FileNotFoundError):
                yield os.lstat(f"{folder}/{name}")
