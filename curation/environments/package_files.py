"""Notices when a test has changed the installed packages, which later runs share."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

# Where tools keep what they have compiled, by its content.
_CACHES = (".cache", ".vite", ".vite-temp", ".vitest", "__pycache__")


_File = tuple[str, os.stat_result]


def fingerprint(root: Path, paths: Iterable[str]) -> str:
    """Returns a digest of the name, size, time and mode of every file at or below these paths."""
    return _digest(root, _files(root, paths))


def restore(root: Path, paths: Iterable[str], installed: str, installed_at_ns: int) -> bool:
    """Says whether the files are as their fingerprint has them, once those that were only added are deleted."""
    files = _files(root, paths)
    if _digest(root, files) == installed:
        return True
    if _digest(root, [file for file in files if file[1].st_mtime_ns <= installed_at_ns]) != installed:
        return False
    for path, status in files:
        if status.st_mtime_ns > installed_at_ns:
            Path(path).unlink()
            # An empty folder can be imported too.
            with suppress(OSError):
                os.removedirs(Path(path).parent)
    return True


def _digest(root: Path, files: Iterable[_File]) -> str:
    digest = hashlib.sha256()
    for path, status in files:
        line = f"{path[len(str(root)) :]}\0{status.st_size} {status.st_mtime_ns} {status.st_mode}\0"
        digest.update(os.fsencode(line))
    return digest.hexdigest()


def _files(root: Path, paths: Iterable[str]) -> list[_File]:
    return [file for path in paths for file in sorted(_below(f"{root}/{path}"))]


def _below(top: str) -> Iterator[_File]:
    if top.rpartition("/")[2] in _CACHES or not os.path.lexists(top):
        return
    if Path(top).is_symlink() or not Path(top).is_dir():
        yield top, os.lstat(top)
        return
    pending = [top]
    while pending:
        for entry in list(os.scandir(pending.pop())):
            if not entry.is_dir(follow_symlinks=False):
                yield entry.path, entry.stat(follow_symlinks=False)
            elif entry.name not in _CACHES:
                pending.append(entry.path)
