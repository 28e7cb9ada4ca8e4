"""The published layout: one JSONL file of chunks per snapshot."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import orjson

from curation.core.errors import DataError
from curation.core.executor import Workers
from curation.core.files import stat_signature
from curation.core.jsonl import Json
from curation.corpus.corpus import StoredCorpus
from curation.corpus.manifest import CORPUS_MANIFEST, DEFAULT_PROFILE, manifest_row, read_corpus_manifest
from curation.corpus.snapshot import Chunk, Document, Snapshot
from curation.repos.finder import folder_name
from curation.samples.sample import SnapshotRef

CHUNKS_SUFFIX = ".chunks.jsonl"
_REBUILD = "Build the corpus again with `arb build-corpus`, or download it again with --force."
_Fields = tuple[str, str, int, int, str]
_FIELD_TYPES = (str, str, int, int, str)


def chunks_name(ref: SnapshotRef) -> str:
    return f"{folder_name(ref.repo)}/{ref.commit}{CHUNKS_SUFFIX}"


@dataclass(frozen=True)
class _Lines:
    """A file's chunk lines, less the commit and the ids, which are all that differs between snapshots."""

    id_tails: list[bytes]
    line_tails: list[bytes]
    symbols: int


class ChunkRenderer:
    """Spells snapshots byte for byte as the original does, escaping each file once while it stays unchanged."""

    def __init__(self, profile: str, recorded_folder: str):
        self._profile = profile
        self._recorded_folder = recorded_folder
        self._previous: dict[tuple[str, str, str], _Lines] = {}

    def render(self, snapshot: Snapshot) -> tuple[bytes, Json]:
        """The chunk file and its manifest row."""
        repo, commit = snapshot.ref
        current = {}
        for path, document in snapshot.files.items():
            key = repo, path, document.key
            current[key] = self._previous.get(key) or _spell(repo, path, document)
        self._previous = current
        id_head, sha256 = f"{repo}\x1f{commit}\x1f".encode(), hashlib.sha256
        ids = [
            sha256(id_head + tail).hexdigest()[:24].encode()
            for lines in current.values()
            for tail in lines.id_tails
        ]
        pieces = [f'{{"base_commit": "{commit}", "chunk_id": "'.encode()] * (3 * len(ids))
        pieces[1::3] = ids
        pieces[2::3] = [tail for lines in current.values() for tail in lines.line_tails]
        row = manifest_row(
            snapshot, self._profile, len(ids), sum(lines.symbols for lines in current.values())
        )
        return b"".join(pieces), row | {"chunks_path": f"{self._recorded_folder}/{chunks_name(snapshot.ref)}"}


def _spell(repo: str, path: str, document: Document) -> _Lines:
    chunks, quote = document.unpack()[1], orjson.dumps
    line = b'", "end_line": %d, "kind": %b, "path": %b, "repo": %b, "start_line": %d, "symbol": %b, "text": %b}\n'
    quoted_path, quoted_repo = quote(path), quote(repo)
    return _Lines(
        [
            f"{path}\x1f{kind}\x1f{symbol}\x1f{start}\x1f{end}".encode()
            for kind, symbol, start, end, _ in chunks
        ],
        [
            line % (end, quote(kind), quoted_path, quoted_repo, start, quote(symbol), quote(text))
            for kind, symbol, start, end, text in chunks
        ],
        sum(chunk.kind == "symbol" for chunk in chunks),
    )


class ChunkFileCorpus(StoredCorpus):
    has_whole_files = False

    def __init__(self, folder: Path):
        super().__init__()
        self._folder = folder
        self._rows = read_corpus_manifest(folder)
        profiles = {row.get("profile", DEFAULT_PROFILE) for row in self._rows.values()} or {DEFAULT_PROFILE}
        if len(profiles) > 1:
            raise DataError(
                f"mixes the profiles {sorted(profiles)}", path=folder / CORPUS_MANIFEST, fix=_REBUILD
            )
        self.profile = profiles.pop()

    def missing(self, refs: Sequence[SnapshotRef]) -> list[SnapshotRef]:
        return [ref for ref in refs if ref not in self._rows]

    def _identity(self, ref: SnapshotRef) -> object:
        return stat_signature(self._locate(ref)), self._rows[ref].get("chunk_count")

    def _locate(self, ref: SnapshotRef) -> Path:
        recorded = PurePosixPath(
            str(self._rows[ref].get("chunks_path") or chunks_name(ref)).replace("\\", "/")
        )
        workspace = self._folder.resolve().parent.parent
        tails = (workspace.joinpath(*recorded.parts[start:]) for start in range(len(recorded.parts)))
        for path in (self._folder / chunks_name(ref), self._folder / recorded.name, Path(recorded), *tails):
            if path.is_file():
                return path
        raise DataError(
            f"the chunk file of {ref} is missing", path=self._folder / chunks_name(ref), fix=_REBUILD
        )

    def _read(self, refs: Sequence[SnapshotRef], workers: Workers) -> list[Snapshot]:
        snapshots = []
        previous: dict[str, tuple[list[_Fields], Document]] = {}
        for ref in refs:
            current, new = {}, []
            for path, chunks in self._parse(ref).items():
                if path in previous and previous[path][0] == chunks:
                    current[path] = previous[path]
                else:
                    if not isinstance(path, str) or any(tuple(map(type, c)) != _FIELD_TYPES for c in chunks):
                        raise DataError(
                            f"a chunk of {path} has a field of the wrong type", path=self._locate(ref)
                        )
                    key = hashlib.sha256(orjson.dumps(chunks)).hexdigest()[:40] + ":chunks"
                    new.append(Document.of(key, map(Chunk._make, chunks), None))
                    current[path] = chunks, new[-1]
            self.store.add(new)
            files = {path: document for path, (_, document) in current.items()}
            snapshots.append(Snapshot(ref, files, self._rows[ref].get("skipped_large", 0)))
            previous = current
        return snapshots

    def _parse(self, ref: SnapshotRef) -> dict[str, list[_Fields]]:
        path = self._locate(ref)
        files: dict[str, list[_Fields]] = {}
        for number, line in _numbered_lines(path):
            try:
                row = orjson.loads(line)
                chunk = row["kind"], row["symbol"] or "", row["start_line"], row["end_line"], row["text"]
                files.setdefault(row["path"], []).append(chunk)
            except (orjson.JSONDecodeError, KeyError, TypeError) as error:
                cause = (
                    "is cut short or damaged"
                    if isinstance(error, ValueError)
                    else f"has a bad chunk ({error})"
                )
                raise DataError(f"the chunk file {cause}", path=path, line=number, fix=_REBUILD) from error
        found = sum(map(len, files.values()))
        if found != (expected := self._rows[ref].get("chunk_count", found)):
            cause = (
                f"the chunk file is truncated or changed: it has {found} chunks, the manifest says {expected}"
            )
            raise DataError(cause, path=path, fix=_REBUILD)
        return files


def _numbered_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    with path.open("rb", buffering=2**20) as stream:
        for number, line in enumerate(stream, 1):
            if not line.isspace():
                yield number, line.removeprefix(b"\xef\xbb\xbf")
