"""Intervals and tests of significance. Samples from one pull request are never taken as independent."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from curation.core.errors import DataError, some
from curation.scoring.records import SampleResult
from curation.scoring.run import ENOUGH_PULL_REQUESTS, Run, pull_request_of, scored_files

SIGNIFICANCE_LEVEL = 0.05
_RESAMPLES = 2_000
_PERMUTATIONS = 10_000
_DRAWS_PER_BATCH = 2**20
# Standard errors that a difference needs to be found 80% of the time, at the 5% level.
_POWER_FACTOR = 1.96 + 0.84
# Scores are summed as whole numbers, which any machine adds up alike in any order.
_SCALE = 10**9
_DIGITS = 4
_ROUNDING_ERROR = 1e-12
# How the names of the metrics that count a harm begin.
_LESS_IS_BETTER = ("irrelevant_files", "hard_negative_", "context_pollution", "redundancy")


class Comparison(TypedDict):
    """Two runs on one metric: a row of `compare`."""

    # The two runs' names.
    a: str
    b: str
    metric: str
    # The samples that have the metric in both runs, and the pull requests that they come from.
    samples: int
    pull_requests: int
    # The mean of a minus b, and its 95% interval. One pull request gives no interval.
    difference: float
    interval: list[float] | None
    p: float
    # The p-value with Holm's correction for all the rows of the comparison.
    p_holm: float
    # There are too few pull requests to tell, and so nothing is significant.
    too_few: bool
    significant: bool


@dataclass(frozen=True)
class Estimate:
    mean: float
    # The 95% percentile bootstrap interval. One pull request gives none.
    interval: list[float] | None


class PairedScores:
    """Several systems' scores on the samples that all of them have. One set of draws serves every system and pair."""

    def __init__(self, rows_by_system: Mapping[str, Sequence[SampleResult]], metric: str = "MRR"):
        rows = {
            system: {row["sample_id"]: row for row in own if metric in row["metrics"]}
            for system, own in rows_by_system.items()
        }
        shared = sorted(set.intersection(*map(set, rows.values())))
        self._scores = {
            system: [own[id_]["metrics"][metric] for id_ in shared] for system, own in rows.items()
        }
        changes = [pull_request_of(*(own[id_] for own in rows.values())) for id_ in shared]
        _, cluster_of, self._sizes = np.unique(changes, return_inverse=True, return_counts=True)
        self.samples = len(shared)
        self.pull_requests = len(self._sizes)
        self.is_too_few = self.pull_requests < ENOUGH_PULL_REQUESTS
        # A row for each pull request, and a column for each system.
        self._sums = np.zeros((self.pull_requests, len(rows)))
        np.add.at(self._sums, cluster_of, np.round(np.array(list(self._scores.values())).T * _SCALE))

    def mean(self, system: str) -> float:
        return math.fsum(self._scores[system]) / self.samples

    def estimate(self, system: str, minus: str | None = None) -> Estimate:
        """Returns a system's mean, or its lead over another. The interval resamples whole pull requests."""
        mean = self.mean(system) - (self.mean(minus) if minus else 0)
        if self.pull_requests < 2:
            return Estimate(mean, None)
        bounds = np.quantile(self._resampled_means @ self._contrast(system, minus), [0.025, 0.975])
        return Estimate(mean, [round(bound, _DIGITS) + 0.0 for bound in bounds.tolist()])

    def p_value(self, first: str, second: str) -> float:
        """Tests, two-sided, that two systems are alike, by flipping the signs of whole pull requests."""
        contrast = self._contrast(first, second)
        # Each score was rounded, so totals that are equal may differ by this much.
        observed = abs(self._sums.sum(axis=0) @ contrast) - 2 * self.samples
        return (int((np.abs(self._flipped_totals @ contrast) >= observed).sum()) + 1) / (_PERMUTATIONS + 1)

    def standard_error(self, first: str, second: str) -> float:
        """Returns the cluster-robust standard error of the difference."""
        sums = self._sums @ self._contrast(first, second) / _SCALE
        residuals = sums - (self.mean(first) - self.mean(second)) * self._sizes
        squares = math.fsum((residuals**2).tolist())
        return math.sqrt(squares * self.pull_requests / (self.pull_requests - 1)) / self.samples

    def groups(self) -> list[list[str]]:
        """Returns the best system with all that it does not significantly beat, then the same for the rest."""
        remaining = sorted(self._scores, key=lambda system: -self.mean(system))
        groups = []
        while remaining:
            leader, *others = remaining
            p_values = holm([self.p_value(leader, other) for other in others])
            beaten = [other for other, p in zip(others, p_values, strict=True) if self.is_significant(p)]
            groups.append([system for system in remaining if system not in beaten])
            remaining = beaten
        return groups

    def is_significant(self, p_value: float) -> bool:
        return p_value < SIGNIFICANCE_LEVEL and not self.is_too_few

    def _contrast(self, plus: str, minus: str | None) -> NDArray[np.float64]:
        return np.array([(system == plus) - (system == minus) for system in self._scores], np.float64)

    @cached_property
    def _resampled_means(self) -> NDArray[np.float64]:
        picked = _times_picked(self.pull_requests)
        return np.asarray(picked @ self._sums / (picked @ self._sizes)[:, None] / _SCALE, np.float64)

    @cached_property
    def _flipped_totals(self) -> NDArray[np.float64]:
        batches = _draws(rows=_PERMUTATIONS, columns=self.pull_requests, below=2)
        return np.concatenate([(bits * 2.0 - 1) @ self._sums for bits in batches])


