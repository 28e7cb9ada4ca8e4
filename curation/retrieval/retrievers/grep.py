"""What an agent does first: search for the paths, code spans, flags and identifiers in the query."""

import math
import re
from dataclasses import dataclass

import numpy as np

from curation.core.errors import UsageError
from curation.core.jsonl import Json
from curation.retrieval.chunk_index import DistinctChunks
from curation.retrieval.ordering import Floats, best_first, chunk_offsets, rank_by_chunks
from curation.retrieval.protocol import Ranking, Request, Retriever, Shard

_PATH_WEIGHT = 18.0
# A term that several patterns find keeps the first, and highest, weight.
_STRICT = (
    (re.compile(r"(?<![\w./-])(?=[\w./-]*\.[A-Za-z]{1,5}\b)[\w./-]*+"), _PATH_WEIGHT),
    (re.compile(r"(?<!`)`([^`\n]{2,120})`"), 12.0),
    (re.compile(r"(?<![\w-])--[A-Za-z][\w-]++"), 10.0),
    (re.compile(r"\b(?=\w*(?:[a-z][A-Z]|[A-Za-z0-9]_|[A-Z]{3}|::))[A-Za-z_][\w:]{3,}\b"), 7.0),
)
_PATTERNS = {"strict": _STRICT, "expanded": (*_STRICT, (re.compile(r"[A-Za-z]{4,}"), 1.0))}
_IN_SYMBOL, _IN_NAME, _IN_PATH, _PATH_IN_PATH = 1.2, 1.1, 1.35, 2.0


@dataclass(frozen=True)
class Grep(Retriever):
    mode = "grep"

    pattern_mode: str = "strict"

    def __post_init__(self) -> None:
        if self.pattern_mode not in _PATTERNS:
            raise UsageError(f"grep: pattern_mode is strict or expanded, not {self.pattern_mode!r}")

    @property
    def label(self) -> str:
        return f"grep-{self.pattern_mode}"

    def describe(self) -> Json:
        return {"mode": self.mode, "model": self.label, "pattern_mode": self.pattern_mode}

    def patterns(self, text: str) -> dict[str, float]:
        found: dict[str, float] = {}
        for pattern, weight in _PATTERNS[self.pattern_mode]:
            for term in (its.strip(" .").lower() for its in pattern.findall(text)):
                for spelling in (term, term.rpartition("/")[2]) if weight == _PATH_WEIGHT else (term,):
                    if len(spelling) > 1:
                        found.setdefault(spelling, weight)
        return found

    def rank(self, request: Request) -> Ranking:
        if not request.candidates:
            return Ranking([])
        rows, starts = request.shard.index(DistinctChunks).rows(request), chunk_offsets(request)
        paths, symbols, texts = ([its[row] for row in rows.tolist()] for its in request.shard.index(_lowered))
        names = [path.rpartition("/")[2] for path in paths]
        chunk_scores, file_scores = np.zeros(len(rows)), np.zeros(len(starts))
        for term, weight in self.patterns(request.query.plain).items():
            in_path = _PATH_IN_PATH if weight == _PATH_WEIGHT else _IN_PATH
            places = ((texts, 1.0), (symbols, _IN_SYMBOL), (names, _IN_NAME), (paths, in_path))
            hits = weight * np.sum([worth * _holding(term, where) for where, worth in places], axis=0)
            chunk_scores += hits
            file_scores += np.maximum.reduceat(hits, starts)
        file_scores += [
            min(2, 0.25 * math.log(1 + hit))
            for hit in np.add.reduceat(np.sign(chunk_scores), starts).tolist()
        ]
        return Ranking(
            best_first(request.candidates, file_scores), rank_by_chunks(request, chunk_scores).chunks
        )


def _holding(term: str, texts: list[str]) -> Floats:
    return np.array([term in text for text in texts], np.float64)


def _lowered(shard: Shard) -> list[list[str]]:
    chunks = shard.index(DistinctChunks).chunks
    return [[chunk[field].lower() for chunk in chunks] for field in (0, 2, 3)]


RETRIEVERS = {"grep": Grep}
