"""Reading and forging bundles with the standard tools, not with the code under test."""

import hashlib
import io
import tarfile

import zstandard


def bundle_name(version):
    return f"releases/{version}/agent_retrieval_bench_{version}.tar.zst"


def members_of(bundle):
    plain = zstandard.ZstdDecompressor().stream_reader(bundle.read_bytes()).read()
    with tarfile.open(fileobj=io.BytesIO(plain)) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def forge(bundle, members):
    """Write members (bytes, or a TarInfo) with a matching checksum file."""
    plain = io.BytesIO()
    with tarfile.open(fileobj=plain, mode="w") as archive:
        for name, content in members.items():
            info = content if isinstance(content, tarfile.TarInfo) else tarfile.TarInfo()
            info.name, info.size = name, len(content) if info is not content else 0
            archive.addfile(info, io.BytesIO(content) if info is not content else None)
    return seal(bundle, zstandard.compress(plain.getvalue()))


def seal(bundle, content):
    bundle.parent.mkdir(parents=True, exist_ok=True)
    bundle.write_bytes(content)
    bundle.with_name(bundle.name + ".sha256").write_text(
        f"{hashlib.sha256(content).hexdigest()}  {bundle.name}\n"
    )
    return bundle


def tree_of(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
