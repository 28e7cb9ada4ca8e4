"""The published lexical baseline: token overlap, with bonuses for names that the query spells out."""

import math
from dataclasses import dataclass

import numpy as np

from curation.retrieval.chunk_index import DistinctChunks, chunk_matches, chunk_tokens
from curation.retrieval.ordering import Floats, Ints, rank_by_chunks
from curation.retrieval.protocol import Description, Ranking, Request, Retriever, Shard
from curation.retrieval.tokens import count_items

_PATH_BONUS = 25.0
_FILE_NAME_BONUS = 8.0
_SYMBOL_BONUS = 5.0


@dataclass(frozen=True)
class Lexical(Retriever):
    """A file scores what its best chunk does."""

    mode = "corpus"

    def describe(self) -> Description:
        return {"mode": self.mode, "ranker": self.label}

    def rank(self, request: Request) -> Ranking:
        counts = request.shard.derived(chunk_tokens)
        rows, terms, frequencies = request.derived(chunk_matches)
        present = frequencies.sign()
        weights = [
            (1 + math.log(repeats)) * math.log((len(rows) + 1) / (1 + frequency) + 1)
            for repeats, frequency in zip(terms.values(), np.diff(present.indptr).tolist(), strict=True)
        ]
        scores = present @ np.array(weights)
        for names in request.shard.derived(_names):
            scores += names.bonuses(request.query.text.lower(), rows)
        return rank_by_chunks(request, scores / np.sqrt(np.maximum(counts.distinct[rows], 1)))


class _Names:
    """One name per chunk, and the bonus that it earns as a substring of the query."""

    def __init__(self, names: list[str], bonus: float):
        matrix, distinct = count_items([names])
        # For each chunk, the position of its name among the distinct ones.
        self._of_row = matrix.indices
        self._distinct = [name.lower() for name in distinct]
        self._bonus = bonus

    def bonuses(self, query: str, rows: Ints) -> Floats:
        named = np.array([name != "" and name in query for name in self._distinct], np.float64)
        earned: Floats = self._bonus * named[self._of_row[rows]]
        return earned


def _names(shard: Shard) -> list[_Names]:
    chunks = shard.derived(DistinctChunks).chunks
    return [
        _Names([chunk.path for chunk in chunks], _PATH_BONUS),
        _Names([chunk.path.rpartition("/")[2] for chunk in chunks], _FILE_NAME_BONUS),
        _Names([chunk.symbol for chunk in chunks], _SYMBOL_BONUS),
    ]


RETRIEVERS = {"lexical": Lexical}
