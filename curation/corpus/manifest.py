"""`corpus_manifest.jsonl`: one row per snapshot."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, NotRequired, TypedDict, cast

from msgspec import Meta

from curation.core.errors import DataError
from curation.core.jsonl import read_records
from curation.core.records import stored_format
from curation.core.schemas import require_each
from curation.corpus.snapshot import Snapshot
from curation.samples.sample import SnapshotRef
from curation.workspace.fields import CommitId, Count, RepoName

CORPUS_MANIFEST = "corpus_manifest.jsonl"
PUBLISHED_PROFILE = "published"


@stored_format("corpus-manifest")
class ManifestRow(TypedDict):
    """A line of corpus_manifest.jsonl. A published row may have further keys, which are kept."""

    repo: RepoName
    base_commit: CommitId
    status: Annotated[str, Meta(description="`ok` or `missing_commit`")]
    profile: NotRequired[Annotated[str, Meta(description="`published` where absent")]]
    chunks_path: NotRequired[Annotated[str | None, Meta(description="absent in the packed form")]]
    chunk_count: NotRequired[Count]
    file_count: NotRequired[Count]
    # How many of the chunks are of the kind `symbol`.
    symbol_count: NotRequired[Count]
    # How many files were left out for their size.
    skipped_large: NotRequired[Count]


def manifest_row(snapshot: Snapshot, profile: str, *, chunk_count: int, symbol_count: int) -> ManifestRow:
    return ManifestRow(
        repo=snapshot.ref.repo,
        base_commit=snapshot.ref.commit,
        status="ok",
        profile=profile,
        chunk_count=chunk_count,
        file_count=len(snapshot.files),
        symbol_count=symbol_count,
        skipped_large=snapshot.skipped_large,
    )


def missing_row(ref: SnapshotRef) -> ManifestRow:
    return ManifestRow(repo=ref.repo, base_commit=ref.commit, status="missing_commit", chunk_count=0)


def ref_of(row: ManifestRow) -> SnapshotRef:
    return SnapshotRef(row["repo"], row["base_commit"])


def sorted_rows(rows: Iterable[ManifestRow]) -> list[ManifestRow]:
    return sorted(rows, key=ref_of)


def read_corpus_manifest(folder: Path) -> dict[SnapshotRef, ManifestRow]:
    """The rows of the snapshots that were built."""
    return {ref_of(row): row for row in read_manifest_rows(folder) if row["status"] == "ok"}


def read_manifest_rows(folder: Path) -> list[ManifestRow]:
    path = folder / CORPUS_MANIFEST
    if not path.exists():
        fix = "Build one with `arb build-corpus`, or set --corpus."
        raise DataError("there is no corpus here", path=path, fix=fix)
    records = list(read_records(path))
    require_each("corpus-manifest", records)
    return [cast(ManifestRow, record.value) for record in records]
