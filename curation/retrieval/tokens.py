"""Token counts of many texts as one sparse matrix."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count
from typing import Any, TypeVar

import numpy as np

from curation.retrieval.ordering import Floats
from curation.retrieval.unicode_words import words_beyond_ascii
from curation.retrieval.words import tokenize

Item = TypeVar("Item")

# A translation table that turns every byte but ASCII letters and digits into a space.
_KEEP_ALPHANUMERIC = bytes(byte if bytes([byte]).isalnum() else ord(" ") for byte in range(256))


def sparse_rows(parts: object, shape: tuple[int, int]) -> Any:
    """A sparse matrix. SciPy loads only here, so that a run that is all cached never waits for it."""
    from scipy import sparse

    return sparse.csr_array(parts, shape=shape)


def count_items(rows: Iterable[Iterable[Item]]) -> tuple[Any, dict[Item, int]]:
    """A sparse matrix of how often each item occurs in each row, and the items' columns, in order of appearance."""
    columns: defaultdict[Item, int] = defaultdict(count().__next__)
    indices: list[int] = []
    ends = [0]
    for row in rows:
        indices += map(columns.__getitem__, row)
        ends.append(len(indices))
    parts = (np.ones(len(indices), np.int32), np.fromiter(indices, np.int32), np.array(ends, np.int32))
    return sparse_rows(parts, shape=(len(ends) - 1, len(columns))), dict(columns)


@dataclass(frozen=True, eq=False)
class TokenCounts:
    """A sparse matrix of counts, with a row for each text and a column for each token."""

    matrix: Any
    # The column of each token.
    vocabulary: dict[str, int]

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


def tokens_in(text: str, *, ascii_only: bool) -> list[str]:
    """Returns the published tokens, and unless it is `ascii_only` the words of other scripts too."""
    return tokenize(text) + ([] if ascii_only else words_beyond_ascii(text))


def token_counts(texts: Iterable[str], *, ascii_only: bool) -> TokenCounts:
    """Stands for `count_items(map(tokens_in, texts))`, but splits each distinct paragraph and word only once."""

    def words_in(text: str) -> Iterable[bytes | str]:
        words = text.encode(errors="replace").translate(_KEEP_ALPHANUMERIC).split()
        return words if ascii_only or text.isascii() else [*words, *words_beyond_ascii(text)]

    paragraphs_in_texts, paragraphs = count_items(text.split("\n\n") for text in texts)
    words_in_paragraphs, words = count_items(map(words_in, paragraphs))
    tokens_in_words, vocabulary = count_items(map(_tokens_of, words))
    return TokenCounts(paragraphs_in_texts @ words_in_paragraphs @ tokens_in_words, vocabulary)


@lru_cache(maxsize=2**17)
def _tokens_of(word: bytes | str) -> list[str]:
    return tokenize(word.decode()) if isinstance(word, bytes) else [word]
