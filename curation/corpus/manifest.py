"""`corpus_manifest.jsonl`: one row per snapshot."""

from collections.abc import Iterable
from pathlib import Path

from curation.core.errors import DataError
from curation.core.jsonl import Json, read_records
from curation.core.schemas import require_each
from curation.corpus.snapshot import Snapshot
from curation.samples.sample import SnapshotRef

CORPUS_MANIFEST = "corpus_manifest.jsonl"
DEFAULT_PROFILE = "published"


def manifest_row(snapshot: Snapshot, profile: str, chunk_count: int, symbol_count: int) -> Json:
    return {
        "repo": snapshot.ref.repo,
        "base_commit": snapshot.ref.commit,
        "status": "ok",
        "profile": profile,
        "chunk_count": chunk_count,
        "file_count": len(snapshot.files),
        "symbol_count": symbol_count,
        "skipped_large": snapshot.skipped_large,
    }


def missing_row(ref: SnapshotRef) -> Json:
    return {"repo": ref.repo, "base_commit": ref.commit, "status": "missing_commit", "chunk_count": 0}


def ref_of(row: Json) -> SnapshotRef:
    return SnapshotRef(row["repo"], row["base_commit"])


def sorted_rows(rows: Iterable[Json]) -> list[Json]:
    return sorted(rows, key=ref_of)


def read_corpus_manifest(folder: Path) -> dict[SnapshotRef, Json]:
    """The rows of the snapshots that were built."""
    path = folder / CORPUS_MANIFEST
    if not path.exists():
        raise DataError(
            "there is no corpus here", path=path, fix="Build one with `arb build-corpus`, or set --corpus."
        )
    require_each("corpus-manifest", records := list(read_records(path)))
    return {ref_of(record.value): record.value for record in records if record.value["status"] == "ok"}
