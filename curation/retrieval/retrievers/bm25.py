"""The published BM25 baseline, over chunks."""

from dataclasses import dataclass

import numpy as np

from curation.retrieval.chunk_index import chunk_matches, chunk_tokens
from curation.retrieval.ordering import rank_by_chunks
from curation.retrieval.protocol import Description, Ranking, Request, Retriever
from curation.retrieval.words import idf

_K1 = 1.5
_B = 0.75


@dataclass(frozen=True)
class BM25(Retriever):
    """A file scores what its best chunk does."""

    mode = "corpus"

    def describe(self) -> Description:
        return {"mode": self.mode, "ranker": self.label}

    def rank(self, request: Request) -> Ranking:
        rows, terms, counts = request.derived(chunk_matches)
        if not counts.nnz:
            return rank_by_chunks(request, np.zeros(len(rows)))
        lengths = request.shard.derived(chunk_tokens).lengths[rows]
        damping = _K1 * (1 - _B + _B * lengths / lengths.mean())
        frequencies = counts.astype(np.float64)
        frequencies.data = frequencies.data * (_K1 + 1) / (frequencies.data + damping[frequencies.indices])
        weights = [
            repeats * idf(holders, len(rows))
            for repeats, holders in zip(terms.values(), np.diff(frequencies.indptr).tolist(), strict=True)
        ]
        return rank_by_chunks(request, frequencies @ np.array(weights))


RETRIEVERS = {"bm25": BM25}
