"""The published lexical baseline: token overlap, with bonuses for names that the query spells out."""

import math
from dataclasses import dataclass

import numpy as np

from curation.retrieval.chunk_index import DistinctChunks, chunk_matches, chunk_tokens
from curation.retrieval.ordering import Ints, rank_by_chunks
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
        text = request.query.text.lower()
        for bonus, names, name_of_row in request.shard.derived(_names):
            is_named = np.array([name != "" and name in text for name in names], bool)
            scores += bonus * is_named[name_of_row[rows]]
        return rank_by_chunks(request, scores / np.sqrt(np.maximum(counts.distinct[rows], 1)))


def _names(shard: Shard) -> list[tuple[float, list[str], Ints]]:
    """For paths, file names and symbols: their bonus, the distinct ones, and which of those each chunk has."""
    chunks = shard.derived(DistinctChunks).chunks
    kinds = []
    for bonus, names in (
        (_PATH_BONUS, [chunk.path for chunk in chunks]),
        (_FILE_NAME_BONUS, [chunk.path.rpartition("/")[2] for chunk in chunks]),
        (_SYMBOL_BONUS, [chunk.symbol for chunk in chunks]),
    ):
        matrix, distinct = count_items([names])
        kinds.append((bonus, [name.lower() for name in distinct], matrix.indices))
    return kinds


RETRIEVERS = {"lexical": Lexical}
