import random

import pytest

from curation.scoring.run import Run
from curation.scoring.statistics import PairedScores, compare, holm


def rows(scores, per_change=2):
    return [
        {
            "sample_id": str(number),
            "task_type": "code2test",
            "change": f"pr{number // per_change:03}",
            "metrics": {"MRR": score},
        }
        for number, score in enumerate(scores)
    ]


@pytest.mark.parametrize("seed", range(6))
def test_it_agrees_with_the_tests_of_single_pairs(seed):
    chance = random.Random(seed)
    first = rows(1 / chance.randint(1, 3) for _ in range(60))
    second = rows(1 / chance.randint(1, 3 + seed) for _ in range(60))
    together = PairedScores({"a": first, "b": second, "c": rows([0] * 60)})
    [pair] = compare({"a": Run({}, first), "b": Run({}, second)}, ["MRR"])
    assert together.estimate("a") == PairedScores({"a": first}).estimate("a")
    assert (together.estimate("a", minus="b").interval, together.p_value("a", "b")) == (
        pair["interval"],
        pair["p"],
    )
    assert len(PairedScores({"a": first, "b": second}).groups()) == (2 if pair["significant"] else 1)


def test_groups_follow_the_gaps_that_are_real():
    good = [1, 0.5] * 30
    scores = PairedScores({"weak": rows([0.1] * 60), "good": rows(good), "best": rows([1, 1, *good[2:]])})
    assert scores.groups() == [["best", "good"], ["weak"]]


def test_samples_of_one_pull_request_are_not_independent():
    values = [0.3] * 6 + [0.5] * 6
    apart, together = (PairedScores({"a": rows(values, size), "b": rows([0] * 12, size)}) for size in (1, 6))
    assert (apart.p_value("a", "b") < 0.002, together.p_value("a", "b")) == (
        True,
        pytest.approx(0.5, abs=0.02),
    )
    (low, high), (wide_low, wide_high) = (each.estimate("a").interval for each in (apart, together))
    assert wide_low < low < apart.mean("a") < high < wide_high
    assert holm([0.01, 0.04, 0.03]) == pytest.approx([0.03, 0.06, 0.06])


@pytest.mark.parametrize(("count", "too_few"), [(19, True), (20, False)])
def test_one_rule_says_when_there_are_too_few_to_tell(count, too_few):
    runs = {"good": Run({}, rows([1] * count, 1)), "bad": Run({}, rows([0] * count, 1))}
    [pair] = compare(runs, ["MRR"])
    assert (pair["too_few"], pair["significant"]) == (too_few, not too_few)
    assert runs["good"].summary().get("too_few", False) == too_few
    assert len(PairedScores({name: run.details for name, run in runs.items()}).groups()) == (
        1 if too_few else 2
    )


def test_scores_that_tie_only_as_fractions_still_tie():
    scores = PairedScores({"thirds": rows([1 / 3] * 3, 3), "whole": rows([1, 0, 0], 3)})
    assert scores.p_value("thirds", "whole") == 1
