"""Packing a release. Chunk files go straight into the archive and never touch the disk."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from curation.core.files import atomic_writer, sha256_file, write_file
from curation.core.jsonl import lines, pretty
from curation.core.progress import progress
from curation.core.records import stored_format, to_json
from curation.core.threads import Block, advanced_meanwhile
from curation.corpus.chunk_files import ChunkRenderer, chunks_name
from curation.corpus.corpus import Corpus
from curation.corpus.manifest import CORPUS_MANIFEST, missing_row, sorted_rows
from curation.release.archive import archive_writer, checksum_path
from curation.samples.sample import SnapshotRef
from curation.workspace.fields import Name, Sha256, Text
from curation.workspace.version import Version

CONTENTS = "contents.json"


class _Member(NamedTuple):
    """A file of the bundle, by its path from the root."""

    name: str
    size: int
    blocks: Iterable[Block]

    @classmethod
    def of(cls, name: str, content: bytes) -> "_Member":
        return cls(name, len(content), [content])


@stored_format("contents")
class Contents(Struct, frozen=True, kw_only=True):
    """reports/<v>/contents.json: every other member of a bundle."""

    schema_version: Literal[1]
    name: Name
    version: Text
    # By the member's path.
    sha256: dict[str, Sha256]


def write_bundle(
    version: Version,
    name: str,
    *,
    files: Mapping[str, bytes],
    corpus: Corpus,
    refs: Sequence[SnapshotRef],
    threads: int = 1,
    make_files: Callable[[], Mapping[str, bytes]] = dict,
) -> Mapping[str, bytes]:
    """Write the bundle and its checksum. Files are given by their path from the root.

    `make_files` is called while a thread packs the corpus. Its files follow the corpus, and are returned.
    """
    bundle = version.bundle(name)
    digests = {}
    with atomic_writer(bundle) as stream, archive_writer(stream) as add_member:

        def add(member: _Member) -> None:
            digest = hashlib.sha256()
            add_member(member.name, member.size, _hashed(member.blocks, digest.update))
            digests[member.name] = digest.hexdigest()

        for path, content in sorted(files.items()):
            add(_Member.of(path, content))
        corpus_steps = map(add, _corpus_members(version, corpus, refs))
        with advanced_meanwhile(corpus_steps):
            made = make_files()
        with progress("Packing the bundle", len(refs) + 1) as advance:
            advance(len(digests) - len(files))
            for _ in corpus_steps:
                advance(1)
        for path, content in sorted(made.items()):
            add(_Member.of(path, content))
        contents = Contents(schema_version=1, name=name, version=version.name, sha256=digests)
        add(_Member.of(f"reports/{version.name}/{CONTENTS}", pretty(to_json(contents)).encode()))
    path_from_root = bundle.relative_to(version.root).as_posix()
    write_file(checksum_path(bundle), f"{sha256_file(bundle)}  {path_from_root}\n")
    return made


def _hashed(blocks: Iterable[Block], update_hash: Callable[[Block], None]) -> Iterator[Block]:
    for block in blocks:
        update_hash(block)
        yield block


def _corpus_members(version: Version, corpus: Corpus, refs: Sequence[SnapshotRef]) -> Iterator[_Member]:
    """A chunk file for each snapshot, and then the corpus manifest."""
    folder = f"corpus/{version.name}"
    # The original looks for chunk files from the folder that holds `data/`.
    renderer = ChunkRenderer(corpus.profile, f"data/{folder}")
    absent = corpus.missing(refs)
    rows = [missing_row(ref) for ref in absent]
    for snapshot in corpus.snapshots(ref for ref in refs if ref not in absent):
        chunk_file = renderer.chunk_file(snapshot)
        rows.append(chunk_file.row)
        yield _Member(f"{folder}/{chunks_name(snapshot.ref)}", chunk_file.size, chunk_file.blocks)
    yield _Member.of(f"{folder}/{CORPUS_MANIFEST}", lines(sorted_rows(rows)).encode())
