"""Thresholds that are chosen on some repositories, and scored on the others."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from curation.core.errors import DataError
from curation.scoring.selective.cases import Prediction
from curation.scoring.selective.sweep import Point, Tally, best_by, sweep

USUAL_FOLDS = 5


class _SampleCounts(NamedTuple):
    """What a repository or a fold holds."""

    positives: float = 0
    no_gold: float = 0
    samples: float = 0
    repos: float = 0

    def plus(self, other: "_SampleCounts") -> "_SampleCounts":
        return _SampleCounts(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))


# How much it matters that a fold has its share of each.
_WEIGHTS = _SampleCounts(positives=1, no_gold=1, samples=0.25, repos=0.01)


@dataclass(frozen=True)
class Fold:
    # The best threshold on the other folds, with what it came to there.
    calibration: Point
    cases: list[Prediction]

    @property
    def decisions(self) -> list[tuple[Prediction, bool]]:
        """Each case with whether the system abstains."""
        return [(case, case.confidence < self.calibration.threshold) for case in self.cases]


def assign_folds(cases: Sequence[Prediction], count: int) -> dict[str, int]:
    """Each repository's fold. Raises where a fold would lack samples with gold, or samples without."""
    positives = Counter(case.repo for case in cases if case.has_gold)
    sizes = {
        repo: _SampleCounts(positives[repo], samples - positives[repo], samples, 1)
        for repo, samples in Counter(case.repo for case in cases).items()
    }
    target = _SampleCounts(*(sum(column) / count for column in zip(*sizes.values(), strict=True)))

    def precedence(repo: str) -> tuple[float, float, str]:
        size = sizes[repo]
        share = max(size.positives / max(target.positives, 1), size.no_gold / max(target.no_gold, 1))
        return -share, -size.samples, repo

    folds = [_SampleCounts()] * count
    fold_of = {}
    for repo in sorted(sizes, key=precedence):
        options = []
        for index, fold in enumerate(folds):
            trial = [*folds[:index], fold.plus(sizes[repo]), *folds[index + 1 :]]
            options.append((sum(_miss(each, target) for each in trial), fold.samples, index))
        _, _, chosen = min(options)
        folds[chosen] = folds[chosen].plus(sizes[repo])
        fold_of[repo] = chosen
    for index, fold in enumerate(folds):
        if not fold.positives or not fold.no_gold:
            kind = "without gold" if fold.positives else "with gold"
            cause = f"of {count} folds of whole repositories, fold {index} has no sample {kind}"
            raise DataError(cause, fix="Use fewer --folds, or samples of both kinds from more repositories.")
    return dict(sorted(fold_of.items()))


def _miss(fold: _SampleCounts, target: _SampleCounts) -> float:
    columns = zip(fold, target, _WEIGHTS, strict=True)
    return sum(weight * ((has - wanted) / max(wanted, 1)) ** 2 for has, wanted, weight in columns)


def cross_validate(cases: Sequence[Prediction], fold_of: Mapping[str, int]) -> list[Fold]:
    folds = []
    for index in sorted(set(fold_of.values())):
        others = [case for case in cases if fold_of[case.repo] != index]
        own = [case for case in cases if fold_of[case.repo] == index]
        folds.append(Fold(best_by("balanced_accuracy", sweep(others)), own))
    return folds


def pooled(folds: Sequence[Fold]) -> Tally:
    return Tally.of(decision for fold in folds for decision in fold.decisions)


def most_folds(cases: Sequence[Prediction]) -> list[Fold]:
    """Five folds, or as many as the repositories allow. Empty where they allow fewer than two."""
    for count in range(USUAL_FOLDS, 1, -1):
        try:
            return cross_validate(cases, assign_folds(cases, count))
        except DataError:
            continue
    return []
