"""The packed form: each distinct text file once and whole, and the snapshots' (path, blob) rows."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from curation.core.errors import DataError
from curation.core.executor import Workers
from curation.core.files import atomic_writer, stat_signature
from curation.core.jsonl import Json
from curation.corpus.chunking import Chunker
from curation.corpus.corpus import StoredCorpus
from curation.corpus.manifest import manifest_row, read_corpus_manifest
from curation.corpus.profile import Profile, profile_named
from curation.corpus.snapshot import Snapshot
from curation.samples.sample import SnapshotRef

FILES_TABLE = "files.parquet"
SNAPSHOTS_TABLE = "snapshots.parquet"
_FORMAT_VERSION = 1
_CHARS_PER_ROW_GROUP = 32 * 2**20
_ROWS_PER_GROUP = 2**18
# Versions of one file stand together, and a large page lets zstd see them all.
_PAGE_BYTES = 8 * 2**20
_REBUILD = "Build or download the corpus again."


def write_packed(folder: Path, snapshots: Iterable[Snapshot], profile: Profile, level: int = 3) -> list[Json]:
    """Write both tables, and return the manifest's rows."""
    listed = list(snapshots)
    counts: dict[str, tuple[int, int]] = {}
    places = {document: (s.ref.repo, path) for s in reversed(listed) for path, document in s.files.items()}

    def file_groups() -> Iterator[list[list[str]]]:
        texts: dict[str, str] = {}
        written, weight = set(), 0
        for document in sorted(places, key=lambda document: (*places[document], document.blob)):
            text, chunks = document.unpack()
            counts[document.key] = len(chunks), sum(chunk.kind == "symbol" for chunk in chunks)
            if text is not None and document.blob not in written:
                written.add(document.blob)
                texts[document.blob] = text
                weight += len(text)
            if weight >= _CHARS_PER_ROW_GROUP:
                yield [list(texts), list(texts.values())]
                texts, weight = {}, 0
        yield [list(texts), list(texts.values())]

    def snapshot_groups() -> Iterator[list[list[str]]]:
        columns: list[list[str]] = [[], [], [], []]
        for snapshot in listed:
            columns[0] += [snapshot.ref.repo] * len(snapshot.files)
            columns[1] += [snapshot.ref.commit] * len(snapshot.files)
            columns[2] += snapshot.files
            columns[3] += [document.blob for document in snapshot.files.values()]
            if len(columns[0]) >= _ROWS_PER_GROUP:
                yield columns
                columns = [[], [], [], []]
        yield columns

    about = {"schema_version": _FORMAT_VERSION, "profile": profile.settings()}
    _write_table(folder / FILES_TABLE, ["blob", "text"], file_groups(), about, level)
    _write_table(
        folder / SNAPSHOTS_TABLE, ["repo", "base_commit", "path", "blob"], snapshot_groups(), about, level
    )
    return [
        manifest_row(
            s, profile.label, *(sum(counts[d.key][which] for d in s.files.values()) for which in (0, 1))
        )
        for s in listed
    ]


def _write_table(
    path: Path, names: list[str], groups: Iterable[list[list[str]]], about: Json, level: int
) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema(
        [(name, pa.string()) for name in names], metadata={"arb": json.dumps(about, sort_keys=True)}
    )
    options = {
        "compression": "zstd",
        "compression_level": level,
        "data_page_size": _PAGE_BYTES,
        "use_dictionary": "text" not in names,
        "write_statistics": "text" not in names,
        "write_page_checksum": True,
        "write_batch_size": 64,
    }
    with atomic_writer(path) as stream, pq.ParquetWriter(stream, schema, **options) as writer:
        for columns in groups:
            if columns[0]:
                writer.write_table(pa.table(columns, schema=schema))


class PackedCorpus(StoredCorpus):
    def __init__(self, folder: Path):
        super().__init__()
        self._folder = folder
        self._rows = read_corpus_manifest(folder)
        with self._table(SNAPSHOTS_TABLE) as table:
            about = json.loads(table.schema_arrow.metadata[b"arb"])
        if about["schema_version"] != _FORMAT_VERSION:
            cause = (
                f"this arb reads packed corpora of version {_FORMAT_VERSION}, not {about['schema_version']}"
            )
            raise DataError(cause, path=folder / SNAPSHOTS_TABLE, fix="Upgrade arb.")
        self.rules = profile_named(source=folder / SNAPSHOTS_TABLE, **about["profile"])
        self.profile = self.rules.label
        self._signature = " ".join(stat_signature(folder / name) for name in (FILES_TABLE, SNAPSHOTS_TABLE))

    def missing(self, refs: Sequence[SnapshotRef]) -> list[SnapshotRef]:
        return [ref for ref in refs if ref not in self._rows]

    def _identity(self, ref: SnapshotRef) -> object:
        return self._signature

    def _read(self, refs: Sequence[SnapshotRef], workers: Workers) -> list[Snapshot]:
        listings: dict[tuple[str, str], list[tuple[str, str]]] = {ref: [] for ref in refs}
        for repo, commit, path, blob in self._select(
            SNAPSHOTS_TABLE, "base_commit", [ref.commit for ref in refs]
        ):
            listings.get((repo, commit), []).append((path, blob))
        for ref in refs:
            if len(listings[ref]) != self._rows[ref].get("file_count"):
                cause = f"the rows of {ref} do not match the manifest"
                raise DataError(cause, path=self._folder / SNAPSHOTS_TABLE, fix=_REBUILD)
        files = Chunker(self.rules, self.store, self._signature).files(
            list(listings.values()), self._texts, workers
        )
        return [
            Snapshot(ref, its, self._rows[ref].get("skipped_large", 0))
            for ref, its in zip(refs, files, strict=True)
        ]

    def _texts(self, blobs: list[str]) -> Iterator[tuple[str, bytes]]:
        lacking = set(blobs)
        for blob, text in self._select(FILES_TABLE, "blob", blobs):
            lacking.discard(blob)
            yield blob, text.encode()
        if lacking:
            raise DataError(
                f"the file {min(lacking)} is missing", path=self._folder / FILES_TABLE, fix=_REBUILD
            )

    def _select(self, name: str, column: str, values: list[str]) -> Iterator[tuple[str, ...]]:
        import pyarrow as pa
        import pyarrow.compute as pc

        with self._table(name) as table:
            for group in range(table.num_row_groups):
                wanted = pc.is_in(table.read_row_group(group, [column])[column], pa.array(values))
                if pc.any(wanted).as_py():
                    yield from zip(
                        *table.read_row_group(group).filter(wanted).to_pydict().values(), strict=True
                    )

    @contextmanager
    def _table(self, name: str) -> Iterator[Any]:
        import pyarrow as pa
        import pyarrow.parquet as pq

        try:
            with pq.ParquetFile(self._folder / name, page_checksum_verification=True) as table:
                yield table
        except (pa.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
            cause = f"not a whole table of a packed corpus ({str(error).splitlines()[0][:120]})"
            raise DataError(cause, path=self._folder / name, fix=_REBUILD) from error
