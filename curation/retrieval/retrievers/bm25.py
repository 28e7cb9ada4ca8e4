"""The published BM25 baseline, over chunks."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from curation.retrieval.chunk_index import ChunkMatches, chunk_matches, chunk_tokens
from curation.retrieval.ordering import Floats, Ints, rank_by_chunks
from curation.retrieval.protocol import Description, Ranking, Request, Retriever
from curation.retrieval.tokens import TokenCounts

_K1 = 1.5
_B = 0.75


@dataclass(frozen=True)
class BM25(Retriever):
    """A file scores what its best chunk does."""

    mode = "corpus"

    def describe(self) -> Description:
        return {"mode": self.mode, "ranker": self.label}

    def rank(self, request: Request) -> Ranking:
        counts = request.shard.index(chunk_tokens)
        return rank_by_chunks(request, _scores(counts, request.derived(chunk_matches)))


def bm25_scores(counts: TokenCounts, rows: Ints, query: Iterable[str]) -> Floats:
    """For users' own indexes: a score for each of the rows, which alone make up the collection."""
    return _scores(counts, ChunkMatches.of(counts, rows, query))


def _scores(counts: TokenCounts, matches: ChunkMatches) -> Floats:
    rows, terms, _ = matches
    frequencies = matches.counts.astype(np.float64)
    if not frequencies.nnz:
        return np.zeros(len(rows))
    lengths = counts.lengths[rows]
    damping = _K1 * (1 - _B + _B * lengths / lengths.mean())
    frequencies.data = frequencies.data * (_K1 + 1) / (frequencies.data + damping[frequencies.indices])
    weights = [
        repeats * math.log(1 + (len(rows) - holders + 0.5) / (holders + 0.5))
        for repeats, holders in zip(terms.values(), np.diff(frequencies.indptr).tolist(), strict=True)
    ]
    scores: Floats = frequencies @ np.array(weights)
    return scores


RETRIEVERS = {"bm25": BM25}
