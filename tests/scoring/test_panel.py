import random

import pytest

from curation.scoring.panel import Panel
from curation.scoring.run import Run
from curation.scoring.statistics import compare, mrr_spread


def rows(scores):
    return [
        {
            "sample_id": str(number),
            "task_type": "code2test",
            "change": f"pr{number // 2:03}",
            "metrics": {"MRR": score},
        }
        for number, score in enumerate(scores)
    ]


@pytest.mark.parametrize("seed", range(6))
def test_it_agrees_with_the_tests_of_single_pairs(seed):
    chance = random.Random(seed)
    first = rows(1 / chance.randint(1, 3) for _ in range(60))
    second = rows(1 / chance.randint(1, 3 + seed) for _ in range(60))
    panel = Panel({"a": first, "b": second})
    assert panel.estimates()["a"].interval == pytest.approx(mrr_spread(first)["MRR_interval"], abs=1e-4)
    [pair] = compare({"a": Run({}, first), "b": Run({}, second)}, ["MRR"])
    assert len(panel.groups()) == (2 if pair["significant"] else 1)


def test_groups_follow_the_gaps_that_are_real():
    good = [1, 0.5] * 30
    panel = Panel({"weak": rows([0.1] * 60), "good": rows(good), "best": rows([1, 1, *good[2:]])})
    assert panel.groups() == [["best", "good"], ["weak"]]
    assert panel.groups(among={"good", "weak"}) == [["good"], ["weak"]]
