"""Token counts of a shard's distinct chunks. A snapshot is a selection of its rows."""

from collections import defaultdict
from itertools import count

import numpy as np

from curation.retrieval.ordering import Ints
from curation.retrieval.protocol import Request, Shard
from curation.retrieval.tokens import TokenCounts


class DistinctChunks:
    """Numbers each distinct (path, kind, symbol, text): an edit to a file leaves most of its chunks as they were."""

    def __init__(self, shard: Shard):
        numbers: defaultdict[tuple[str, str, str, str], int] = defaultdict(count().__next__)
        # A chunk of no kind is a document of a text collection, whose id says nothing of it.
        self._rows = {
            (path, document): np.array(
                [numbers[path if c.kind else "", c.kind, c.symbol, c.text] for c in document.chunks], np.int32
            )
            for path, document in shard.entries
        }
        self.chunks = list(numbers)

    def rows(self, request: Request) -> Ints:
        """The row of each chunk of each candidate."""
        files = request.snapshot.files
        return np.concatenate(
            [np.empty(0, np.int32), *(self._rows[path, files[path]] for path in request.candidates)]
        )


def chunk_tokens(shard: Shard) -> TokenCounts:
    return TokenCounts.of(map(" ".join, shard.index(DistinctChunks).chunks))
