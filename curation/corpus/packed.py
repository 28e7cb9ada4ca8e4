"""The packed form: each distinct text file once and whole, and the snapshots' (path, blob) rows."""

import json
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any

from curation.core.errors import DataError
from curation.core.executor import Workers
from curation.core.files import atomic_writer, stat_signature
from curation.corpus.chunking import Chunker
from curation.corpus.corpus import FolderCorpus
from curation.corpus.manifest import ManifestRow, manifest_row
from curation.corpus.profile import Profile, profile_named
from curation.corpus.snapshot import Document, Snapshot
from curation.samples.sample import SnapshotRef

FILES_TABLE = "files.parquet"
SNAPSHOTS_TABLE = "snapshots.parquet"
_FORMAT_VERSION = 1
_CHARS_PER_ROW_GROUP = 32 * 2**20
_ROWS_PER_GROUP = 2**18
# Versions of one file stand together, and a large page lets zstd see them all.
_PAGE_BYTES = 8 * 2**20
_REBUILD = "Build or download the corpus again."
_QUOTED_ERROR_CHARS = 120

# A row group of a table: the values of each column.
_Columns = list[list[str]]


def write_packed(folder: Path, snapshots: Iterable[Snapshot], profile: Profile) -> list[ManifestRow]:
    """Write both tables, and return the manifest's rows."""
    listed = list(snapshots)
    # Each document is sorted by where it is first seen.
    places = {}
    for snapshot in reversed(listed):
        for path, document in snapshot.files.items():
            places[document] = (snapshot.ref.repo, path)
    documents = sorted(places, key=lambda document: (*places[document], document.blob))
    counts: dict[Document, tuple[int, int]] = {}
    _write_table(folder / FILES_TABLE, ["blob", "text"], _file_row_groups(documents, counts), profile)
    columns = ["repo", "base_commit", "path", "blob"]
    _write_table(folder / SNAPSHOTS_TABLE, columns, _snapshot_row_groups(listed), profile)
    rows = []
    for snapshot in listed:
        by_file = [counts[document] for document in snapshot.files.values()]
        chunk_count = sum(chunks for chunks, _ in by_file)
        symbol_count = sum(symbols for _, symbols in by_file)
        rows.append(manifest_row(snapshot, profile.label, chunk_count=chunk_count, symbol_count=symbol_count))
    return rows


def _file_row_groups(
    documents: list[Document], counts: dict[Document, tuple[int, int]]
) -> Iterator[_Columns]:
    """Yield the distinct texts, and note on the way how many chunks and symbols each document has."""
    written = set()
    texts: dict[str, str] = {}
    group_chars = 0
    for document in documents:
        text, chunks = document.unpack()
        counts[document] = (len(chunks), sum(chunk.kind == "symbol" for chunk in chunks))
        if text is not None and document.blob not in written:
            written.add(document.blob)
            texts[document.blob] = text
            group_chars += len(text)
        if group_chars >= _CHARS_PER_ROW_GROUP:
            yield [list(texts), list(texts.values())]
            texts = {}
            group_chars = 0
    if texts:
        yield [list(texts), list(texts.values())]


def _snapshot_row_groups(snapshots: Sequence[Snapshot]) -> Iterator[_Columns]:
    columns: _Columns = [[], [], [], []]
    for snapshot in snapshots:
        repos, commits, paths, blobs = columns
        repos += [snapshot.ref.repo] * len(snapshot.files)
        commits += [snapshot.ref.commit] * len(snapshot.files)
        paths += snapshot.files
        blobs += [document.blob for document in snapshot.files.values()]
        if len(paths) >= _ROWS_PER_GROUP:
            yield columns
            columns = [[], [], [], []]
    if any(columns):
        yield columns


def _write_table(path: Path, names: list[str], groups: Iterable[_Columns], profile: Profile) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    about = json.dumps({"schema_version": _FORMAT_VERSION, "profile": profile.settings()}, sort_keys=True)
    schema = pa.schema([(name, pa.string()) for name in names], metadata={"arb": about})
    options = {
        "compression": "zstd",
        "compression_level": 3,
        "data_page_size": _PAGE_BYTES,
        "use_dictionary": "text" not in names,
        "write_statistics": "text" not in names,
        "write_page_checksum": True,
        "write_batch_size": 64,
    }
    with atomic_writer(path) as stream, pq.ParquetWriter(stream, schema, **options) as writer:
        for columns in groups:
            writer.write_table(pa.Table.from_arrays(list(map(_string_array, columns)), schema=schema))


def _string_array(values: list[str]) -> Any:
    """Stands for `pyarrow.array`, which would take the time to load pandas wherever that is installed."""
    import pyarrow as pa

    encoded = [value.encode() for value in values]
    offsets = array("i", accumulate(map(len, encoded), initial=0))
    return pa.StringArray.from_buffers(len(values), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


class PackedCorpus(FolderCorpus):
    """A corpus folder in the packed form. Files are chunked as they are read."""

    def __init__(self, folder: Path):
        super().__init__(folder)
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

    def _identity(self, ref: SnapshotRef) -> object:
        return self._signature

    def _read(self, refs: Sequence[SnapshotRef], workers: Workers) -> list[Snapshot]:
        listings: dict[tuple[str, str], list[tuple[str, str]]] = {ref: [] for ref in refs}
        commits = [ref.commit for ref in refs]
        for repo, commit, path, blob in self._select(SNAPSHOTS_TABLE, "base_commit", commits):
            listings.get((repo, commit), []).append((path, blob))
        for ref in refs:
            if len(listings[ref]) != self._rows[ref].get("file_count"):
                cause = f"the rows of {ref} do not match the manifest"
                raise DataError(cause, path=self._folder / SNAPSHOTS_TABLE, fix=_REBUILD)
        chunker = Chunker(self.rules, self.store, origin=self._signature)
        chunked = chunker.files(list(listings.values()), self._texts, workers)
        return list(map(self._snapshot_of, refs, chunked))

    def _texts(self, blobs: list[str]) -> Iterator[tuple[str, bytes]]:
        lacking = set(blobs)
        for blob, text in self._select(FILES_TABLE, "blob", blobs):
            lacking.discard(blob)
            yield blob, text.encode()
        if lacking:
            cause = f"the file {min(lacking)} is missing"
            raise DataError(cause, path=self._folder / FILES_TABLE, fix=_REBUILD)

    def _select(self, name: str, column: str, values: list[str]) -> Iterator[tuple[str, ...]]:
        """The rows of a table that have one of the values in the column."""
        import pyarrow as pa
        import pyarrow.compute as pc

        with self._table(name) as table:
            for group in range(table.num_row_groups):
                wanted = pc.is_in(table.read_row_group(group, [column])[column], pa.array(values))
                if pc.any(wanted).as_py():
                    columns = table.read_row_group(group).filter(wanted).to_pydict()
                    yield from zip(*columns.values(), strict=True)

    @contextmanager
    def _table(self, name: str) -> Iterator[Any]:
        import pyarrow as pa
        import pyarrow.parquet as pq

        try:
            with pq.ParquetFile(self._folder / name, page_checksum_verification=True) as table:
                yield table
        except (pa.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
            first_line = str(error).splitlines()[0]
            cause = f"not a whole table of a packed corpus ({first_line[:_QUOTED_ERROR_CHARS]})"
            raise DataError(cause, path=self._folder / name, fix=_REBUILD) from error
