"""The bundle's container: a reproducible `.tar.zst`, and reading one that nobody vouches for."""

import hashlib
import re
import tarfile
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from io import BufferedReader
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO

import zstandard

from curation.core.errors import DataError
from curation.core.files import read_text
from curation.workspace.version import BUNDLED_FOLDERS

MAX_EXTRACTED_BYTES = 64 * 2**30
MAX_MEMBERS = 1_000_000
# The largest window that `zstd -d` accepts with no flag.
_WINDOW_LOG = 27
# Nearly all that is saved is whole chunks that an earlier snapshot had; higher levels add only time.
_LEVEL = 2
_LONG_MATCH = 128
_QUEUED_BYTES = 48 * 2**20
_MAX_HEADER_BYTES = 2**20
_GET_AGAIN = "The file is damaged or is not the one that was released. Download it again."


def write_archive(stream: BinaryIO, members: Iterable[tuple[str, bytes]], threads: int) -> None:
    """zstd writes the same bytes for any number of threads, as long as it is not zero."""
    parameters = zstandard.ZstdCompressionParameters.from_level(
        _LEVEL,
        window_log=_WINDOW_LOG,
        enable_ldm=True,
        ldm_min_match=_LONG_MATCH,
        write_checksum=True,
        threads=max(threads, 1),
    )
    compressor = zstandard.ZstdCompressor(compression_params=parameters)
    with compressor.stream_writer(stream, closefd=False) as packed, ThreadPoolExecutor(1) as feeder:

        def add(name: str, content: bytes) -> None:
            header = tarfile.TarInfo(name)
            header.size = len(content)
            for part in (
                header.tobuf(tarfile.PAX_FORMAT, "utf-8"),
                content,
                bytes(-len(content) % tarfile.BLOCKSIZE),
            ):
                packed.write(part)

        # zstd takes its input in bursts, so the next members are made while it is busy.
        queued: deque[tuple[Future[None], int]] = deque()
        for name, content in members:
            queued.append((feeder.submit(add, name, content), len(content)))
            while queued and (queued[0][0].done() or sum(size for _, size in queued) > _QUEUED_BYTES):
                queued.popleft()[0].result()
        for pending, _ in queued:
            pending.result()
        packed.write(bytes(2 * tarfile.BLOCKSIZE))


def checksum_path(bundle: Path) -> Path:
    return bundle.with_name(f"{bundle.name}.sha256")


def check_digest(stream: BufferedReader, bundle: Path) -> str:
    """Check the open file itself, so that what is read next is what was checked."""
    recorded = re.match(r"\s*([0-9a-fA-F]{64})\b", read_text(checksum_path(bundle)))
    if not recorded:
        raise DataError("does not begin with a SHA-256 digest", path=checksum_path(bundle), line=1)
    actual = hashlib.file_digest(stream, "sha256").hexdigest()
    if actual != recorded[1].lower():
        cause = (
            f"wrong checksum: its SHA-256 is {actual}, but {checksum_path(bundle).name} says {recorded[1]}"
        )
        raise DataError(cause, path=bundle, fix=_GET_AGAIN)
    stream.seek(0)
    return actual


class _BoundedHeader(tarfile.TarInfo):
    """tarfile reads extended headers into memory, whatever size they claim."""

    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        if self.size > _MAX_HEADER_BYTES and not self.isreg():
            raise tarfile.ReadError("an extended header is over 1 MiB")
        member: tarfile.TarInfo = super()._proc_member(archive)  # type: ignore[misc]
        return member


def read_archive(stream: BinaryIO, bundle: Path) -> Iterator[tuple[PurePosixPath, Iterator[bytes]]]:
    """Each file's name and blocks. Anything but plain files inside one version's four folders is refused."""
    total, names, versions = 0, set(), set()
    decompressor = zstandard.ZstdDecompressor(max_window_size=2**_WINDOW_LOG)
    try:
        with (
            decompressor.stream_reader(stream, read_across_frames=True, closefd=False) as plain,
            tarfile.open(fileobj=plain, mode="r:", tarinfo=_BoundedHeader) as archive,
        ):
            for count, member in enumerate(archive):
                total += member.size
                if total > MAX_EXTRACTED_BYTES or count >= MAX_MEMBERS:
                    raise DataError(
                        f"extracts to more than the limit of 64 GiB or {MAX_MEMBERS:,} files", path=bundle
                    )
                if name := _accepted_name(member, bundle):
                    versions.add(name.parts[1])
                    if name in names or len(versions) > 1:
                        raise DataError(
                            f"the member {name} stands twice, or is of a second version", path=bundle
                        )
                    names.add(name)
                    yield name, _blocks(archive.extractfile(member), bundle)
            # Reading to the end has zstd check its own checksum.
            plain.read(2**20)
    except (tarfile.TarError, zstandard.ZstdError) as error:
        raise _damaged(bundle, error) from error


def save_member(path: Path, blocks: Iterable[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as stream:
        stream.writelines(blocks)


def _accepted_name(member: tarfile.TarInfo, bundle: Path) -> PurePosixPath | None:
    name = PurePosixPath(member.name)
    if name.is_absolute() or ".." in name.parts or re.search(r"[\\:\x00-\x1f]", member.name):
        raise DataError(
            f"refusing the member {member.name!r}: its path leads outside the workspace", path=bundle
        )
    # macOS adds `._name` files to hold attributes.
    if member.isdir() or (member.isreg() and name.name.startswith("._")):
        return None
    if not member.isreg() or member.issparse():
        raise DataError(
            f"refusing the member {member.name!r}: it is a link or a device, not a file", path=bundle
        )
    if len(name.parts) < 3 or name.parts[0] not in BUNDLED_FOLDERS:
        raise DataError(
            f"refusing the member {member.name!r}: it is in none of a version's folders", path=bundle
        )
    return name


def _blocks(member: IO[bytes] | None, bundle: Path) -> Iterator[bytes]:
    try:
        while member and (block := member.read(2**20)):
            yield block
    except (tarfile.TarError, zstandard.ZstdError) as error:
        raise _damaged(bundle, error) from error


def _damaged(bundle: Path, error: Exception) -> DataError:
    return DataError(f"not a whole .tar.zst archive ({error})", path=bundle, fix=_GET_AGAIN)
