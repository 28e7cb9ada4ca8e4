"""A corpus without the published faults: every path, real symbols, and each line in exactly one chunk."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from curation.corpus.profile import Profile
from curation.corpus.snapshot import Chunk
from curation.corpus.syntax import Definition, definitions, dialect_of
from curation.languages.roles import BINARY_EXTENSIONS, extension_of
from curation.repos.git import SUBMODULE_MODE, TreeEntry

# Comments, decorators and attributes belong to the definition below them.
_PREAMBLE = re.compile(r"\s*(?:#|//|/\*|\*|@)")


@dataclass(frozen=True)
class Syntax(Profile):
    name = "syntax"

    max_file_bytes: int = 4_000_000
    max_chunk_chars: int = 4_000
    max_files: int = sys.maxsize

    def select(self, tree: list[TreeEntry]) -> list[TreeEntry]:
        text = (e for e in tree if e.mode != SUBMODULE_MODE and extension_of(e.path) not in BINARY_EXTENSIONS)
        # JSON cannot hold a name that is not UTF-8, so its odd bytes are spelled out.
        return [
            entry if entry.path.isascii() else entry._replace(path=_spelled(entry.path)) for entry in text
        ][: self.max_files]

    def dialect(self, path: str) -> str:
        return dialect_of(path)

    def chunk(self, text: str, dialect: str) -> list[Chunk]:
        text = text.replace("\r\n", "\n").removesuffix("\n")
        lines = text.split("\n")
        owners: list[Definition | None] = [None] * len(lines)
        for definition in definitions(text, dialect):
            start, end = definition.start_line - 1, min(definition.end_line, len(lines))
            while (
                start
                and _PREAMBLE.match(lines[start - 1])
                and owners[start - 1] is owners[min(start, end - 1)]
            ):
                start -= 1
            owners[start:end] = [definition] * (end - start)
        for index in range(1, len(lines)):
            owners[index] = owners[index] if lines[index].strip() else owners[index - 1]
        chunks: list[Chunk] = []
        for owner, group in groupby(range(len(lines)), key=owners.__getitem__):
            chunks += self._windows(lines, list(group), owner.name if owner else "")
        return chunks

    def _windows(self, lines: list[str], indices: list[int], symbol: str) -> Iterator[Chunk]:
        kind, limit, start, size = "symbol" if symbol else "window", self.max_chunk_chars, indices[0], 0
        for index in indices:
            size += len(lines[index]) + 1
            if index == indices[-1] or size + len(lines[index + 1]) > limit:
                text = "\n".join(lines[start : index + 1])
                # The number keeps apart the ids of the pieces of one long line.
                for part, offset in enumerate(range(0, max(len(text), 1), limit)):
                    yield Chunk(
                        kind,
                        f"{symbol}#{part + 1}" if part else symbol,
                        start + 1,
                        index + 1,
                        text[offset : offset + limit],
                    )
                start, size = index + 1, 0


def _spelled(path: str) -> str:
    return path.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")


PROFILE = Syntax
