"""Many short lists of numbers, worked on all at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from curation.retrieval.ordering import Ints


@dataclass(frozen=True, eq=False)
class Ragged:
    """The lists, one after another. Unlike the rows of a sparse matrix, they keep their order and their repeats."""

    values: Ints
    sizes: Ints

    @classmethod
    def of(cls, lists: Sequence[Sequence[int]]) -> "Ragged":
        return cls(np.fromiter(chain.from_iterable(lists), np.intp), np.fromiter(map(len, lists), np.intp))

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def owners(self) -> Ints:
        """For each value, the number of its list."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def take(self, numbers: Ints) -> "Ragged":
        """The lists with these numbers."""
        sizes = self.sizes[numbers]
        starts = np.repeat(_starts(self.sizes)[numbers], sizes)
        return Ragged(self.values[starts + _places(sizes)], sizes)

    def keeping(self, is_kept: NDArray[np.bool_]) -> "Ragged":
        """`is_kept` has a flag for each value."""
        return Ragged(self.values[is_kept], np.bincount(self.owners[is_kept], minlength=len(self)))

    def cut_to(self, size: int) -> "Ragged":
        """The first values of each list."""
        return self.keeping(_places(self.sizes) < size)


def _starts(sizes: Ints) -> Ints:
    starts: Ints = np.cumsum(sizes) - sizes
    return starts


def _places(sizes: Ints) -> Ints:
    """For each value of lists of these sizes, its place in its own list."""
    places: Ints = np.arange(sizes.sum()) - np.repeat(_starts(sizes), sizes)
    return places
