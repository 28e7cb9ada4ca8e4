"""Many systems on the same samples: an interval for each, and the groups that cannot be told apart.

One set of draws serves every system and every pair, so twelve systems cost little more than two.
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from curation.scoring.records import SampleResult
from curation.scoring.statistics import (
    PERMUTATIONS,
    RESAMPLES,
    SIGNIFICANCE_LEVEL,
    draws,
    holm,
    pull_request_of,
)

# Scores are summed as whole numbers, which any machine adds up alike in any order.
_SCALE = 1_000_000


@dataclass(frozen=True)
class Estimate:
    mean: float
    # The 95% interval. One pull request gives none.
    interval: tuple[float, float] | None


class Panel:
    """Every system must have the metric on the same samples, and there must be one."""

    def __init__(self, rows_by_system: Mapping[str, Sequence[SampleResult]], metric: str = "MRR"):
        self._systems = list(rows_by_system)
        first = rows_by_system[self._systems[0]]
        pull_requests = sorted({pull_request_of(row) for row in first})
        numbers = {name: number for number, name in enumerate(pull_requests)}
        cluster_of = {row["sample_id"]: numbers[pull_request_of(row)] for row in first}
        self.pull_requests = len(pull_requests)
        self._sizes = np.bincount(list(cluster_of.values())).astype(np.float64)
        # A row for each pull request, and a column for each system.
        self._sums = np.zeros((self.pull_requests, len(self._systems)))
        for column, rows in enumerate(rows_by_system.values()):
            for row in rows:
                self._sums[cluster_of[row["sample_id"]], column] += round(row["metrics"][metric] * _SCALE)

    def estimates(self) -> dict[str, Estimate]:
        """Intervals resample whole pull requests."""
        means = self._sums.sum(axis=0) / self._sizes.sum() / _SCALE
        intervals: list[tuple[float, float] | None] = [None] * len(self._systems)
        if self.pull_requests > 1:
            lows, highs = np.quantile(self._resampled_means(), [0.025, 0.975], axis=0).tolist()
            intervals = list(zip(lows, highs, strict=True))
        return {
            system: Estimate(float(mean), interval)
            for system, mean, interval in zip(self._systems, means, intervals, strict=True)
        }

    def groups(self, among: Container[str] | None = None) -> list[list[str]]:
        """The best system with all that it does not significantly beat, then the same for the rest, and so on."""
        totals = self._sums.sum(axis=0)
        flipped = self._flipped_totals
        remaining = [
            column for column, system in enumerate(self._systems) if among is None or system in among
        ]
        remaining.sort(key=lambda column: -totals[column])
        groups = []
        while remaining:
            leader, *others = remaining
            p_values = []
            for other in others:
                by_chance = np.abs(flipped[:, leader] - flipped[:, other]) >= totals[leader] - totals[other]
                p_values.append((int(by_chance.sum()) + 1) / (PERMUTATIONS + 1))
            beaten = [
                other for other, p in zip(others, holm(p_values), strict=True) if p < SIGNIFICANCE_LEVEL
            ]
            groups.append([self._systems[column] for column in remaining if column not in beaten])
            remaining = beaten
        return groups

    def _resampled_means(self) -> NDArray[np.float64]:
        count = self.pull_requests
        means = []
        for picks in draws(rows=RESAMPLES, columns=count, below=count):
            places = picks + count * np.arange(len(picks))[:, None]
            times_picked = (
                np.bincount(places.ravel(), minlength=picks.size).reshape(picks.shape).astype(np.float64)
            )
            means.append(times_picked @ self._sums / (times_picked @ self._sizes)[:, None] / _SCALE)
        return np.concatenate(means)

    @cached_property
    def _flipped_totals(self) -> NDArray[np.float64]:
        """Each system's total, with the signs of whole pull requests flipped at random."""
        batches = draws(rows=PERMUTATIONS, columns=self.pull_requests, below=2)
        return np.concatenate([(bits * 2.0 - 1) @ self._sums for bits in batches])
