"""Writing a corpus folder."""

from collections.abc import Sequence
from pathlib import Path

import orjson

from curation.core.cache import Cache
from curation.core.executor import SERIAL, Workers
from curation.core.files import atomic_writer, stat_signature
from curation.core.jsonl import digest, write_jsonl
from curation.core.progress import progress
from curation.corpus.chunk_files import ChunkRenderer, chunks_name
from curation.corpus.corpus import Corpus
from curation.corpus.manifest import CORPUS_MANIFEST, ManifestRow, missing_row, sorted_rows
from curation.corpus.packed import FILES_TABLE, SNAPSHOTS_TABLE, write_packed
from curation.corpus.profile import Profile
from curation.samples.sample import SnapshotRef


def write_corpus(
    corpus: Corpus,
    refs: Sequence[SnapshotRef],
    folder: Path,
    *,
    packed_as: Profile | None = None,
    workers: Workers = SERIAL,
) -> list[ManifestRow]:
    """Write the snapshots as chunk files, or packed for a profile. Returns the manifest's rows."""
    absent = corpus.missing(refs)
    present = [ref for ref in refs if ref not in absent]
    corpus.prepare(present, workers)
    if packed_as:
        with progress("Packing the corpus"):
            rows = write_packed(folder, corpus.snapshots(present), packed_as)
    else:
        rows = _write_chunk_files(corpus, present, folder)
        # Readers prefer the tables, which would now be stale.
        for table in (SNAPSHOTS_TABLE, FILES_TABLE):
            (folder / table).unlink(missing_ok=True)
    rows = sorted_rows([*rows, *map(missing_row, absent)])
    write_jsonl(folder / CORPUS_MANIFEST, rows)
    return rows


def _write_chunk_files(corpus: Corpus, refs: Sequence[SnapshotRef], folder: Path) -> list[ManifestRow]:
    """Write the chunk files, except those that an earlier run finished and nothing has touched since."""
    written = Cache("written")
    renderer = ChunkRenderer(corpus.profile, folder.as_posix())
    rows: list[ManifestRow] = []

    def cache_key(ref: SnapshotRef, path: Path) -> str:
        return digest([corpus.fingerprint(ref), str(path), stat_signature(path)])

    with progress("Writing chunk files", len(refs)) as advance:
        for ref in refs:
            path = folder / chunks_name(ref)
            earlier = written.get(cache_key(ref, path)) if path.exists() else None
            if earlier:
                rows.append(orjson.loads(earlier))
            else:
                chunk_file = renderer.chunk_file(corpus.snapshot(ref))
                with atomic_writer(path, sync=False) as stream:
                    stream.writelines(chunk_file.blocks)
                written.put(cache_key(ref, path), orjson.dumps(chunk_file.row))
                rows.append(chunk_file.row)
            advance(1)
    return rows
