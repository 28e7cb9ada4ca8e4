"""The files of a selective evaluation and of a cross-validation, under the original's keys."""

import math
import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from curation.core.errors import DataError, some
from curation.scoring.records import SampleResult
from curation.scoring.run import Run, means
from curation.scoring.selective.cases import Prediction
from curation.scoring.selective.folds import Fold, assign_folds, cross_validate, most_folds, pooled
from curation.scoring.selective.sweep import Figures, Point, Tally, operating_points

MODE_PREFIX = "selective_"
_ONLY_OF_POSITIVES = ("metrics", "gold_ranks", "hard_negative_files", "hard_negative_ranks")


def ranker_of(run: Run) -> str:
    return "embedding" if run.about.get("mode") == "embedding" else run.label


def selective_row(row: SampleResult, case: Prediction, ranker: str) -> Figures:
    kept = {key: value for key, value in row.items() if case.has_gold or key not in _ONLY_OF_POSITIVES}
    second = row.get("second_score", 0.0)
    return kept | {
        "ranker": ranker,
        "label": case.label,
        "no_gold_reason": case.no_gold_reason,
        "confidence": case.confidence,
        "top_score": case.confidence,
        "second_score": second,
        "score_margin": case.confidence - second,
    }


def selective_summary(run: Run, cases: Sequence[Prediction], points: Sequence[Point]) -> Figures:
    positives = [row for row in run.details if row.get("gold_files")]
    chosen = operating_points(points)
    natural = [case for case in cases if not case.is_made_up]
    return {
        "schema_version": 1,
        "keep_list": None,
        **run.about,
        "mode": MODE_PREFIX + ranker_of(run),
        "ranker": ranker_of(run),
        "evaluated": len(cases),
        "positive_evaluated": len(positives),
        "no_gold_evaluated": len(cases) - len(positives),
        "skipped": dict(run.skipped),
        "threshold_sweep_count": len(points),
        "confidence_summary": {
            label: _spread([case.confidence for case in cases if case.label == label])
            for label in ("positive", "no_gold")
        },
        "positive_retrieval_metrics": means(positives),
        "operating_points": {name: point.in_brief() if point else {} for name, point in chosen.items()}
        | {"no_abstain": points[0].in_full()},
        "out_of_fold": _out_of_fold(most_folds(cases)),
        "out_of_fold_natural_only": _out_of_fold(most_folds(natural)),
    }


def _spread(values: Sequence[float]) -> Figures:
    if not values:
        return {"count": 0}
    quantiles = np.quantile(values, [0, 0.1, 0.5, 0.9, 1]).tolist()
    return {"count": len(values), **dict(zip(("min", "p10", "median", "p90", "max"), quantiles, strict=True))}


def _out_of_fold(folds: Sequence[Fold]) -> Figures | None:
    return {"folds": len(folds), **pooled(folds).figures()} if folds else None


def require_same_samples(methods: Mapping[str, Sequence[Prediction]], paths: Mapping[str, Path]) -> None:
    identities = {
        name: {(case.sample_id, case.repo, case.label) for case in cases} for name, cases in methods.items()
    }
    first, *others = methods
    for name in others:
        if differing := identities[first] ^ identities[name]:
            ids = some(sorted({sample_id for sample_id, _, _ in differing}))
            raise DataError(f"has other samples than {paths[first]}: {ids}", path=paths[name])


def cross_validation(methods: Mapping[str, Sequence[Prediction]], fold_count: int) -> Figures:
    """The folds, and each method's figures on them. All methods must have been run on the same samples."""
    cases = next(iter(methods.values()))
    fold_of = assign_folds(cases, fold_count)
    folds = []
    for index in range(fold_count):
        labels: Counter[str] = Counter(case.label for case in cases if fold_of[case.repo] == index)
        repos = [repo for repo, fold in fold_of.items() if fold == index]
        folds.append({"fold": index, "samples": labels.total(), **labels, "repos": repos})
    return {
        "samples": len(cases),
        "positive_samples": sum(case.has_gold for case in cases),
        "no_gold_samples": sum(not case.has_gold for case in cases),
        "no_gold_reason_counts": Counter(
            case.no_gold_reason or "unknown" for case in cases if not case.has_gold
        ),
        "repos": len(fold_of),
        "repo_folds": fold_of,
        "folds": folds,
        "methods": {name: _method(own_cases, fold_of) for name, own_cases in methods.items()},
    }


def _method(cases: Sequence[Prediction], fold_of: Mapping[str, int]) -> Figures:
    folds = cross_validate(cases, fold_of)
    thresholds = [fold.calibration.threshold for fold in folds]
    # A fold that never abstains has a threshold of minus infinity.
    finite = list(filter(math.isfinite, thresholds))
    predictions = []
    for case in sorted(cases, key=lambda case: case.sample_id):
        threshold = thresholds[fold_of[case.repo]]
        predictions.append(
            {
                "sample_id": case.sample_id,
                "repo": case.repo,
                "label": case.label,
                "fold": fold_of[case.repo],
                "confidence": case.confidence,
                "threshold": threshold,
                "abstained": case.confidence < threshold,
            }
        )
    return {
        "out_of_fold": pooled(folds).figures(),
        "no_abstain": Tally.of((case, False) for case in cases).figures(),
        "threshold_summary": {
            "values": thresholds,
            "min": min(finite, default=None),
            "max": max(finite, default=None),
            "mean": statistics.fmean(finite) if finite else None,
            "std": statistics.pstdev(finite) if finite else None,
        },
        "folds": [_fold(index, fold) for index, fold in enumerate(folds)],
        "predictions": predictions,
    }


def _fold(index: int, fold: Fold) -> Figures:
    threshold = fold.calibration.threshold
    train = fold.calibration.tally
    test = Tally.of(fold.decisions)
    return {
        "fold": index,
        "threshold": threshold,
        "calibration_metrics": {**train.figures(), "threshold": threshold},
        "test_metrics": test.figures(),
        "train_samples": train.total,
        "train_positive": train.positives,
        "train_no_gold": train.no_gold,
        "test_samples": test.total,
        "test_positive": test.positives,
        "test_no_gold": test.no_gold,
    }
