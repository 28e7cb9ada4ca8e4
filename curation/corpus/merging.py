"""One manifest for the snapshots of several corpora. No chunk file is copied."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from curation.core.errors import DataError
from curation.core.jsonl import write_jsonl
from curation.corpus.chunk_files import chunks_name
from curation.corpus.manifest import ManifestRow, read_manifest_rows, ref_of, sorted_rows
from curation.corpus.packed import SNAPSHOTS_TABLE
from curation.samples.sample import SnapshotRef


class Merge(Struct, frozen=True, kw_only=True):
    output: str
    versions: list[str]
    # How many rows each has.
    inputs: dict[str, int]
    input_rows: int
    unique_snapshots: int
    duplicates: int


def merge_manifests(folders: Mapping[str, Path], out: Path) -> Merge:
    """Write one manifest for corpora, given by version. Of a snapshot's rows, the first that was built wins."""
    merged: dict[SnapshotRef, ManifestRow] = {}
    counts = {}
    for name, folder in folders.items():
        if (folder / SNAPSHOTS_TABLE).exists():
            fix = "Leave out --corpus when you evaluate, and the corpora beside it are used as they are."
            raise DataError("a packed corpus has no chunk files for a manifest to name", path=folder, fix=fix)
        rows = read_manifest_rows(folder)
        counts[name] = len(rows)
        for row in rows:
            earlier = merged.get(ref_of(row))
            if earlier is None or (earlier["status"] != "ok" and row["status"] == "ok"):
                merged[ref_of(row)] = _findable(row, folder)
    write_jsonl(out, sorted_rows(merged.values()))
    total = sum(counts.values())
    return Merge(
        output=str(out),
        versions=list(folders),
        inputs=counts,
        input_rows=total,
        unique_snapshots=len(merged),
        duplicates=total - len(merged),
    )


def _findable(row: ManifestRow, folder: Path) -> ManifestRow:
    """The row, with a new path if its chunk file has been moved from the place that it names."""
    here = folder / chunks_name(ref_of(row))
    recorded = Path(row.get("chunks_path") or "")
    names_its_folder = folder.name in recorded.parts
    if names_its_folder or recorded.is_file() or not here.is_file():
        return row
    return {**row, "chunks_path": here.as_posix()}
