"""The bundle's container: a reproducible `.tar.zst`, and reading one that nobody vouches for."""

import hashlib
import re
import tarfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO

import zstandard

from curation.core.errors import DataError
from curation.core.files import read_text
from curation.core.threads import Block, feeding_thread
from curation.workspace.version import BUNDLED_FOLDERS

MAX_EXTRACTED_BYTES = 64 * 2**30
MAX_MEMBERS = 1_000_000
# The largest window that `zstd -d` accepts with no flag.
_WINDOW_LOG = 27
# Nearly all that is saved is whole chunks that an earlier snapshot had; higher levels add only time.
_LEVEL = 1
_LONG_MATCH = 128
# One place in 256 is remembered, in a table that is small enough for the processor's cache.
_LONG_MATCH_RATE_LOG = 8
_LONG_MATCH_TABLE_LOG = 18
_LONG_MATCH_BUCKET_LOG = 2
_MAX_HEADER_BYTES = 2**20
_BLOCK_BYTES = 2**20
_GET_AGAIN = "The file is damaged or is not the one that was released. Download it again."


@contextmanager
def archive_writer(stream: BinaryIO) -> Iterator[Callable[[str, int, Iterable[Block]], None]]:
    """Yields the function that adds a member, by name, size and blocks. A thread compresses while more are made."""
    parameters = zstandard.ZstdCompressionParameters.from_level(
        _LEVEL,
        window_log=_WINDOW_LOG,
        enable_ldm=True,
        ldm_min_match=_LONG_MATCH,
        ldm_hash_rate_log=_LONG_MATCH_RATE_LOG,
        ldm_hash_log=_LONG_MATCH_TABLE_LOG,
        ldm_bucket_size_log=_LONG_MATCH_BUCKET_LOG,
        write_checksum=True,
    )
    compressor = zstandard.ZstdCompressor(compression_params=parameters)
    with compressor.stream_writer(stream, closefd=False) as packed, feeding_thread() as feed:

        def add(name: str, size: int, blocks: Iterable[Block]) -> None:
            header = tarfile.TarInfo(name)
            header.size = size
            feed(packed.write, header.tobuf(tarfile.PAX_FORMAT, "utf-8"))
            for block in blocks:
                feed(packed.write, block)
            padding = -size % tarfile.BLOCKSIZE
            feed(packed.write, bytes(padding))

        yield add
        # Two empty blocks end a tar archive.
        feed(packed.write, bytes(2 * tarfile.BLOCKSIZE))


def checksum_path(bundle: Path) -> Path:
    return bundle.with_name(f"{bundle.name}.sha256")


def recorded_digest(bundle: Path) -> str:
    """The SHA-256 that the checksum file beside the bundle states."""
    match = re.match(r"\s*([0-9a-fA-F]{64})\b", read_text(checksum_path(bundle)))
    if not match:
        raise DataError("does not begin with a SHA-256 digest", path=checksum_path(bundle), line=1)
    return match[1]


def check_digest(stream: BufferedReader, bundle: Path) -> str:
    """Check the open file itself, so that what is read next is what was checked. Returns its digest."""
    recorded = recorded_digest(bundle)
    actual = hashlib.file_digest(stream, "sha256").hexdigest()
    if actual != recorded.lower():
        cause = f"wrong checksum: its SHA-256 is {actual}, but {checksum_path(bundle).name} says {recorded}"
        raise DataError(cause, path=bundle, fix=_GET_AGAIN)
    stream.seek(0)
    return actual


class _BoundedHeader(tarfile.TarInfo):
    """Refuses a huge extended header, which tarfile would read into memory whatever size it claims."""

    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        if self.size > _MAX_HEADER_BYTES and not self.isreg():
            raise tarfile.ReadError("an extended header is over 1 MiB")
        member: tarfile.TarInfo = super()._proc_member(archive)  # type: ignore[misc]
        return member


def read_archive(stream: BinaryIO, bundle: Path) -> Iterator[tuple[PurePosixPath, Iterator[bytes]]]:
    """Each file's name and blocks. Anything but plain files inside one version's four folders is refused."""
    decompressor = zstandard.ZstdDecompressor(max_window_size=2**_WINDOW_LOG)
    with (
        _reporting_damage(bundle),
        decompressor.stream_reader(stream, read_across_frames=True, closefd=False) as plain,
        tarfile.open(fileobj=plain, mode="r:", tarinfo=_BoundedHeader) as archive,
    ):
        for name, member in _accepted_members(archive, bundle):
            yield name, _blocks(archive.extractfile(member), bundle)
        # Reading to the end has zstd check its own checksum.
        plain.read(_BLOCK_BYTES)


def _accepted_members(
    archive: tarfile.TarFile, bundle: Path
) -> Iterator[tuple[PurePosixPath, tarfile.TarInfo]]:
    total_bytes = 0
    names = set()
    versions = set()
    for count, member in enumerate(archive):
        total_bytes += member.size
        if total_bytes > MAX_EXTRACTED_BYTES or count >= MAX_MEMBERS:
            raise DataError(
                f"extracts to more than the limit of 64 GiB or {MAX_MEMBERS:,} files", path=bundle
            )
        name = _accepted_name(member, bundle)
        if name is None:
            continue
        if name in names:
            raise DataError(f"the member {name} is a duplicate", path=bundle)
        names.add(name)
        # Some of the original's bundles keep their corpus under another version's name.
        if name.parts[0] != "corpus":
            versions.add(version_in(name))
        if len(versions) > 1:
            raise DataError(f"the member {name} belongs to a second version", path=bundle)
        yield name, member


def version_in(member: PurePosixPath) -> str:
    """The version that a member belongs to: `v1` for `eval/v1/bm25_summary.json`."""
    return member.parts[1]


def save_member(path: Path, blocks: Iterable[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as stream:
        stream.writelines(blocks)


def _accepted_name(member: tarfile.TarInfo, bundle: Path) -> PurePosixPath | None:
    """The member's path; None for one that is to be passed over. Raises for one that must not be extracted."""
    name = PurePosixPath(member.name)
    if name.is_absolute() or ".." in name.parts or re.search(r"[\\:\x00-\x1f]", member.name):
        fault = "its path leads outside the workspace"
    # macOS adds `._name` files to hold attributes.
    elif member.isdir() or (member.isreg() and name.name.startswith("._")):
        return None
    elif not member.isreg() or member.issparse():
        fault = "it is a link or a device, not a file"
    # A member's path reads <folder>/<version>/<file>.
    elif len(name.parts) < 3 or name.parts[0] not in BUNDLED_FOLDERS:
        fault = "it is in none of a version's folders"
    else:
        return name
    raise DataError(f"refusing the member {member.name!r}: {fault}", path=bundle)


def _blocks(member: IO[bytes] | None, bundle: Path) -> Iterator[bytes]:
    with _reporting_damage(bundle):
        while member and (block := member.read(_BLOCK_BYTES)):
            yield block


@contextmanager
def _reporting_damage(bundle: Path) -> Iterator[None]:
    try:
        yield
    except (tarfile.TarError, zstandard.ZstdError) as error:
        raise DataError(f"not a whole .tar.zst archive ({error})", path=bundle, fix=_GET_AGAIN) from error
