from pathlib import Path

import pytest

from tests.support.samples import no_gold_row, read_rows, row, write_rows

SPAN = {"path": "a.py", "start_line": 10, "end_line": 19}


@pytest.fixture
def samples():
    first = row("s1", gold=["a.py", "b.py"], gold_spans=[SPAN], gold_blocks=[SPAN])
    return write_rows(Path("s.jsonl"), [first, row("s2"), row("s3"), no_gold_row("none", "a" * 40)])


def test_recorded_steps_are_scored_as_the_original_scores_them(arb, samples, monkeypatch):
    monkeypatch.setenv("ARB_TRAJECTORY_LOG", "log.jsonl")
    monkeypatch.setenv("ARB_SAMPLE_ID", "s1")
    lines = ("--start-line", 15, "--end-line", 34)
    for flags in (("a.py", *lines, "--final"), ("a.py", *lines), ("b.py",), ("c.py", "--final", "--used")):
        last = arb("record-trajectory-step", "--path", *flags).json
    assert last["step"] == 4
    assert "give both" in arb("record-trajectory-step", "--path", "a.py", "--start-line", 3, code=2).err
    others = [{"id": "s2", "trajectory": []}, {"id": "none", "path": "a.py"}, {"id": "who", "path": "a.py"}]
    notes = write_rows(
        Path("notes.jsonl"), [{"sample_id": "s1", "supporting_context_files": ["a.py", "c.py"]}]
    )

    logs = ("log.jsonl", write_rows(Path("more.jsonl"), others))
    summary = arb(
        "eval-trajectories", *logs, "--derived", samples, "--supporting-context-annotations", notes
    ).json
    assert summary["skipped"] == {"empty_trajectory": 1, "missing_sample": 1, "no_gold": 1}
    assert summary["without_log"] == 1
    expected = {
        "retrieved_file_recall": 1,
        "final_file_recall": 0.5,
        "utilized_file_recall": 0,
        "utilized_supporting_file_recall": 1,
        "trajectory_redundancy": 0.25,
        "line_recall@trajectory": 0.5,
        "line_precision@trajectory": 0.25,
        "block_precision@trajectory": 1,
    }
    assert {name: summary["metrics"]["overall"][name] for name in expected} == expected


def test_a_ranking_is_scored_as_if_its_first_files_were_read(arb):
    details = [
        {"sample_id": "s", "task_type": "t", "gold_files": ["b", "d"], "top_files": ["a", "b", "c", "d"]}
    ]
    arb("eval-ranked-context", "--baseline-details", write_rows(Path("d.jsonl"), details), "--top-k", 2)
    [result] = read_rows(Path("data/eval/v1_4/ranked_context_details.jsonl"))
    assert (result["metrics"]["final_file_recall"], result["metrics"]["utilized_file_precision"]) == (
        0.5,
        0.5,
    )
