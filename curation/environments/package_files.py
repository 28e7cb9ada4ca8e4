"""Notices when a test has changed the installed packages, which later runs share."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

# Where tools keep what they have compiled, by its content.
_CACHES = (".cache", ".vite", ".vite-temp", ".vitest", "__pycache__")


def fingerprint(root: Path, paths: Iterable[str]) -> str:
    """Returns a digest of the name, size, time and mode of every file at or below these paths."""
    digest = hashlib.sha256()
    for path in paths:
        for line in sorted(_described(f"{root}/{path}")):
            digest.update(os.fsencode(line[len(str(root)) :]))
    return digest.hexdigest()


def _described(top: str) -> Iterator[str]:
    if top.rpartition("/")[2] in _CACHES or not os.path.lexists(top):
        return
    if Path(top).is_symlink() or not Path(top).is_dir():
        yield _line(top, os.lstat(top))
        return
    pending = [top]
    while pending:
        for entry in list(os.scandir(pending.pop())):
            if not entry.is_dir(follow_symlinks=False):
                yield _line(entry.path, entry.stat(follow_symlinks=False))
            elif entry.name not in _CACHES:
                pending.append(entry.path)


def _line(path: str, status: os.stat_result) -> str:
    return f"{path}\0{status.st_size} {status.st_mtime_ns} {status.st_mode}\0"
