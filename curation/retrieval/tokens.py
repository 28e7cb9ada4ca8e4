"""Token counts of many texts as one sparse matrix."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, TypeVar

import numpy as np

from curation.retrieval.ordering import Floats
from curation.retrieval.words import tokenize

Item = TypeVar("Item")

# A translation table that turns every byte but ASCII letters and digits into a space.
_KEEP_ALPHANUMERIC = bytes(byte if bytes([byte]).isalnum() else ord(" ") for byte in range(256))


def sparse_rows(parts: object, shape: tuple[int, int]) -> Any:
    """SciPy loads only here, so that a run that is all cached never waits for it."""
    from scipy import sparse

    return sparse.csr_array(parts, shape=shape)


def count_items(rows: Iterable[Iterable[Item]]) -> tuple[Any, dict[Item, int]]:
    """A sparse matrix of how often each item occurs in each row, and each item's column."""
    columns: defaultdict[Item, int] = defaultdict(count().__next__)
    indices = array("i")
    ends = [0]
    for row in rows:
        indices.extend(map(columns.__getitem__, row))
        ends.append(len(indices))
    ones = np.ones(len(indices), np.int32)
    parts = (ones, np.frombuffer(indices, np.int32), np.array(ends, np.int32))
    return sparse_rows(parts, shape=(len(ends) - 1, len(columns))), dict(columns)


@dataclass(frozen=True, eq=False)
class TokenCounts:
    """One row per text, one column per token."""

    matrix: Any
    # The column of each token.
    vocabulary: dict[str, int]

    @classmethod
    def of(cls, texts: Iterable[str], split: Callable[[str], list[str]] = tokenize) -> "TokenCounts":
        """Only each distinct paragraph is cut into words, and only each distinct word goes through `split`."""
        in_texts, paragraphs = count_items(text.split("\n\n") for text in texts)
        in_paragraphs, words = count_items(
            paragraph.encode(errors="replace").translate(_KEEP_ALPHANUMERIC).split()
            for paragraph in paragraphs
        )
        in_words, vocabulary = count_items(split(word.decode()) for word in words)
        return cls(in_texts @ (in_paragraphs @ in_words), vocabulary)

    @cached_property
    def lengths(self) -> Floats:
        """How many tokens each text has."""
        return np.asarray(self.matrix.sum(axis=1), np.float64)

    @cached_property
    def distinct(self) -> Floats:
        """How many different tokens each text has."""
        return np.diff(self.matrix.indptr).astype(np.float64)

    @cached_property
    def _by_token(self) -> Any:
        return self.matrix.tocsc()

    @cached_property
    def _held_by_token(self) -> Any:
        return self._by_token.sign()

    def known(self, tokens: Iterable[str]) -> dict[str, int]:
        """Counts of the tokens that any text has. Sorted, so that sums never depend on what else is indexed."""
        return dict(sorted(Counter(token for token in tokens if token in self.vocabulary).items()))

    def select(self, rows: Any, tokens: Iterable[str]) -> Any:
        """The counts of known tokens in the given rows, column by column."""
        columns = [self.vocabulary[token] for token in tokens]
        return self._by_token[:, columns].tocsr()[rows].tocsc()

    def weigh(self, weights: Mapping[str, float]) -> Floats:
        """For each text, the sum of the weights of the tokens that it has."""
        known = self.known(weights)
        columns = [self.vocabulary[token] for token in known]
        sums: Floats = self._held_by_token[:, columns] @ np.array([weights[token] for token in known])
        return sums
