"""The published layout: one JSONL file of chunks per snapshot."""

import codecs
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

import msgspec
import orjson

from curation.core.errors import DataError
from curation.core.executor import Workers
from curation.core.files import stat_signature
from curation.core.records import stored_format
from curation.corpus.chunk_lines import BlankLines, blank_lines, filled_in
from curation.corpus.corpus import StoredCorpus
from curation.corpus.manifest import (
    CORPUS_MANIFEST,
    PUBLISHED_PROFILE,
    ManifestRow,
    manifest_row,
    read_corpus_manifest,
)
from curation.corpus.snapshot import Chunk, Document, Snapshot
from curation.repos.finder import folder_name
from curation.samples.sample import SnapshotRef
from curation.workspace.fields import CommitId, RepoName

CHUNKS_SUFFIX = ".chunks.jsonl"
_REBUILD = "Build the corpus again with `arb build-corpus`, or download it again with --force."
# As long as a git blob id, for which it stands in a document's key.
_KEY_DIGITS = 40
# A `Chunk` as a plain tuple, which is quicker to make.
_Fields = tuple[str, str, int, int, str]
_FIELD_TYPES = (str, str, int, int, str)


@stored_format("chunk")
class ChunkLine(msgspec.Struct, frozen=True, kw_only=True):
    """A line of <commit>.chunks.jsonl."""

    # `stable_id` of the other fields but the text, in this order.
    chunk_id: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{24}$(?!\n)", description="24 hex digits")]
    repo: RepoName
    base_commit: CommitId
    path: Annotated[str, msgspec.Meta(min_length=1)]
    kind: Literal["file", "symbol", "window"]
    symbol: str
    start_line: Annotated[int, msgspec.Meta(ge=1)]
    end_line: Annotated[int, msgspec.Meta(ge=1)]
    text: str


def chunks_name(ref: SnapshotRef) -> str:
    """The path of a snapshot's chunk file inside a corpus folder."""
    return f"{folder_name(ref.repo)}/{ref.commit}{CHUNKS_SUFFIX}"


@dataclass(frozen=True)
class ChunkFile:
    """A snapshot's chunk file, each block of which is made only when it is asked for."""

    row: ManifestRow
    size: int
    blocks: Iterator[bytearray]


class ChunkRenderer:
    """Writes snapshots byte for byte as the original does, escaping each file once while it stays unchanged."""

    def __init__(self, profile: str, recorded_folder: str):
        self._profile = profile
        self._recorded_folder = recorded_folder
        self._previous: dict[tuple[str, int, str, str], BlankLines] = {}

    def render(self, snapshot: Snapshot) -> tuple[bytes, ManifestRow]:
        """The chunk file and its manifest row."""
        chunk_file = self.chunk_file(snapshot)
        return b"".join(chunk_file.blocks), chunk_file.row

    def chunk_file(self, snapshot: Snapshot) -> ChunkFile:
        repo, commit = snapshot.ref
        current = {}
        for path, document in snapshot.files.items():
            key = (repo, len(commit), path, document.key)
            current[key] = self._previous.get(key) or blank_lines(snapshot.ref, path, document)
        self._previous = current

        files = list(current.values())
        row = manifest_row(
            snapshot,
            self._profile,
            chunk_count=sum(len(lines.id_tails) for lines in files),
            symbol_count=sum(lines.symbol_count for lines in files),
        )
        row["chunks_path"] = f"{self._recorded_folder}/{chunks_name(snapshot.ref)}"
        size = sum(len(lines.text) for lines in files)
        return ChunkFile(row, size, filled_in(snapshot.ref, files))