def compare(runs: dict[str, Run], metrics: Sequence[str]) -> list[Comparison]:
    """Compares every pair of the named runs on every metric, corrected for how many comparisons that makes."""
    tests = []
    for a, b in combinations(runs, 2):
        _require_comparable(a, runs[a], b, runs[b])
        for metric in metrics:
            scores = PairedScores({a: runs[a].details, b: runs[b].details}, metric)
            if not scores.samples:
                shared = sorted(runs[a].details[0]["metrics"].keys() & runs[b].details[0]["metrics"].keys())
                raise DataError(
                    f"{a} and {b} do not both have {metric}", fix=f"Both have {some(shared, 40)}."
                )
            tests.append((a, b, metric, scores))
    p_values = [scores.p_value(a, b) for a, b, _, scores in tests]
    return [
        Comparison(
            a=a,
            b=b,
            metric=metric,
            samples=scores.samples,
            pull_requests=scores.pull_requests,
            difference=scores.mean(a) - scores.mean(b),
            interval=scores.estimate(a, minus=b).interval,
            p=p,
            p_holm=p_holm,
            too_few=scores.is_too_few,
            significant=scores.is_significant(p_holm),
        )
        for (a, b, metric, scores), p, p_holm in zip(tests, p_values, holm(p_values), strict=True)
    ]


def require_no_worse(rows: Sequence[Comparison]) -> None:
    """Raises where the first run is really worse. With too few samples to tell, any loss counts."""
    for row in rows:
        gain = -row["difference"] if row["metric"].startswith(_LESS_IS_BETTER) else row["difference"]
        if gain < -_ROUNDING_ERROR and (row["significant"] or row["too_few"]):
            cause = f"{row['a']} is worse than {row['b']} in {row['metric']}, by {-gain:.3f}"
            fix = (
                "With so few samples that could be chance, but nothing shows that it is."
                if row["too_few"]
                else ""
            )
            raise DataError(cause, fix=fix)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusts p-values so that the chance of any false finding among them stays at the level."""
    adjusted = [0.0] * len(p_values)
    largest_so_far = 0.0
    smallest_first = sorted(range(len(p_values)), key=lambda position: p_values[position])
    for rank, position in enumerate(smallest_first):
        largest_so_far = max(largest_so_far, p_values[position] * (len(p_values) - rank))
        adjusted[position] = min(largest_so_far, 1.0)
    return adjusted


def detectable_difference(runs: Sequence[Sequence[SampleResult]]) -> float | None:
    """Returns the gap in MRR that this many samples can show, for systems that differ as these runs do."""
    pairs = [PairedScores({"a": first, "b": second}) for first, second in combinations(runs, 2)]
    errors = sorted(pair.standard_error("a", "b") for pair in pairs if pair.pull_requests > 1)
    return round(_POWER_FACTOR * errors[len(errors) // 2], _DIGITS) if errors else None


@lru_cache(maxsize=8)
def _times_picked(clusters: int) -> NDArray[np.uint8]:
    """Returns how often each resample draws each cluster. Every system of a board shares this."""
    counts = []
    for picks in _draws(rows=_RESAMPLES, columns=clusters, below=clusters):
        cells = picks + clusters * np.arange(len(picks))[:, None]
        counts.append(np.bincount(cells.ravel(), minlength=picks.size).astype(np.uint8).reshape(picks.shape))
    return np.concatenate(counts)


def _draws(*, rows: int, columns: int, below: int) -> Iterator[NDArray[np.int64]]:
    """Yields random integers, a batch of rows at a time. NumPy never changes the raw stream of a seeded generator."""
    generator = np.random.PCG64(0)
    rows_per_batch = max(_DRAWS_PER_BATCH // columns, 1)
    for start in range(0, rows, rows_per_batch):
        shape = (min(rows_per_batch, rows - start), columns)
        yield (generator.random_raw(shape) % np.uint64(below)).astype(np.int64)


def _gold_by_id(run: Run) -> dict[str, list[str]]:
    return {row["sample_id"]: sorted(row.get("gold_files", ())) for row in run.details}


def _counted_by_one(one: Run, other: Run) -> list[str]:
    """Returns the samples in which one run's ranks count a file that the other's pass over."""
    passed_over = {row["sample_id"]: set(row.get("passed_over", ())) for row in other.details}
    return [
        row["sample_id"]
        for row in one.details
        if passed_over[row["sample_id"]].intersection(scored_files(row))
    ]


def _require_comparable(first_name: str, first: Run, second_name: str, second: Run) -> None:
    if first.protocol != second.protocol:
        cause = (
            f"{first_name} is scored by the protocol {first.protocol}, and {second_name} by {second.protocol}"
        )
        raise DataError(cause, fix="Score both with the same --protocol.")
    first_gold = _gold_by_id(first)
    second_gold = _gold_by_id(second)
    all_ids = sorted(first_gold.keys() | second_gold.keys())
    differing = [id_ for id_ in all_ids if first_gold.get(id_) != second_gold.get(id_)]
    if differing:
        cause = f"{first_name} and {second_name} differ in their samples or gold: {some(differing)}"
        raise DataError(cause, fix="Score both on the same samples.")
    if differing := sorted({*_counted_by_one(first, second), *_counted_by_one(second, first)}):
        cause = f"{first_name} and {second_name} were scored with other supporting files: {some(differing)}"
        raise DataError(cause, fix="Give the older one's details to `arb score`, with the newer version.")
    if not first.details:
        raise DataError(f"{first_name} holds no samples")
    if first.profile != second.profile:
        raise DataError(
            f"{first_name} is of the profile {first.profile}, and {second_name} of {second.profile}"
        )
