import pytest

from curation.retrieval.protocol import Ranking
from curation.samples.sample import Sample
from curation.scoring.rules import Rules
from curation.scoring.run import aggregate, details_row
from tests.support.samples import row
from tests.support.snapshots import snapshot_of


def measure(files, gold, **more):
    return details_row(
        Sample(row(gold=gold, **more)),
        Ranking(list(files)),
        snapshot_of(files),
        "all_files",
        rules=Rules("published"),
    )["metrics"]


def test_rank_metrics():
    metrics = measure(dict.fromkeys("abcdefg", "x"), ["b", "f", "gone"], hard_negative_files=["a", "g"])
    expected = {
        "MRR": 1 / 2,
        "Recall@5": 1 / 3,
        "Recall@10": 2 / 3,
        "Precision@5": 1 / 5,
        "Precision@20": 2 / 7,
        "F0.5@5": 1.25 * (1 / 15) / (0.05 + 1 / 3),
        "irrelevant_files@10": 5,
        "hard_negative_hits@5": 1,
        "hard_negative_hits@10": 2,
        "hard_negative_first": 1,
        "coverage_auc@20": (19 + 15) / 3 / 20,
    }
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)


def test_mrr_looks_past_the_top_twenty():
    metrics = measure({f"f{n}": "x" for n in range(30)}, ["f24"])
    assert (metrics["MRR"], metrics["Recall@20"]) == (1 / 25, 0)


def test_the_character_budget_stops_at_the_first_chunk_that_overflows():
    metrics = measure({"a": "x" * 5000, "b": "x" * 3000, "c": "x", "d": "x"}, ["b", "d"])
    assert metrics["gold_coverage@8k"] == 0.5
    assert (metrics["gold_token_ratio@8k"], metrics["context_pollution_tokens@8k"]) == (3 / 8, 5000)
    assert measure({"a": "x" * 9000}, ["a"])["gold_coverage@8k"] == 1


@pytest.mark.parametrize(("tokens_before", "found"), [(3990, 1), (3991, 0)])
def test_bcy_needs_one_token_of_content(tokens_before, found):
    metrics = measure({"a": "+" * tokens_before, "b": "x y"}, ["b"])
    assert (metrics["BCY@4000"], metrics["BCY@8000"]) == (found, 1)


def test_line_recall():
    spans = [{"path": "a", "start_line": 2, "end_line": 3}, {"path": "b", "start_line": 1, "end_line": 6}]
    metrics = measure({"a": "1\n2\n3\n4", "b": "x" * 8000}, ["a"], gold_spans=spans)
    assert (metrics["line_recall@8k"], metrics["line_precision@8k"]) == (2 / 8, 2 / 4)


def test_a_sample_with_no_gold_counts_only_in_selective_success():
    answered = Sample(row(gold=["a"]))
    no_gold = Sample(row("n", "abstention", gold=()))
    cases = [(answered, ["a"]), (no_gold, []), (no_gold, ["a"]), (answered, [])]
    overall = aggregate(
        details_row(sample, Ranking(files), None, "all_files", rules=Rules("published"))
        for sample, files in cases
    )["overall"]
    assert (overall["samples"], overall["MRR"], overall["selective_success@20"]) == (4, 0.5, 0.5)
