"""Reading text as people save it, and writing so that a kill leaves nothing half done."""

import glob
import hashlib
import json
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, BinaryIO

from curation.core.errors import DataError

MAX_TEXT_BYTES = 2**30
_PIPE_BYTES_IN_MEMORY = 2**24
_BLOCK_BYTES = 2**20
# Long enough that no live writer's scratch is taken for the remains of a kill.
_STALE_SECONDS = 24 * 3600
# The files that the running command has read. It is None outside a command.
_inputs: ContextVar[set[Path] | None] = ContextVar("inputs", default=None)


@contextmanager
def noting_inputs() -> Iterator[None]:
    """Notes each file that is read within the block, so that `is_input` can keep an output from replacing it."""
    token = _inputs.set(set())
    try:
        yield
    finally:
        _inputs.reset(token)


def note_input(path: Path) -> None:
    if (inputs := _inputs.get()) is not None:
        inputs.add(path)


def is_input(path: Path) -> bool:
    return path.is_file() and any(each.is_file() and each.samefile(path) for each in _inputs.get() or ())


def encoding_of(head: bytes) -> str:
    """The Unicode encoding that a file's first four bytes show, by a byte order mark or as ASCII in UTF-16."""
    encoding = json.detect_encoding(head)
    # A run of zero bytes without a mark is a hole in a rotated log or a container's frame header, not UTF-32.
    return "utf-8" if encoding in ("utf-32-le", "utf-32-be") else encoding


@contextmanager
def opened_within_limit(path: Path) -> Iterator[IO[bytes]]:
    """The file at its start. A pipe has no size to ask for, so it goes into a temporary file first."""
    too_large = DataError("the file is over the limit of 1 GiB", path=path, fix="Split it.")
    note_input(path)
    with path.open("rb") as stream:
        if path.is_file():
            if os.fstat(stream.fileno()).st_size > MAX_TEXT_BYTES:
                raise too_large
            yield stream
            return
        with SpooledTemporaryFile(_PIPE_BYTES_IN_MEMORY) as spool:
            while block := stream.read(_BLOCK_BYTES):
                if spool.tell() + len(block) > MAX_TEXT_BYTES:
                    raise too_large
                spool.write(block)
            spool.seek(0)
            yield spool


def read_text(path: Path, *, fallback: str | None = None) -> str:
    """A user's text file with LF line ends. `fallback` is tried where the bytes are not Unicode."""
    try:
        with opened_within_limit(path) as stream:
            data = stream.read()
    except OSError as error:
        raise DataError(f"cannot read the file: {error.strerror}", path=path) from error
    encoding = encoding_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        if fallback is None:
            line = data.count(b"\n", 0, error.start) + 1
            cause = f"the text is not valid {encoding.upper().removesuffix('-SIG')}"
            raise DataError(cause, path=path, line=line, fix="Save the file as UTF-8.") from error
        text = data.decode(fallback, "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def sha256_file(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def stat_signature(path: Path) -> str:
    """Changes whenever the file does, and costs no read."""
    stat = path.stat()
    return f"{stat.st_dev}:{stat.st_ino}:{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"


def remove(path: Path) -> None:
    """Delete a file, a link or a whole folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def clear_scratch(folder: Path, name: str = "*", *, older_than: float = 0) -> None:
    """Remove what killed writers left in a folder."""
    for leftover in folder.glob(f".{name}.*.partial"):
        with suppress(OSError):
            if time.time() - leftover.lstat().st_mtime >= older_than:
                remove(leftover)


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """An unused name on the same file system as `path`, cleared on exit."""
    path.parent.mkdir(parents=True, exist_ok=True)
    clear_scratch(path.parent, glob.escape(path.name), older_than=_STALE_SECONDS)
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        yield scratch
    except OSError as error:
        if not error.filename or str(error.filename).startswith(str(scratch)):
            error.filename = str(path)
        raise
    finally:
        remove(scratch)


@contextmanager
def atomic_writer(path: Path, *, mode: int | None = None, sync: bool = True) -> Iterator[BinaryIO]:
    """A stream whose bytes take the place of `path` only once they are whole.

    A link is written through, and a file that is there keeps its group and its mode, unless `mode` is given.
    """
    if path.exists() and not path.is_file():
        # Renaming over /dev/stdout or a pipe would replace the device itself.
        with path.open("wb") as stream:
            yield stream
        return
    path = _through_link(path)
    with scratch_beside(path) as scratch:
        with os.fdopen(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode or 0o666), "wb") as stream:
            if mode is None and path.exists():
                _copy_access(path, scratch)
            yield stream
            if sync:
                stream.flush()
                os.fsync(stream.fileno())
        scratch.replace(path)


def _through_link(path: Path) -> Path:
    return Path(os.path.realpath(path)) if path.is_symlink() else path


def _copy_access(source: Path, target: Path) -> None:
    # Only a member may give a file to a group, and some file systems have no owners or modes.
    with suppress(OSError):
        os.chown(target, -1, source.stat().st_gid)
    with suppress(OSError):
        shutil.copymode(source, target)


def write_file(path: Path, content: str | bytes, *, mode: int | None = None) -> None:
    """Write atomically, leaving a file that already has these bytes untouched."""
    data = content.encode() if isinstance(content, str) else content
    if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
        return
    with atomic_writer(path, mode=mode) as stream:
        stream.write(data)


def swap_in(new: Path, path: Path) -> None:
    """Put a finished folder in the place of `path`, and only then delete the old one."""
    with scratch_beside(path) as old:
        if path.exists() or path.is_symlink():
            path.rename(old)
        try:
            new.rename(path)
        except OSError:
            if old.exists():
                old.rename(path)
            raise


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """An empty folder that takes the place of `path` only once it is whole."""
    # `.` has no name to put a scratch name beside.
    path = path.absolute()
    with scratch_beside(path) as scratch:
        scratch.mkdir()
        yield scratch
        swap_in(scratch, path)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold `path` against other processes, waiting for them if need be."""
    from filelock import FileLock

    path = _through_link(path) if path.is_file() else path
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")):
        yield