class ChunkFileCorpus(StoredCorpus):
    """A corpus folder in the published layout."""

    @property
    def has_whole_files(self) -> bool:
        return False

    def __init__(self, folder: Path):
        super().__init__()
        self._folder = folder
        self._rows = read_corpus_manifest(folder)
        profiles = {row.get("profile", PUBLISHED_PROFILE) for row in self._rows.values()} or {
            PUBLISHED_PROFILE
        }
        if len(profiles) > 1:
            cause = f"mixes the profiles {sorted(profiles)}"
            raise DataError(cause, path=folder / CORPUS_MANIFEST, fix=_REBUILD)
        self.profile = profiles.pop()

    def missing(self, refs: Sequence[SnapshotRef]) -> list[SnapshotRef]:
        return [ref for ref in refs if ref not in self._rows]

    def _identity(self, ref: SnapshotRef) -> object:
        return stat_signature(self._locate(ref)), self._rows[ref].get("chunk_count")

    def _locate(self, ref: SnapshotRef) -> Path:
        """The chunk file. The manifest's path is tried last, since a corpus is often moved after it is built."""
        usual = self._folder / chunks_name(ref)
        chunks_path = self._rows[ref].get("chunks_path") or chunks_name(ref)
        recorded = PurePosixPath(chunks_path.replace("\\", "/"))
        workspace = self._folder.resolve().parent.parent
        in_workspace = (workspace.joinpath(*recorded.parts[start:]) for start in range(len(recorded.parts)))
        for path in (usual, self._folder / recorded.name, Path(recorded), *in_workspace):
            if path.is_file():
                return path
        raise DataError(f"the chunk file of {ref} is missing", path=usual, fix=_REBUILD)

    def _read(self, refs: Sequence[SnapshotRef], workers: Workers) -> list[Snapshot]:
        snapshots = []
        previous_chunks: dict[str, list[_Fields]] = {}
        previous_files: dict[str, Document] = {}
        for ref in refs:
            chunks_by_path = self._parse(ref)
            files = {}
            new = []
            for path, chunks in chunks_by_path.items():
                if chunks == previous_chunks.get(path):
                    files[path] = previous_files[path]
                else:
                    files[path] = self._document(ref, path, chunks)
                    new.append(files[path])
            self.store.add(new)
            snapshots.append(Snapshot(ref, files, self._rows[ref].get("skipped_large", 0)))
            previous_chunks = chunks_by_path
            previous_files = files
        return snapshots

    def _document(self, ref: SnapshotRef, path: str, chunks: list[_Fields]) -> Document:
        if not isinstance(path, str) or any(tuple(map(type, chunk)) != _FIELD_TYPES for chunk in chunks):
            raise DataError(f"a chunk of {path} has a field of the wrong type", path=self._locate(ref))
        content_id = hashlib.sha256(orjson.dumps(chunks)).hexdigest()[:_KEY_DIGITS]
        return Document.of(f"{content_id}:chunks", map(Chunk._make, chunks), None)

    def _parse(self, ref: SnapshotRef) -> dict[str, list[_Fields]]:
        """The chunks of a snapshot's file, by path."""
        path = self._locate(ref)
        files: dict[str, list[_Fields]] = {}
        for number, line in _numbered_lines(path):
            try:
                row = orjson.loads(line)
                chunk = row["kind"], row["symbol"] or "", row["start_line"], row["end_line"], row["text"]
                files.setdefault(row["path"], []).append(chunk)
            except orjson.JSONDecodeError as error:
                cause = "the chunk file is cut short or damaged"
                raise DataError(cause, path=path, line=number, fix=_REBUILD) from error
            except (KeyError, TypeError) as error:
                cause = f"the chunk file has a bad chunk ({error})"
                raise DataError(cause, path=path, line=number, fix=_REBUILD) from error
        found = sum(map(len, files.values()))
        expected = self._rows[ref].get("chunk_count", found)
        if found != expected:
            cause = (
                f"the chunk file is truncated or changed: it has {found} chunks, the manifest says {expected}"
            )
            raise DataError(cause, path=path, fix=_REBUILD)
        return files


def _numbered_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    with path.open("rb", buffering=2**20) as stream:
        for number, line in enumerate(stream, 1):
            if not line.isspace():
                yield number, line.removeprefix(codecs.BOM_UTF8)
