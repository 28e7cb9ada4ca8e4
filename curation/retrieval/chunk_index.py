"""Token counts of a shard's distinct chunks. A snapshot is a selection of its rows."""

from collections import defaultdict
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from curation.retrieval.ordering import Ints
from curation.retrieval.protocol import Request, Shard
from curation.retrieval.tokens import TokenCounts, token_counts, tokens_in


class DistinctChunk(NamedTuple):
    """A chunk without its line numbers."""

    path: str
    kind: str
    symbol: str
    text: str


class DistinctChunks:
    """Numbers each distinct (path, kind, symbol, text): an edit to a file leaves most of its chunks as they were."""

    def __init__(self, shard: Shard):
        numbers: defaultdict[tuple[str, str, str, str], int] = defaultdict(count().__next__)
        self._rows = {}
        for path, document in shard.entries:
            # A chunk of no kind is a document of a text collection, whose id says nothing of it.
            rows = [
                numbers[path if kind else "", kind, symbol, text]
                for kind, symbol, _, _, text in document.chunks
            ]
            self._rows[path, document] = np.array(rows, np.int32)
        self.chunks = list(map(DistinctChunk._make, numbers))

    def rows(self, request: Request) -> Ints:
        """The row of each chunk of each candidate."""
        files = request.snapshot.files
        by_file = [self._rows[path, files[path]] for path in request.candidates]
        return np.concatenate(by_file) if by_file else np.empty(0, np.int32)


def chunk_tokens(shard: Shard) -> TokenCounts:
    """The tokens of each distinct chunk: of its path, kind and symbol as well as its text."""
    return token_counts(map(" ".join, shard.derived(DistinctChunks).chunks), ascii_only=shard.ascii_only)


class ChunkMatches(NamedTuple):
    """Where a query's tokens occur in the candidates' chunks."""

    # As `DistinctChunks.rows` gives them.
    rows: Ints
    # How often the query has each token that the shard knows.
    terms: dict[str, int]
    # A sparse matrix of counts, row by term.
    counts: Any


def chunk_matches(request: Request) -> ChunkMatches:
    tokens = request.shard.derived(chunk_tokens)
    rows = request.shard.derived(DistinctChunks).rows(request)
    terms = tokens.known(tokens_in(request.query.text, ascii_only=request.shard.ascii_only))
    return ChunkMatches(rows, terms, tokens.select(rows, terms))
