"""What comes of abstaining below a threshold, for every threshold that makes a difference."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from operator import attrgetter

from curation.scoring.metrics import f1
from curation.scoring.selective.cases import Prediction

_JUST_ABOVE = 1e-9
# Figures under their published names.
Figures = dict[str, object]


@dataclass(frozen=True)
class Tally:
    """How the decisions on some samples came out."""

    positive_returned: int = 0
    positive_abstained: int = 0
    no_gold_returned: int = 0
    no_gold_abstained: int = 0
    # Of the returned positives: how many have gold in their top 20, and the sum of their Recall@20.
    hits: int = 0
    recall_sum: float = 0

    @classmethod
    def of(cls, decisions: Iterable[tuple[Prediction, bool]]) -> "Tally":
        """Count decisions, each of which is a case and whether the system abstained."""
        tally = cls()
        for case, has_abstained in decisions:
            tally = tally.changed(case, abstained=has_abstained, by=1)
        return tally

    def changed(self, case: Prediction, *, abstained: bool, by: int) -> "Tally":
        """The tally with one such decision more, or one fewer."""
        if not case.has_gold and abstained:
            return replace(self, no_gold_abstained=self.no_gold_abstained + by)
        if not case.has_gold:
            return replace(self, no_gold_returned=self.no_gold_returned + by)
        if abstained:
            return replace(self, positive_abstained=self.positive_abstained + by)
        return replace(
            self,
            positive_returned=self.positive_returned + by,
            hits=self.hits + by * (case.recall > 0),
            recall_sum=self.recall_sum + by * case.recall,
        )

    @property
    def positives(self) -> int:
        return self.positive_returned + self.positive_abstained

    @property
    def no_gold(self) -> int:
        return self.no_gold_returned + self.no_gold_abstained

    @property
    def total(self) -> int:
        return self.positives + self.no_gold

    @property
    def returned(self) -> int:
        return self.positive_returned + self.no_gold_returned

    @property
    def coverage(self) -> float:
        return _ratio(self.returned, self.total)

    @property
    def risk(self) -> float:
        """The share of its answers that lead to no gold."""
        return _ratio(self.returned - self.hits, self.returned)

    @property
    def pass_rate(self) -> float:
        return _ratio(self.positive_returned, self.positives)

    @property
    def abstain_rate(self) -> float:
        return _ratio(self.no_gold_abstained, self.no_gold)

    @property
    def accuracy(self) -> float:
        return _ratio(self.no_gold_abstained + self.positive_returned, self.total)

    @property
    def balanced_accuracy(self) -> float:
        return (self.pass_rate + self.abstain_rate) / 2 if self.positives and self.no_gold else self.accuracy

    @property
    def success(self) -> float:
        return _ratio(self.no_gold_abstained + self.hits, self.total)

    @property
    def confusion(self) -> dict[str, int]:
        return {
            "positive_returned": self.positive_returned,
            "positive_abstained": self.positive_abstained,
            "no_gold_returned": self.no_gold_returned,
            "no_gold_abstained": self.no_gold_abstained,
        }

    def rates(self) -> Figures:
        return {
            "coverage": self.coverage,
            "risk": self.risk,
            "positive_pass_rate": self.pass_rate,
            "no_gold_abstain_rate": self.abstain_rate,
            "selective_accuracy": self.accuracy,
            "balanced_accuracy": self.balanced_accuracy,
            "selective_success@20": self.success,
            "accepted_positive_hit@20": _ratio(self.hits, self.positive_returned),
            "accepted_positive_recall@20": _ratio(self.recall_sum, self.positive_returned),
        }

    def figures(self) -> Figures:
        totals = {"total": self.total, "positive_total": self.positives, "no_gold_total": self.no_gold}
        return {**self.rates(), **totals, "confusion": self.confusion}


@dataclass(frozen=True)
class Point:
    """A threshold below which a system abstains, and what comes of it."""

    index: int
    threshold: float
    tally: Tally

    def in_brief(self) -> Figures:
        tally = self.tally
        precision = _ratio(tally.no_gold_abstained, tally.total - tally.returned)
        return {
            "threshold": self.threshold,
            "threshold_display": "-inf" if math.isinf(self.threshold) else self.threshold,
            "threshold_index": self.index,
            **tally.rates(),
            "abstain_precision": precision,
            "abstain_f1": f1(precision, tally.abstain_rate),
            "confusion": {name: count for name, count in tally.confusion.items() if count},
        }

    def in_full(self) -> Figures:
        tally = self.tally
        return {
            **tally.figures(),
            **self.in_brief(),
            "accepted": tally.returned,
            "abstained": tally.total - tally.returned,
            "positive_false_abstain_rate": _ratio(tally.positive_abstained, tally.positives),
            "no_gold_false_return_rate": _ratio(tally.no_gold_returned, tally.no_gold),
        }


def sweep(cases: Sequence[Prediction]) -> list[Point]:
    """A point for each threshold, from answering everything to answering nothing."""
    if not cases:
        return []
    by_confidence = attrgetter("confidence")
    groups = [list(group) for _, group in groupby(sorted(cases, key=by_confidence), by_confidence)]
    levels = [group[0].confidence for group in groups]
    thresholds = [(low + high) / 2 for low, high in pairwise(levels)]
    thresholds.append(levels[-1] + _JUST_ABOVE * max(1, abs(levels[-1])))
    tally = Tally.of((case, False) for case in cases)
    # Files hold this as a bare -Infinity. That is not JSON, but it is what readers of the original's expect.
    points = [Point(0, -math.inf, tally)]
    for threshold, group in zip(thresholds, groups, strict=True):
        for case in group:
            tally = tally.changed(case, abstained=False, by=-1).changed(case, abstained=True, by=1)
        points.append(Point(len(points), threshold, tally))
    return points


def best_by(aim: str, points: Iterable[Point]) -> Point:
    """The point whose tally has the most of this property. Of equals, the lowest threshold wins."""
    merit = attrgetter(aim, "balanced_accuracy", "accuracy", "success")
    return max(points, key=lambda point: merit(point.tally))


def operating_points(points: Sequence[Point]) -> dict[str, Point | None]:
    """The best threshold for each of several aims. They are chosen on the samples that they are scored on."""
    cautious = [point for point in points if point.tally.abstain_rate >= 0.8]
    bold = [point for point in points if point.tally.pass_rate >= 0.9]
    return {
        "no_abstain": points[0],
        "best_selective_accuracy": best_by("accuracy", points),
        "best_balanced_accuracy": best_by("balanced_accuracy", points),
        "best_selective_success@20": best_by("success", points),
        "target_no_gold_abstain_80": best_by("pass_rate", cautious) if cautious else None,
        "target_positive_pass_90": best_by("abstain_rate", bold) if bold else None,
    }


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
