"""Token counts of many texts as one sparse matrix."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from typing import Any, Generic, TypeVar

import numpy as np

from curation.retrieval.ordering import Floats, Ints
from curation.retrieval.words import tokenize

Item = TypeVar("Item")

# A translation table that turns every byte but ASCII letters and digits into a space.
_KEEP_ALPHANUMERIC = bytes(byte if bytes([byte]).isalnum() else ord(" ") for byte in range(256))


def sparse_rows(parts: object, shape: tuple[int, int]) -> Any:
    """SciPy loads only here, so that a run that is all cached never waits for it."""
    from scipy import sparse

    return sparse.csr_array(parts, shape=shape)


class _Tally(Generic[Item]):
    """How often each item occurs in each row. Items get their columns as they first come."""

    def __init__(self) -> None:
        self.columns: defaultdict[Item, int] = defaultdict(count().__next__)
        self._indices: Ints = np.empty(0, np.int32)
        self._ends = [0]

    def __len__(self) -> int:
        return len(self._ends) - 1

    def add(self, rows: Iterable[Iterable[Item]]) -> None:
        column_of = self.columns.__getitem__
        # A list grows several times as fast as an array does.
        indices: list[int] = []
        earlier = len(self._indices)
        for row in rows:
            indices += map(column_of, row)
            self._ends.append(earlier + len(indices))
        self._indices = np.append(self._indices, np.fromiter(indices, np.int32, len(indices)))

    def matrix(self) -> Any:
        ones = np.ones(len(self._indices), np.int32)
        parts = (ones, self._indices.copy(), np.array(self._ends, np.int32))
        return sparse_rows(parts, shape=(len(self), len(self.columns)))


def count_items(rows: Iterable[Iterable[Item]]) -> tuple[Any, dict[Item, int]]:
    """A sparse matrix of how often each item occurs in each row, and each item's column."""
    tally: _Tally[Item] = _Tally()
    tally.add(rows)
    return tally.matrix(), dict(tally.columns)


@dataclass(frozen=True, eq=False)
class TokenCounts:
    """One row per text, one column per token."""

    matrix: Any
    # The column of each token. It may have tokens that none of these texts has.
    vocabulary: dict[str, int]

    @classmethod
    def of(cls, texts: Iterable[str], split: Callable[[str], list[str]] = tokenize) -> "TokenCounts":
        return TokenCounter(split).counts(texts)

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
        """Counts of the tokens that have a column. Sorted, so that sums never depend on what else is indexed."""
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


class TokenCounter:
    """Over all its calls, it cuts each distinct paragraph into words once, and splits each distinct word once."""

    def __init__(self, split: Callable[[str], list[str]] = tokenize):
        self._split = split
        self._paragraphs_in_texts: _Tally[str] = _Tally()
        self._words_in_paragraphs: _Tally[bytes] = _Tally()
        self._tokens_in_words: _Tally[str] = _Tally()

    def counts(self, texts: Iterable[str]) -> TokenCounts:
        in_texts = self._paragraphs_in_texts
        in_paragraphs = self._words_in_paragraphs
        in_words = self._tokens_in_words
        first_row = len(in_texts)
        in_texts.add(text.split("\n\n") for text in texts)
        new_paragraphs = islice(in_texts.columns, len(in_paragraphs), None)
        in_paragraphs.add(map(_words, new_paragraphs))
        new_words = islice(in_paragraphs.columns, len(in_words), None)
        in_words.add(self._split(word.decode()) for word in new_words)
        matrix = in_texts.matrix()[first_row:] @ in_paragraphs.matrix() @ in_words.matrix()
        return TokenCounts(matrix, dict(in_words.columns))


def _words(paragraph: str) -> list[bytes]:
    return paragraph.encode(errors="replace").translate(_KEEP_ALPHANUMERIC).split()
