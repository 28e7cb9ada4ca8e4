"""What an agent does first: search for the paths, code spans, flags and identifiers in the query."""

import math
import posixpath
import re
from dataclasses import dataclass, replace

import numpy as np

from curation.core.errors import UsageError
from curation.retrieval.chunk_index import DistinctChunk, DistinctChunks
from curation.retrieval.ordering import Floats, best_first, chunk_offsets, rank_by_chunks
from curation.retrieval.protocol import Description, Ranking, Request, Retriever, Shard

_PATH_WEIGHT = 18.0
# A term that several patterns find keeps the first, and highest, weight.
_STRICT = (
    (re.compile(r"(?<![\w./-])(?=[\w./-]*\.[A-Za-z]{1,5}\b)[\w./-]*+"), _PATH_WEIGHT),
    (re.compile(r"(?<!`)`([^`\n]{2,120})`"), 12.0),
    (re.compile(r"(?<![\w-])--[A-Za-z][\w-]++"), 10.0),
    (re.compile(r"\b(?=\w*(?:[a-z][A-Z]|[A-Za-z0-9]_|[A-Z]{3}|::))[A-Za-z_][\w:]{3,}\b"), 7.0),
)
_PATTERNS = {"strict": _STRICT, "expanded": (*_STRICT, (re.compile(r"[A-Za-z]{4,}"), 1.0))}
# What a hit is worth, by where it is.
_IN_TEXT = 1.0
_IN_SYMBOL = 1.2
_IN_NAME = 1.1
_IN_PATH = 1.35
_PATH_IN_PATH = 2.0


@dataclass(frozen=True)
class Grep(Retriever):
    """A file scores each term's best hit, and a little for having hits in many chunks."""

    mode = "grep"

    # `expanded` also searches for plain words.
    pattern_mode: str = "strict"

    def __post_init__(self) -> None:
        if self.pattern_mode not in _PATTERNS:
            raise UsageError(f"grep: pattern_mode is strict or expanded, not {self.pattern_mode!r}")

    @property
    def label(self) -> str:
        return f"grep-{self.pattern_mode}"

    def describe(self) -> Description:
        return {"mode": self.mode, "model": self.label, "pattern_mode": self.pattern_mode}

    def patterns(self, text: str) -> dict[str, float]:
        """The terms to search for, in lower case, with their weights."""
        found: dict[str, float] = {}
        for pattern, weight in _PATTERNS[self.pattern_mode]:
            for match in pattern.findall(text):
                terms = [match.strip(" .").lower()]
                if weight == _PATH_WEIGHT:
                    terms.append(posixpath.basename(terms[0]))
                for term in terms:
                    if len(term) > 1:
                        found.setdefault(term, weight)
        return found

    def rank(self, request: Request) -> Ranking:
        if not request.candidates:
            return Ranking([])
        rows = request.shard.derived(DistinctChunks).rows(request).tolist()
        starts = request.derived(chunk_offsets)
        lowered = request.shard.derived(_lowered)
        paths = [lowered[row].path for row in rows]
        names = [path.rpartition("/")[2] for path in paths]
        symbols = [lowered[row].symbol for row in rows]
        texts = [lowered[row].text for row in rows]
        chunk_scores = np.zeros(len(rows))
        file_scores = np.zeros(len(starts))
        for term, weight in self.patterns(request.query.plain).items():
            in_path = _PATH_IN_PATH if weight == _PATH_WEIGHT else _IN_PATH
            places = ((texts, _IN_TEXT), (symbols, _IN_SYMBOL), (names, _IN_NAME), (paths, in_path))
            hits = weight * np.sum([worth * _holding(term, where) for where, worth in places], axis=0)
            chunk_scores += hits
            file_scores += np.maximum.reduceat(hits, starts)
        chunks_with_hits = np.add.reduceat(np.sign(chunk_scores), starts)
        file_scores += [min(2, 0.25 * math.log(1 + count)) for count in chunks_with_hits.tolist()]
        files = best_first(request.candidates, file_scores)
        return replace(rank_by_chunks(request, chunk_scores), files=files)


def _holding(term: str, texts: list[str]) -> Floats:
    return np.array([term in text for text in texts], np.float64)


def _lowered(shard: Shard) -> list[DistinctChunk]:
    chunks = shard.derived(DistinctChunks).chunks
    return [
        DistinctChunk(path.lower(), kind, symbol.lower(), text.lower()) for path, kind, symbol, text in chunks
    ]


RETRIEVERS = {"grep": Grep}
