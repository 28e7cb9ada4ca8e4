"""A snapshot is a list of (path, document); a document is one distinct file, chunked once."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import msgspec
import zstandard

from curation.samples.sample import SnapshotRef, stable_id


class Chunk(NamedTuple):
    """A piece of a file. Its lines are counted from 1, and include the last."""

    # `file` for the start of a whole file, `symbol` for a definition, `window` for any other lines.
    kind: str
    # The name that is defined, or the empty string.
    symbol: str
    start_line: int
    end_line: int
    text: str


_CONTENT = msgspec.msgpack.Decoder(tuple[str | None, list[Chunk]])


class Document:
    """One distinct file, held compressed until it is read so that it is cheap to keep, cache and send."""

    def __init__(self, key: str, packed: bytes):
        self.key = key
        self.packed = packed

    @classmethod
    def of(cls, key: str, chunks: Iterable[Chunk], whole_text: str | None) -> "Document":
        content = msgspec.msgpack.encode([whole_text, list(chunks)])
        return cls(key, zstandard.compress(content, level=1))

    def __reduce__(self) -> tuple[type["Document"], tuple[str, bytes]]:
        return Document, (self.key, self.packed)

    def unpack(self) -> tuple[str | None, list[Chunk]]:
        """The whole text, where the corpus has it, and the chunks. Nothing is kept in memory."""
        return _CONTENT.decode(zstandard.decompress(self.packed))

    @cached_property
    def chunks(self) -> list[Chunk]:
        _, chunks = self.unpack()
        return chunks

    @cached_property
    def text(self) -> str:
        """The whole file, or as much of it as its chunks hold."""
        whole_text, chunks = self.unpack()
        return _stitch(chunks) if whole_text is None else whole_text

    @cached_property
    def head(self) -> Chunk:
        """What stands for the file in a budget: its `file` chunk, else all of its text."""
        first = self.chunks[0]
        if first.kind == "file":
            return first
        return Chunk("file", "", 1, self.chunks[-1].end_line, self.text.strip())

    def lines(self, start: int, end: int) -> Chunk:
        """Any lines of the file, 1-based and inclusive, as a chunk."""
        lines = self.text.split("\n")[start - 1 : end]
        return Chunk("window", "", start, start + len(lines) - 1, "\n".join(lines))

    @property
    def blob(self) -> str:
        """The git blob id. For a document read from chunk files, a hash of its chunks."""
        return self.key.partition(":")[0]


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A repository's text files at one commit, in git's order."""

    ref: SnapshotRef
    files: Mapping[str, Document]
    # How many files were left out for their size.
    skipped_large: int = 0

    def chunk_id(self, path: str, chunk: Chunk) -> str:
        return stable_id(*self.ref, path, chunk.kind, chunk.symbol, chunk.start_line, chunk.end_line)


def _stitch(chunks: list[Chunk]) -> str:
    """The text that the chunks cover, each at its own lines, with blank lines where none has any."""
    lines: list[str] = []
    for chunk in chunks:
        # A line that is too long for one window goes on in the next.
        begun = lines[-1] if chunk.start_line == len(lines) and chunks[0].kind != "file" else ""
        gap = [""] * (chunk.start_line - 1 - len(lines))
        lines[chunk.start_line - 1 :] = gap + (begun + chunk.text).split("\n")
    return "\n".join(lines)
