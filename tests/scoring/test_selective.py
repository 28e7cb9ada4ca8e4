import json
import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.scoring.selective.cases import Prediction
from curation.scoring.selective.folds import assign_folds, cross_validate, pooled
from curation.scoring.selective.sweep import Tally, operating_points, sweep
from tests.support.samples import no_gold_row, read_rows, write_rows

CASES = [
    Prediction("a", "r/1", has_gold=True, confidence=9, recall=1),
    Prediction("b", "r/1", has_gold=False, confidence=1),
    Prediction("c", "r/2", has_gold=True, confidence=4, recall=0),
    Prediction("d", "r/2", has_gold=False, confidence=3),
]
any_cases = st.lists(
    st.builds(
        Prediction,
        st.just("s"),
        st.just("r"),
        st.booleans(),
        st.integers(-3, 3),
        st.sampled_from([0, 0.5, 1]),
    ),
    min_size=1,
)


def test_a_sweep_tries_each_threshold_that_matters():
    points = sweep(CASES)
    assert [point.threshold for point in points] == [
        -math.inf,
        2,
        3.5,
        6.5,
        pytest.approx(9 + 9e-9, abs=1e-12),
    ]
    best = operating_points(points)["best_balanced_accuracy"]
    assert (best.threshold, best.tally.coverage, best.tally.risk, best.tally.success) == (3.5, 0.5, 0.5, 0.75)


@given(any_cases)
def test_each_point_is_what_its_threshold_gives(cases):
    for point in sweep(cases):
        assert point.tally == Tally.of((case, case.confidence < point.threshold) for case in cases)


def test_a_threshold_is_scored_on_repositories_that_it_was_not_chosen_on():
    folds = cross_validate(CASES, assign_folds(CASES, 2))
    assert [fold.calibration.threshold for fold in folds] == [3.5, 5]
    assert pooled(folds).accuracy == 0.75


@pytest.fixture
def mixed(rows, repo, tmp_path):
    """Both kinds of sample in each of two repositories."""
    (tmp_path / "repos/acme__twin.git").symlink_to(repo.path / ".git")
    samples = [*rows[:2], *(each | {"repo": "acme/twin"} for each in rows[2:])]
    samples += [no_gold_row(f"none-{name}", repo.head, repo=f"acme/{name}") for name in ("shop", "twin")]
    samples.append(no_gold_row("made-up", repo.head, "Rotate the camera", "counterfactual_wrong_repo"))
    return write_rows(Path("benchmark/v1/samples.jsonl"), samples)


def test_any_retriever_is_swept_and_compared_out_of_fold(arb, mixed):
    for name in ("bm25", "hybrid"):
        summary = arb("eval-selective", name, mixed, "--out", f"{name}_summary.json", "--json", "-j", 1).json
        assert (summary["out_of_fold"]["total"], summary["out_of_fold_natural_only"]["total"]) == (7, 6)
    assert "Risk against coverage" in Path("bm25_report.md").read_text()
    assert '"threshold": -Infinity' in Path("bm25_threshold_sweep.jsonl").read_text()

    compare = ("report-selective-cv", "--bm25-details", "bm25_details.jsonl", "--out", "cv.md")
    arb(*compare, "--details", "hybrid=hybrid_details.jsonl", "--folds", 2)
    content = json.loads(Path("cv.json").read_text())
    assert (set(content["methods"]), content["natural_only"]["samples"]) == ({"BM25", "hybrid"}, 6)
    assert "fold 1 has no sample with gold" in arb(*compare, "--folds", 3, code=1).err
    write_rows(Path("fewer.jsonl"), read_rows(Path("hybrid_details.jsonl"))[1:])
    assert "has other samples" in arb(*compare, "--details", "x=fewer.jsonl", code=1).err


def test_an_outside_run_brings_its_confidence_and_a_system_without_one_is_told(arb, mixed):
    run = [
        {
            "sample_id": each["id"],
            "ranked_files": [{"path": "shop/prices.py", "score": 1 + ("version" in each)}],
        }
        for each in read_rows(mixed)
    ]
    arb("score", write_rows(Path("run.jsonl"), run), "--derived", mixed, "--out", "mine_summary.json")
    arb("report-selective-cv", "--details", "mine=mine_details.jsonl", "--folds", 2, "--out", "cv.md")
    assert json.loads(Path("cv.json").read_text())["methods"]["mine"]["out_of_fold"]["balanced_accuracy"] == 1

    # Samples that a run lacks are not abstained on.
    write_rows(Path("run.jsonl"), run[:4])
    arb("score", "run.jsonl", "--derived", mixed, "--out", "mine_summary.json")
    arb("report-selective-cv", "--details", "mine=mine_details.jsonl", "--folds", 2, "--out", "cv.md")
    assert (
        json.loads(Path("cv.json").read_text())["methods"]["mine"]["out_of_fold"]["balanced_accuracy"] <= 0.5
    )
    assert "does not say how sure" in arb("eval-selective", "size", mixed, "--out", "s.json", code=1).err


def test_a_release_with_such_samples_draws_risk_against_coverage(arb, mixed):
    arb("release", "v1", "-j", 1)
    assert "Risk against coverage" in Path("reports/v1/index.html").read_text()
