"""Packing a release. Chunk files go straight into the archive and never touch the disk."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from curation.core.files import atomic_writer, sha256_file, write_file
from curation.core.jsonl import lines, pretty
from curation.core.progress import progress
from curation.corpus.chunk_files import ChunkRenderer, chunks_name
from curation.corpus.corpus import Corpus
from curation.corpus.manifest import CORPUS_MANIFEST, missing_row, sorted_rows
from curation.release.archive import checksum_path, write_archive
from curation.samples.sample import SnapshotRef
from curation.workspace.version import Version

CONTENTS = "contents.json"
_FORMAT_VERSION = 1


def write_bundle(
    version: Version,
    name: str,
    files: Mapping[str, bytes],
    corpus: Corpus,
    refs: Sequence[SnapshotRef],
    threads: int,
) -> Path:
    """`files` holds every member but the corpus, by its path from the workspace's root."""
    digests: dict[str, str] = {}

    def members() -> Iterator[tuple[str, bytes]]:
        for source in (sorted(files.items()), _corpus_members(version, corpus, refs)):
            for member, content in source:
                digests[member] = hashlib.sha256(content).hexdigest()
                yield member, content
        contents = {
            "schema_version": _FORMAT_VERSION,
            "name": name,
            "version": version.name,
            "sha256": digests,
        }
        yield f"reports/{version.name}/{CONTENTS}", pretty(contents).encode()

    bundle = version.bundle(name)
    with atomic_writer(bundle) as stream:
        write_archive(stream, members(), threads)
    write_file(
        checksum_path(bundle), f"{sha256_file(bundle)}  {bundle.relative_to(version.root).as_posix()}\n"
    )
    return bundle


def _corpus_members(
    version: Version, corpus: Corpus, refs: Sequence[SnapshotRef]
) -> Iterator[tuple[str, bytes]]:
    # The original looks for chunk files from the folder that holds `data/`.
    folder = f"corpus/{version.name}"
    renderer = ChunkRenderer(corpus.profile, f"data/{folder}")
    absent = corpus.missing(refs)
    rows = list(map(missing_row, absent))
    with progress("Packing the bundle", len(refs)) as advance:
        for snapshot in corpus.snapshots(ref for ref in refs if ref not in absent):
            content, row = renderer.render(snapshot)
            rows.append(row)
            yield f"{folder}/{chunks_name(snapshot.ref)}", content
            advance(1)
    yield f"{folder}/{CORPUS_MANIFEST}", lines(sorted_rows(rows)).encode()
