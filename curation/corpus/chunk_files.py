"""The published layout: one JSONL file of chunks per snapshot."""

import codecs
import hashlib
from binascii import hexlify
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal, NamedTuple

import msgspec
import orjson

from curation.core.errors import DataError
from curation.core.executor import Workers
from curation.core.files import stat_signature
from curation.core.records import stored_format
from curation.corpus.corpus import FolderCorpus
from curation.corpus.manifest import CORPUS_MANIFEST, PUBLISHED_PROFILE, ManifestRow, manifest_row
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
# A line as `jsonl.dumps` would write it, before and after the chunk's id.
_LINE_HEAD = b'{"base_commit": "%b", "chunk_id": "'
_LINE_TAIL = (
    b'", "end_line": %d, "kind": %b, "path": %b, "repo": %b, "start_line": %d, "symbol": %b, "text": %b}\n'
)
_ID_BYTES = 12
# A chunk file can take hundreds of megabytes, so it is never in memory whole.
_FILES_PER_BLOCK = 64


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
    blocks: Iterator[bytes]


class _EscapedFile(NamedTuple):
    """What a file's chunk lines have in common in all snapshots of a repository."""

    # For each chunk, the end of the text that its id is the hash of, and its line after the id.
    tails: list[tuple[bytes, bytes]]
    tail_bytes: int
    symbol_count: int


class ChunkRenderer:
    """Writes snapshots byte for byte as the original does."""

    def __init__(self, profile: str, recorded_folder: str):
        self._profile = profile
        self._recorded_folder = recorded_folder
        # Stands for escaping every file anew for each snapshot, though few change from one to the next.
        self._previous: dict[tuple[str, str, str], _EscapedFile] = {}

    def chunk_file(self, snapshot: Snapshot) -> ChunkFile:
        ref = snapshot.ref
        current = {}
        for path, document in snapshot.files.items():
            key = (ref.repo, path, document.key)
            current[key] = self._previous.get(key) or _escaped(ref.repo, path, document)
        self._previous = current

        files = list(current.values())
        chunk_count = sum(len(file.tails) for file in files)
        symbol_count = sum(file.symbol_count for file in files)
        row = manifest_row(snapshot, self._profile, chunk_count=chunk_count, symbol_count=symbol_count)
        row["chunks_path"] = f"{self._recorded_folder}/{chunks_name(ref)}"
        head_bytes = len(_LINE_HEAD % ref.commit.encode()) + 2 * _ID_BYTES
        size = chunk_count * head_bytes + sum(file.tail_bytes for file in files)
        starts = range(0, len(files), _FILES_PER_BLOCK)
        return ChunkFile(
            row, size, (_lines(ref, files[start : start + _FILES_PER_BLOCK]) for start in starts)
        )


def _escaped(repo: str, path: str, document: Document) -> _EscapedFile:
    _, chunks = document.unpack()
    quote = orjson.dumps
    place = (quote(path), quote(repo))
    tails = []
    for kind, symbol, start, end, text in chunks:
        id_tail = f"{path}\x1f{kind}\x1f{symbol}\x1f{start}\x1f{end}".encode()
        tails.append((id_tail, _LINE_TAIL % (end, quote(kind), *place, start, quote(symbol), quote(text))))
    symbol_count = sum(chunk.kind == "symbol" for chunk in chunks)
    return _EscapedFile(tails, sum(len(line_tail) for _, line_tail in tails), symbol_count)


def _lines(ref: SnapshotRef, files: Sequence[_EscapedFile]) -> bytes:
    head = _LINE_HEAD % ref.commit.encode()
    # Stands for `Snapshot.chunk_id`. Copying a hash that has begun is quicker than beginning one.
    begun = hashlib.sha256(f"{ref.repo}\x1f{ref.commit}\x1f".encode())
    pieces: list[bytes] = []
    for file in files:
        for id_tail, line_tail in file.tails:
            chunk_hash = begun.copy()
            chunk_hash.update(id_tail)
            pieces += (head, hexlify(chunk_hash.digest()[:_ID_BYTES]), line_tail)
    return b"".join(pieces)


class ChunkFileCorpus(FolderCorpus):
    """A corpus folder in the published layout."""

    @property
    def has_whole_files(self) -> bool:
        return False

    def __init__(self, folder: Path):
        super().__init__(folder)
        profiles = {row.get("profile", PUBLISHED_PROFILE) for row in self._rows.values()} or {
            PUBLISHED_PROFILE
        }
        if len(profiles) > 1:
            cause = f"mixes the profiles {sorted(profiles)}"
            raise DataError(cause, path=folder / CORPUS_MANIFEST, fix=_REBUILD)
        self.profile = profiles.pop()

    def _identity(self, ref: SnapshotRef) -> object:
        return stat_signature(self._locate(ref)), self._rows[ref].get("chunk_count")

    def _locate(self, ref: SnapshotRef) -> Path:
        """Find the chunk file. The manifest's path is tried last, since a corpus is often moved after it is built."""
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
            snapshots.append(self._snapshot_of(ref, files))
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
