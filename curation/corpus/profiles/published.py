"""The original's corpus, faults included, so that scores compare with the published leaderboard.

These rules are a frozen specification, and do not follow `curation.languages`.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress, pairwise

from curation.corpus.profile import Profile
from curation.corpus.snapshot import Chunk
from curation.corpus.symbols import symbol_of
from curation.languages.file_kinds import BINARY_EXTENSIONS, extension_of
from curation.repos.git import TreeEntry

TRUNCATED = "\n...[truncated]"
_NOISE_ENDINGS = (".lock", ".min.js", ".map", ".snap", ".snapshot", ".pb.go", ".generated.go", ".g.cs")
_NOISE_NAMES = ("package-lock.json", "pnpm-lock.yaml", "go.sum")
_LEFT_OUT = re.compile(r"(?:dist|build|vendor|third_party|node_modules|target|\.tox|\.venv)/")
_QUOTED_BY_GIT = re.compile(r'[^ -~]|["\\]')


@dataclass(frozen=True)
class Published(Profile):
    """A chunk for the start of each file, and one from each line that looks like a definition to the next."""

    name = "published"

    max_file_bytes: int = 400_000
    max_chunk_chars: int = 8_000
    max_files: int = 20_000

    def select(self, tree: list[TreeEntry]) -> list[TreeEntry]:
        listed = [entry for entry in tree if _is_listed(entry.path)][: self.max_files]
        return [entry for entry in listed if not entry.is_submodule and not _is_quoted(entry.path)]

    def chunk(self, text: str, dialect: str) -> list[Chunk]:
        lines = text.splitlines()
        symbols = list(map(symbol_of, lines))
        starts = list(compress(range(len(lines)), symbols))
        whole = text.replace("\r\n", "\n").replace("\r", "\n")
        chunks = [Chunk("file", "", 1, len(lines), self._clip(whole))]
        for start, end in pairwise([*starts, len(lines)]):
            body = self._clip("\n".join(lines[start:end]))
            chunks.append(Chunk("symbol", symbols[start], start + 1, end, body))
        return chunks

    def _clip(self, text: str) -> str:
        text = text.strip()
        if len(text) <= self.max_chunk_chars:
            return text
        return text[: self.max_chunk_chars].rstrip() + TRUNCATED


@lru_cache(maxsize=2**16)
def _is_listed(path: str) -> bool:
    return not (
        _LEFT_OUT.search(path)
        or path.endswith(_NOISE_ENDINGS)
        or path.rpartition("/")[2] in _NOISE_NAMES
        or extension_of(path) in BINARY_EXTENSIONS
    )


@lru_cache(maxsize=2**16)
def _is_quoted(path: str) -> bool:
    """Whether git prints the path in quotes. The original cannot open such a file, and so leaves it out."""
    return _QUOTED_BY_GIT.search(path) is not None


PROFILE = Published
