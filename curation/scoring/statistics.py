"""Whether a difference is real. Samples from one pull request are never taken as independent."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from curation.core.errors import DataError, some
from curation.scoring.records import SampleResult
from curation.scoring.run import MISSING, Run

RESAMPLES = 2_000
PERMUTATIONS = 10_000
_DRAWS_PER_BATCH = 2**20
SIGNIFICANCE_LEVEL = 0.05
# Standard errors that a difference needs to be found 80% of the time, at the 5% level.
_POWER_FACTOR = 1.96 + 0.84
# Sums that differ by less than this differ only by rounding.
_ROUNDING_ERROR = 1e-12
_DIGITS = 4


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
    significant: bool


class MrrSpread(TypedDict, total=False):
    """How far a mean MRR can be trusted. Empty where no sample has an MRR."""

    # The 95% interval.
    MRR_interval: list[float] | None
    # The mean of the repositories' means.
    MRR_by_repo: float


@dataclass(frozen=True)
class Clusters:
    """The sum and the number of the values of each pull request."""

    sums: NDArray[np.float64]
    sizes: NDArray[np.float64]

    @classmethod
    def of(cls, values: Iterable[tuple[str, float]]) -> "Clusters":
        """From pairs of a pull request and a value."""
        groups = [group for _, group in sorted(_grouped(values).items())]
        return cls(
            sums=np.array([math.fsum(group) for group in groups]),
            sizes=np.array([float(len(group)) for group in groups]),
        )

    def __len__(self) -> int:
        return len(self.sums)

    @property
    def mean(self) -> float:
        return math.fsum(self.sums.tolist()) / math.fsum(self.sizes.tolist())

    def interval(self) -> list[float] | None:
        """The 95% percentile bootstrap interval of the mean. One pull request has none."""
        if len(self) < 2:
            return None
        means = []
        for picks in draws(rows=RESAMPLES, columns=len(self), below=len(self)):
            means.append(self.sums[picks].sum(axis=1) / self.sizes[picks].sum(axis=1))
        bounds = np.quantile(np.concatenate(means), [0.025, 0.975])
        return [round(float(bound), _DIGITS) for bound in bounds]

    def p_value(self) -> float:
        """Two-sided, that the mean is zero, by flipping the sign of whole pull requests."""
        observed = abs(self.sums.sum()) - _ROUNDING_ERROR
        as_large = 0
        for bits in draws(rows=PERMUTATIONS, columns=len(self), below=2):
            signs = bits * 2 - 1
            totals = np.abs((signs * self.sums).sum(axis=1))
            as_large += int((totals >= observed).sum())
        return (as_large + 1) / (PERMUTATIONS + 1)

    def standard_error(self) -> float:
        """The cluster-robust standard error of the mean."""
        count = len(self)
        residuals = (self.sums - self.mean * self.sizes).tolist()
        squares = math.fsum(residual * residual for residual in residuals)
        return math.sqrt(squares * count / (count - 1)) / math.fsum(self.sizes.tolist())


def compare(runs: dict[str, Run], metrics: Sequence[str]) -> list[Comparison]:
    """Every pair of the named runs on every metric, corrected for how many comparisons that makes."""
    tests = []
    for (first_name, first), (second_name, second) in combinations(runs.items(), 2):
        _require_comparable(first_name, first, second_name, second)
        for metric in metrics:
            paired = differences(first.details, second.details, metric)
            if len(paired) == 0:
                shared = sorted(first.details[0]["metrics"].keys() & second.details[0]["metrics"].keys())
                cause = f"{first_name} and {second_name} do not both have {metric}"
                raise DataError(cause, fix=f"Both have {some(shared, 40)}.")
            tests.append((first_name, second_name, metric, paired))
    p_values = [paired.p_value() for *_, paired in tests]
    rows = []
    for test, p, p_holm in zip(tests, p_values, holm(p_values), strict=True):
        first_name, second_name, metric, paired = test
        rows.append(
            Comparison(
                a=first_name,
                b=second_name,
                metric=metric,
                samples=int(paired.sizes.sum()),
                pull_requests=len(paired),
                difference=paired.mean,
                interval=paired.interval(),
                p=p,
                p_holm=p_holm,
                significant=p_holm < SIGNIFICANCE_LEVEL,
            )
        )
    return rows


def mrr_spread(rows: Sequence[SampleResult]) -> MrrSpread:
    scored = [row for row in rows if "MRR" in row["metrics"]]
    if not scored:
        return MrrSpread()
    by_pull_request = Clusters.of((pull_request_of(row), row["metrics"]["MRR"]) for row in scored)
    by_repo = _grouped((row.get("repo", ""), row["metrics"]["MRR"]) for row in scored)
    repo_means = [math.fsum(values) / len(values) for values in by_repo.values()]
    return MrrSpread(
        MRR_interval=by_pull_request.interval(), MRR_by_repo=math.fsum(repo_means) / len(repo_means)
    )


def differences(first: Sequence[SampleResult], second: Sequence[SampleResult], metric: str) -> Clusters:
    """First minus second, on each sample that both runs cover, and that has the metric in both."""
    second_by_id = {row["sample_id"]: row for row in second}
    values = []
    for row in first:
        other = second_by_id.get(row["sample_id"])
        if other is None or MISSING in (row.get("status"), other.get("status")):
            continue
        if metric in row["metrics"] and metric in other["metrics"]:
            values.append((pull_request_of(row, other), row["metrics"][metric] - other["metrics"][metric]))
    return Clusters.of(values)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them stays at the level."""
    adjusted = [0.0] * len(p_values)
    largest_so_far = 0.0
    smallest_first = sorted(range(len(p_values)), key=lambda position: p_values[position])
    for rank, position in enumerate(smallest_first):
        largest_so_far = max(largest_so_far, p_values[position] * (len(p_values) - rank))
        adjusted[position] = min(largest_so_far, 1.0)
    return adjusted


