"""Whether a difference is real. Samples from one pull request are never taken as independent."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from curation.core.errors import DataError, some
from curation.core.jsonl import Json
from curation.retrieval.ordering import Floats, Ints
from curation.scoring.run import Run

_RESAMPLES = 2_000
_PERMUTATIONS = 10_000
_DRAWS_PER_BATCH = 2**20
# Standard errors that a difference needs to be found 80% of the time, at the 5% level.
_POWER_FACTOR = 1.96 + 0.84
_DIGITS = 4


@dataclass(frozen=True)
class Clusters:
    """The sum and the number of the values of each pull request."""

    sums: Floats
    sizes: Floats

    @classmethod
    def of(cls, values: Iterable[tuple[str, float]]) -> "Clusters":
        grouped = [its for _, its in sorted(_grouped(values).items())]
        return cls(
            np.array([math.fsum(its) for its in grouped]), np.array([float(len(its)) for its in grouped])
        )

    @property
    def mean(self) -> float:
        return math.fsum(self.sums.tolist()) / math.fsum(self.sizes.tolist())

    def interval(self) -> list[float] | None:
        """The 95% percentile bootstrap interval of the mean. One pull request has none."""
        if len(self.sums) < 2:
            return None
        picks = _draws(_RESAMPLES, len(self.sums), len(self.sums))
        means = np.concatenate([self.sums[its].sum(axis=1) / self.sizes[its].sum(axis=1) for its in picks])
        return [round(float(bound), _DIGITS) for bound in np.quantile(means, [0.025, 0.975])]

    def p_value(self) -> float:
        """Two-sided, that the mean is zero, by flipping the sign of whole pull requests."""
        observed = abs(self.sums.sum()) - 1e-12
        flips = _draws(_PERMUTATIONS, len(self.sums), 2)
        as_large = sum(
            int((np.abs(((its * 2 - 1) * self.sums).sum(axis=1)) >= observed).sum()) for its in flips
        )
        return (as_large + 1) / (_PERMUTATIONS + 1)

    def standard_error(self) -> float:
        count, residuals = len(self.sums), (self.sums - self.mean * self.sizes).tolist()
        return math.sqrt(math.fsum(r * r for r in residuals) * count / (count - 1)) / math.fsum(
            self.sizes.tolist()
        )


def _draws(rows: int, columns: int, below: int) -> Iterable[Ints]:
    """The raw stream of a seeded generator is the one thing that NumPy never changes."""
    generator, step = np.random.PCG64(0), max(_DRAWS_PER_BATCH // columns, 1)
    for start in range(0, rows, step):
        yield (generator.random_raw((min(step, rows - start), columns)) % np.uint64(below)).astype(np.int64)


def _grouped(values: Iterable[tuple[str, float]]) -> dict[str, list[float]]:
    grouped = defaultdict(list)
    for key, value in values:
        grouped[key].append(value)
    return grouped


def _change(*rows: Json) -> str:
    """The original's details do not say which pull request a row is from; its base commit comes closest."""
    return str(
        next(
            (row["change"] for row in rows if "change" in row),
            rows[0].get("base_commit", rows[0]["sample_id"]),
        )
    )


def spread(rows: Sequence[Json], metric: str) -> Json:
    """The interval of a metric's mean, and its mean over repositories."""
    scored = [row for row in rows if metric in row["metrics"]]
    if not scored:
        return {}
    repos = _grouped((row.get("repo", ""), row["metrics"][metric]) for row in scored).values()
    return {
        f"{metric}_interval": Clusters.of(
            (_change(row), row["metrics"][metric]) for row in scored
        ).interval(),
        f"{metric}_by_repo": math.fsum(math.fsum(its) / len(its) for its in repos) / len(repos),
    }


def differences(first: Sequence[Json], second: Sequence[Json], metric: str) -> Clusters:
    others = {row["sample_id"]: row for row in second}
    pairs = ((row, others[row["sample_id"]]) for row in first if row["sample_id"] in others)
    return Clusters.of(
        (_change(a, b), a["metrics"][metric] - b["metrics"][metric])
        for a, b in pairs
        if metric in a["metrics"] and metric in b["metrics"]
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them stays at the level."""
    adjusted, floor = [0.0] * len(p_values), 0.0
    for place, position in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[position] = floor = min(max(floor, p_values[position] * (len(p_values) - place)), 1.0)
    return adjusted


def compare(runs: dict[str, Run], metrics: Sequence[str]) -> list[Json]:
    """Every pair of runs on every metric, corrected for how many comparisons that makes."""
    rows: list[Json] = []
    for (first_name, first), (second_name, second) in combinations(runs.items(), 2):
        _require_comparable(first_name, first, second_name, second)
        for metric in metrics:
            paired = differences(first.details, second.details, metric)
            if not len(paired.sums):
                known = sorted(first.details[0]["metrics"].keys() & second.details[0]["metrics"].keys())
                raise DataError(
                    f"{first_name} and {second_name} do not both have {metric}",
                    fix=f"Both have {some(known, 40)}.",
                )
            counts = {"samples": int(paired.sizes.sum()), "pull_requests": len(paired.sums)}
            test = {"difference": paired.mean, "interval": paired.interval(), "p": paired.p_value()}
            rows.append({"a": first_name, "b": second_name, "metric": metric} | counts | test)
    adjusted = holm([row["p"] for row in rows])
    return [row | {"p_holm": p, "significant": p < 0.05} for row, p in zip(rows, adjusted, strict=True)]


def detectable_difference(runs: Sequence[Sequence[Json]], metric: str = "MRR") -> float | None:
    """What this many samples can tell apart, for systems that differ from one another as these runs do."""
    paired = [differences(first, second, metric) for first, second in combinations(runs, 2)]
    errors = sorted(clusters.standard_error() for clusters in paired if len(clusters.sums) > 1)
    return round(_POWER_FACTOR * errors[len(errors) // 2], _DIGITS) if errors else None


def _require_comparable(first_name: str, first: Run, second_name: str, second: Run) -> None:
    gold = [
        {row["sample_id"]: sorted(row.get("gold_files", ())) for row in run.details}
        for run in (first, second)
    ]
    if unshared := sorted(
        key for key in gold[0].keys() | gold[1].keys() if gold[0].get(key) != gold[1].get(key)
    ):
        cause = f"{first_name} and {second_name} differ in their samples or gold: {some(unshared)}"
        raise DataError(cause, fix="Score both on the same samples.")
    if not first.details:
        raise DataError(f"{first_name} holds no samples")
    if first.profile != second.profile:
        raise DataError(
            f"{first_name} is of the profile {first.profile}, and {second_name} of {second.profile}"
        )
