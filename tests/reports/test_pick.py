"""The report never recommends a loser."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from curation.reports.leaderboard import Leaderboard
from curation.reports.page.conclusion import headline, pick
from curation.scoring.run import Run
from curation.scoring.statistics import compare


def run_of(name, scores, seconds=1.0, mode="tool"):
    """None stands for a crash, which is quick."""
    details = [
        {
            "sample_id": str(number),
            "task_type": "code2test",
            "change": str(number),
            "status": "failed" if score is None else "ok",
            "metrics": {"MRR": score or 0.0},
            "cost": {"latency_seconds": 0.001 if score is None else seconds},
        }
        for number, score in enumerate(scores)
    ]
    return Run({"mode": mode, "model": name}, details)


def board_of(*runs):
    return Leaderboard.of({run.label: run for run in runs}).boards[0]


def picked(*runs):
    standing = pick(board_of(*runs)).standing
    return standing and standing.source


SYSTEMS = st.tuples(
    st.sampled_from([0.05, 0.3, 0.6, 0.62, 0.9]),
    st.sampled_from([0, 0, 0.1, 0.6, 1]),
    st.sampled_from([0.01, 0.1, 1, 10]),
    st.sampled_from(["tool", "tool", "hybrid", "control"]),
)


@settings(max_examples=120)
@given(st.lists(SYSTEMS, min_size=1, max_size=4), st.sampled_from([8, 24, 60, 150]), st.booleans())
def test_the_pick_neither_mostly_failed_nor_is_significantly_worse(systems, count, share_luck):
    runs = {}
    for number, (skill, crash_rate, seconds, mode) in enumerate([(0.3, 0, 1, "tool"), *systems]):
        luck, crashes = random.Random(0 if share_luck else number), random.Random(100 + number)
        scores = [1.0 if luck.random() < skill else 0.2 for _ in range(count)]
        scores = [None if crashes.random() < crash_rate else score for score in scores]
        runs[f"s{number}"] = run_of(f"s{number}", scores, seconds, mode)
    chosen = picked(*runs.values())
    if chosen is None:
        return
    assert count >= 20
    assert not runs[chosen].is_control
    assert len(runs[chosen].with_status("failed")) < count / 2
    for name in runs.keys() - {chosen}:
        [row] = compare({chosen: runs[chosen], name: runs[name]}, ["MRR"])
        assert not (row["significant"] and row["difference"] < 0)
        assert not (runs[name].is_control and row["difference"] <= 0)


def test_a_tool_that_always_crashes_is_not_a_fast_one():
    works = run_of("works", [1, 0, 0] * 8, 5)
    crashes = run_of("crashes", [None] * 24)
    assert picked(works, crashes) == "works"
    assert "latency_median_seconds" not in crashes.cost
    assert picked(crashes) is None


def test_a_gap_that_could_be_chance_is_not_taken_for_none():
    accurate = run_of("accurate", [1] * 11 + [0] * 13, 5)
    quick = run_of("quick", [0] * 8 + [1] * 5 + [0] * 11, 0.1)
    assert "could be chance" in headline(board_of(accurate, quick))
    assert picked(accurate, quick) == "accurate"


@pytest.mark.parametrize(("seconds", "expected"), [(0.1, "quick"), (4, "accurate")])
def test_a_tool_that_is_shown_to_be_as_good_is_picked_if_it_is_much_faster(seconds, expected):
    scores = [1, 0.5] * 50
    assert picked(run_of("accurate", scores, 5), run_of("quick", [0.5, *scores[1:]], seconds)) == expected


def test_there_is_no_pick_on_too_few_samples_or_below_a_control():
    assert picked(run_of("good", [1] * 19), run_of("bad", [0.1] * 19)) is None
    assert picked(run_of("tool", [0.2] * 30), run_of("churn", [0.25] * 30, mode="control")) is None


def test_a_task_shows_what_the_index_took_to_build_and_not_to_update():
    run = run_of("tool", [1, 1, 1])
    for row, task, seconds in zip(
        run.details, ["code2test", "trace2code", "trace2code"], [6.4, 0.195, 0.1], strict=True
    ):
        row["task_type"] = task
        row["cost"]["index_seconds"] = seconds
    assert {each.cost["index_build_seconds"] for each in Leaderboard.of({"tool": run}).standings} == {6.4}