def detectable_difference(runs: Sequence[Sequence[SampleResult]], metric: str = "MRR") -> float | None:
    """What this many samples can tell apart, for systems that differ from one another as these runs do."""
    paired = [differences(first, second, metric) for first, second in combinations(runs, 2)]
    errors = sorted(clusters.standard_error() for clusters in paired if len(clusters) > 1)
    if not errors:
        return None
    median_error = errors[len(errors) // 2]
    return round(_POWER_FACTOR * median_error, _DIGITS)


def draws(*, rows: int, columns: int, below: int) -> Iterator[NDArray[np.int64]]:
    """Random integers, a batch of rows at a time. NumPy never changes the raw stream of a seeded generator."""
    generator = np.random.PCG64(0)
    rows_per_batch = max(_DRAWS_PER_BATCH // columns, 1)
    for start in range(0, rows, rows_per_batch):
        shape = (min(rows_per_batch, rows - start), columns)
        yield (generator.random_raw(shape) % np.uint64(below)).astype(np.int64)


def _grouped(values: Iterable[tuple[str, float]]) -> dict[str, list[float]]:
    grouped = defaultdict(list)
    for key, value in values:
        grouped[key].append(value)
    return grouped


def pull_request_of(*rows: SampleResult) -> str:
    """The pull request of one sample's rows. The original's details name none; the base commit comes closest."""
    for row in rows:
        if "change" in row:
            return row["change"]
    return rows[0].get("base_commit", rows[0]["sample_id"])


def _gold_by_id(run: Run) -> dict[str, list[str]]:
    return {row["sample_id"]: sorted(row.get("gold_files", ())) for row in run.details}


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
    if not first.details:
        raise DataError(f"{first_name} holds no samples")
    if first.profile != second.profile:
        raise DataError(
            f"{first_name} is of the profile {first.profile}, and {second_name} of {second.profile}"
        )
