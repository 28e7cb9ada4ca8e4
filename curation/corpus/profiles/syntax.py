"""A corpus without the published faults: every path, real symbols, and each line in exactly one chunk."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from curation.corpus.profile import Profile
from curation.corpus.snapshot import Chunk
from curation.corpus.syntax import Definition, definitions, dialect_of
from curation.languages.file_kinds import BINARY_EXTENSIONS, extension_of
from curation.repos.git import TreeEntry

# Comments, decorators and attributes belong to the definition below them.
_PREAMBLE = re.compile(r"\s*(?:#|//|/\*|\*|@)")


@dataclass(frozen=True)
class Syntax(Profile):
    """A chunk for each definition that a parser finds, and windows for the lines between them."""

    name = "syntax"

    max_file_bytes: int = 4_000_000
    max_chunk_chars: int = 4_000
    max_files: int = sys.maxsize

    def select(self, tree: list[TreeEntry]) -> list[TreeEntry]:
        selected = []
        for entry in tree:
            if entry.is_submodule or extension_of(entry.path) in BINARY_EXTENSIONS:
                continue
            selected.append(entry if entry.path.isascii() else entry._replace(path=_escaped(entry.path)))
        return selected[: self.max_files]

    def dialect(self, path: str) -> str:
        return dialect_of(path)

    def chunk(self, text: str, dialect: str) -> list[Chunk]:
        text = text.replace("\r\n", "\n").removesuffix("\n")
        lines = text.split("\n")
        owners = _owners(lines, definitions(text, dialect))
        chunks: list[Chunk] = []
        for owner, group in groupby(range(len(lines)), key=owners.__getitem__):
            chunks += self._windows(lines, list(group), owner.name if owner else "")
        return chunks

    def _windows(self, lines: list[str], indices: list[int], symbol: str) -> Iterator[Chunk]:
        """The lines at `indices`, in chunks of whole lines as far as the limit allows."""
        kind = "symbol" if symbol else "window"
        limit = self.max_chunk_chars
        start = indices[0]
        size = 0
        for index in indices:
            size += len(lines[index]) + 1
            if index == indices[-1] or size + len(lines[index + 1]) > limit:
                text = "\n".join(lines[start : index + 1])
                for number, offset in enumerate(range(0, max(len(text), 1), limit), 1):
                    # The number keeps apart the ids of the pieces of one long line.
                    name = symbol if number == 1 else f"{symbol}#{number}"
                    yield Chunk(kind, name, start + 1, index + 1, text[offset : offset + limit])
                start = index + 1
                size = 0


def _owners(lines: list[str], found: list[Definition]) -> list[Definition | None]:
    """For each line, the innermost definition that it belongs to. A blank line goes with the line above."""
    owners: list[Definition | None] = [None] * len(lines)
    for definition in found:
        start = definition.start_line - 1
        end = min(definition.end_line, len(lines))
        while (
            start and _PREAMBLE.match(lines[start - 1]) and owners[start - 1] is owners[min(start, end - 1)]
        ):
            start -= 1
        owners[start:end] = [definition] * (end - start)
    for index in range(1, len(lines)):
        if not lines[index].strip():
            owners[index] = owners[index - 1]
    return owners


def _escaped(path: str) -> str:
    """The path with escapes for the bytes that are not UTF-8, which JSON cannot hold."""
    return path.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")


PROFILE = Syntax
