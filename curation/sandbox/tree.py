"""A throwaway tree: files as values, and a folder that is brought into line with them."""

import os
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from curation.core.errors import DataError
from curation.repos.diffs import Hunk
from curation.repos.git import SUBMODULE_MODE, Repository, TreeEntry

LINK_MODE = "120000"
EXECUTABLE_MODE = "100755"


class File(NamedTuple):
    data: bytes
    mode: str = "100644"

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")


Files = Mapping[str, File]
# None deletes the path.
Edits = Mapping[str, File | None]


def read_files(repository: Repository, entries: Iterable[TreeEntry]) -> dict[str, File]:
    """`git archive` would honour export-ignore, which often leaves out the tests."""
    wanted = [entry for entry in entries if entry.mode != SUBMODULE_MODE]
    blobs = dict(repository.read_blobs(repository.sizes([entry.blob for entry in wanted])))
    return {entry.path: File(blobs[entry.blob], entry.mode) for entry in wanted if entry.blob in blobs}


def edited(files: Files, *edits: Edits) -> dict[str, File]:
    merged: dict[str, File | None] = dict(files)
    for edit in edits:
        merged |= edit
    return {path: file for path, file in merged.items() if file}


def with_hunks(old: File, new: File, hunks: Sequence[Hunk]) -> File:
    """The old file with only these hunks, which have no context, applied."""
    lines, new_lines = _lines(old.data), _lines(new.data)
    for hunk in sorted(hunks, key=lambda hunk: -hunk.old_start):
        start, source = hunk.old_start - bool(hunk.old_count), hunk.new_start - bool(hunk.new_count)
        lines[start : start + hunk.old_count] = new_lines[source : source + hunk.new_count]
    return File(b"".join(lines), new.mode)


def _lines(data: bytes) -> list[bytes]:
    """As git counts them: only LF ends a line."""
    *whole, rest = data.split(b"\n")
    return [line + b"\n" for line in whole] + [rest] * bool(rest)


def walk(root: Path, spare: Collection[str] = ()) -> Iterator[tuple[str, os.stat_result]]:
    """Everything but folders, by relative path. Links are never followed."""
    pending = [""]
    while pending:
        folder = pending.pop()
        (root / folder).chmod(0o755)
        for entry in list(os.scandir(root / folder)):
            if folder + entry.name in spare:
                continue
            if entry.is_dir(follow_symlinks=False):
                pending.append(f"{folder}{entry.name}/")
            else:
                yield folder + entry.name, entry.stat(follow_symlinks=False)


def read_back(root: Path, path: str, status: os.stat_result) -> File | None:
    if stat.S_ISLNK(status.st_mode):
        return File(os.fsencode((root / path).readlink()), LINK_MODE)
    if not stat.S_ISREG(status.st_mode):
        return None
    return File((root / path).read_bytes(), EXECUTABLE_MODE if status.st_mode & stat.S_IXUSR else "100644")


class Checkout:
    """Whatever a test did to the folder is undone before the next, and untouched files keep their times."""

    def __init__(self, root: Path):
        self.root = root
        # Installed packages, which are too many to check each time.
        self.spare: set[str] = set()
        self._written: dict[str, tuple[File, tuple[int, int]]] = {}
        root.mkdir(parents=True, exist_ok=True)

    def show(self, files: Files) -> None:
        intact = set()
        for path, status in walk(self.root, self.spare):
            if self._written.get(path) == (files.get(path), (status.st_ino, status.st_ctime_ns)):
                intact.add(path)
            else:
                (self.root / path).unlink()
        for path in sorted(files.keys() - intact):
            target = self.place(path)
            if target is None:
                continue
            if files[path].mode == LINK_MODE:
                target.symlink_to(os.fsdecode(files[path].data))
            else:
                target.write_bytes(files[path].data)
                target.chmod(0o755 if files[path].mode == EXECUTABLE_MODE else 0o644)
            status = target.lstat()
            self._written[path] = files[path], (status.st_ino, status.st_ctime_ns)

    def place(self, path: str) -> Path | None:
        """Where a path goes, cleared, with real folders above it. None inside what is spared."""
        parts = path.split("/")
        if {"", ".", "..", ".git"}.intersection(parts):
            raise DataError(f"the path {path!r} leads outside the tree")
        if any("/".join(parts[:depth]) in self.spare for depth in range(1, len(parts) + 1)):
            return None
        target = self.root
        for part in parts[:-1]:
            target /= part
            if target.is_symlink() or target.is_file():
                target.unlink()
            target.mkdir(exist_ok=True)
        target /= parts[-1]
        if target.is_dir() and not target.is_symlink():
            shutil.rmtree(target)
        target.unlink(missing_ok=True)
        return target
