"""A throwaway tree: files as values, and a folder that is brought into line with them."""

import hashlib
import os
import shutil
import stat
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from curation.core.errors import DataError
from curation.repos.diffs import Hunk

LINK_MODE = "120000"
EXECUTABLE_MODE = "100755"
_YEAR_2001 = 1_000_000_000
_FIFTEEN_YEARS = 500_000_000


class File(NamedTuple):
    data: bytes
    mode: str = "100644"

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")

    @property
    def is_link(self) -> bool:
        return self.mode == LINK_MODE


Files = Mapping[str, File]
# None deletes the path.
Edits = Mapping[str, File | None]


def edited(files: Files, *edits: Edits) -> dict[str, File]:
    merged: dict[str, File | None] = dict(files)
    for edit in edits:
        merged |= edit
    return {path: file for path, file in merged.items() if file}


def content_digest(files: Files, is_wanted: Callable[[str], bool] = bool) -> str:
    content = hashlib.sha256()
    for path in sorted(filter(is_wanted, files)):
        content.update(f"{path}\0{len(files[path].data)}\0".encode(errors="surrogateescape"))
        content.update(files[path].data)
    return content.hexdigest()


def with_hunks(old: File, new: File, hunks: Sequence[Hunk]) -> File:
    """The old file with only these hunks, which have no context, applied."""
    # As in git, only LF ends a line.
    lines = BytesIO(old.data).readlines()
    new_lines = BytesIO(new.data).readlines()
    for hunk in sorted(
        hunks, key=lambda hunk: (_index(hunk.old_start, hunk.old_count), hunk.new_start), reverse=True
    ):
        start = _index(hunk.old_start, hunk.old_count)
        source = _index(hunk.new_start, hunk.new_count)
        lines[start : start + hunk.old_count] = new_lines[source : source + hunk.new_count]
    return File(b"".join(lines), new.mode)


def _index(line: int, count: int) -> int:
    """Where a side of a hunk starts, from 0. An empty side is numbered by the line before it."""
    return line - 1 if count else line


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


def read_folder(root: Path) -> dict[str, File]:
    """Every file and link below a folder."""
    found = {path: read_back(root, path, status) for path, status in walk(root)}
    return {path: file for path, file in found.items() if file}


def read_back(root: Path, path: str, status: os.stat_result) -> File | None:
    if stat.S_ISLNK(status.st_mode):
        return File(os.fsencode((root / path).readlink()), LINK_MODE)
    if not stat.S_ISREG(status.st_mode):
        return None
    return File((root / path).read_bytes(), EXECUTABLE_MODE if status.st_mode & stat.S_IXUSR else "100644")


class Checkout:
    """A folder in which whatever a test did is undone before the next, while untouched files keep their times."""

    def __init__(self, root: Path, dated_by_content: tuple[str, ...] = ()):
        self.root = root
        # Files with these endings get a time that follows from their bytes.
        self._dated_by_content = dated_by_content
        # Installed packages, which are too many to check each time.
        self.spare: set[str] = set()
        self._written: dict[str, tuple[File, tuple[int, int]]] = {}
        root.mkdir(parents=True, exist_ok=True)

    def show(self, files: Files, keep: Callable[[str], bool] = lambda _: False) -> None:
        """Make the folder hold these files and nothing else, apart from what is spared and others to `keep`."""
        intact = set()
        for path, status in walk(self.root, self.spare):
            if self._written.get(path) == (files.get(path), _signature(status)):
                intact.add(path)
            elif path in files or not keep(path):
                (self.root / path).unlink()
        self._remove_empty_folders()
        for path in sorted(files.keys() - intact):
            self._write(path, files[path])

    def changes(self) -> dict[str, File]:
        """The files that something else has added or changed since `show`."""
        changed = {}
        for path, status in walk(self.root, self.spare):
            written, signature = self._written.get(path, (None, None))
            if signature == _signature(status):
                continue
            file = read_back(self.root, path, status)
            if file and file != written:
                changed[path] = file
        return changed

    def _remove_empty_folders(self) -> None:
        """Remove empty folders, which Python imports as packages, and which tests expect to make anew."""
        empty_or_not = []
        for folder, below, names in os.walk(self.root):
            relative = f"{folder}/"[len(str(self.root)) + 1 :]
            below[:] = [name for name in below if relative + name not in self.spare]
            if relative and not names:
                empty_or_not.append(folder)
        for folder in reversed(empty_or_not):
            with suppress(OSError):
                Path(folder).rmdir()

    def _write(self, path: str, file: File) -> None:
        target = self.place(path)
        if target is None:
            return
        if file.is_link:
            target.symlink_to(os.fsdecode(file.data))
        else:
            target.write_bytes(file.data)
            target.chmod(0o755 if file.mode == EXECUTABLE_MODE else 0o644)
            if path.endswith(self._dated_by_content):
                moment = _YEAR_2001 + zlib.crc32(file.data) % _FIFTEEN_YEARS
                os.utime(target, (moment, moment))
        self._written[path] = file, _signature(target.lstat())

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


def _signature(status: os.stat_result) -> tuple[int, int]:
    return status.st_ino, status.st_ctime_ns


def not_held_by(files: Files, values: Iterable[str]) -> list[str]:
    """Those of the values that no path or file has. Any other is no secret, and masking it would spoil results."""
    return [
        value
        for value in values
        if not any(value in path or os.fsencode(value) in file.data for path, file in files.items())
    ]
