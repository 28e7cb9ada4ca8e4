"""The terminal, the summary, `compare`, the page and the card's command agree, whatever a run lacks or fails on."""

import json
import re
import shlex
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.samples import row, write_rows

IDS = [f"s{number}" for number in range(24)]
# For each sample: the rank of its gold, a failure, or no row at all.
ANSWERS = st.lists(st.sampled_from([1, 2, 3, "failed", "missing"]), min_size=24, max_size=24)
OTHERS = ["shop/basket.py", "shop/shipping.py"]


def run_of(answers):
    return [
        {"sample_id": id, "status": "crashed"}
        if answer == "failed"
        else {"sample_id": id, "ranked_files": [*OTHERS[: answer - 1], "shop/prices.py"]}
        for id, answer in zip(IDS, answers, strict=True)
        if answer != "missing"
    ]


@pytest.fixture
def version(arb, rows):
    samples = [
        row(
            id,
            "trace2code",
            f"KeyError: {id * 3} {'x' * number}q{number}",
            ["shop/prices.py"],
            commit=rows[0]["base_commit"],
        )
        for number, id in enumerate(IDS)
    ]
    write_rows(Path("benchmark/v1/samples.jsonl"), samples)
    Path("releases/v1").mkdir(parents=True)
    Path("releases/v1/release.toml").write_text('protocol = "fair"\nbaselines = ["bm25"]\n')
    arb("eval", "bm25", "v1", "--out", "bm25_summary.json", "-j", 1)


@settings(max_examples=8)
@given(ANSWERS.filter(lambda answers: any(isinstance(each, int) for each in answers)))
@example([1] * 7 + ["missing"] * 17)
@example([1] + ["failed"] * 23)
def test_all_views_of_a_run_give_one_figure(arb, version, answers):
    expected = sum(1 / each for each in answers if isinstance(each, int)) / len(answers)
    run = write_rows(Path("mine.jsonl"), run_of(answers))
    printed = arb("score", run, "v1", "--out", "mine_summary.json").out
    summary = json.loads(Path("mine_summary.json").read_text())["metrics"]["overall"]
    assert summary["MRR"] == pytest.approx(expected)
    assert f"{summary['MRR']:.3f}" in re.search(r"(?m)^overall.*", printed)[0].split()

    bm25 = json.loads(Path("bm25_summary.json").read_text())["metrics"]["overall"]
    [compared] = arb("compare", "mine_summary.json", "bm25_summary.json", "--metric", "MRR", "--json").json
    assert (compared["samples"], compared["difference"]) == (24, pytest.approx(expected - bm25["MRR"]))

    for added in (run, "mine_summary.json"):
        board = arb("add-run", "v1", added, "-j", 1, "--json").json["leaderboard"]["rows"]
        [listed] = [each for each in board if (each["model"], each["task"]) == ("mine", "overall")]
        assert listed.items() >= summary.items()
    page = Path("reports/v1/index.html").read_text()
    low, high = listed["MRR_interval"]
    own_row = re.search(r"(?s)</i>mine</span><div.*?</tr>", page)[0]
    assert f'<b>{summary["MRR"]:.2f}</b><div class="note">({low:.2f} to {high:.2f})<' in own_row


@pytest.mark.parametrize("flags", [[], ["--packed"]])
@pytest.mark.parametrize("later", ["", 'protocol = "published"\nprofile = "published"\n'])
def test_the_cards_command_gives_the_cards_figure(arb, rows, empty_hub, flags, later):
    arb("freeze", "v1", write_rows(Path("c.jsonl"), rows), "--allow-unaudited", "--root", "work", "-j", 1)
    Path("work/releases/v1").mkdir(parents=True)
    Path("work/releases/v1/release.toml").write_text(f'{later}[publish]\naccept_unlicensed = ["acme/shop"]\n')
    board = arb("release", "v1", "--root", "work", "-j", 1, "--json").json["leaderboard"]["rows"]
    arb("publish", "v1", "--root", "work", "--repo-id", "acme/bench", "-j", 1)
    card = empty_hub.files["README.md"].decode()
    download, evaluate = (shlex.split(line)[1:] for line in re.findall(r"(?m)^arb .*", card))
    arb(*(word for word in download if word != "--packed"), *flags)
    summary = arb(*evaluate, "--json").json
    [listed] = [each for each in board if (each["model"], each["task"]) == ("bm25", "overall")]
    assert listed.items() >= summary["metrics"]["overall"].items()
    assert f"{listed['MRR']:.4f}" in card


@pytest.mark.parametrize(
    ("new", "old", "metric", "code"),
    [
        ([3] * 24, [1] * 24, "MRR", 1),
        ([1] * 24, [3] * 24, "MRR", 0),
        ([2] + [1] * 23, [1] * 24, "MRR", 0),
        ([1] * 7 + ["missing"] * 17, [1] * 24, "MRR", 1),
        ([3] * 24, [1] * 24, "irrelevant_files@5", 1),
        ([1] * 24, [3] * 24, "irrelevant_files@5", 0),
    ],
)
def test_the_gate_fails_only_a_run_that_is_really_worse(arb, version, new, old, metric, code):
    for name, answers in (("new", new), ("old", old)):
        arb(
            "score", write_rows(Path(f"{name}.jsonl"), run_of(answers)), "v1", "--out", f"{name}_summary.json"
        )
    gate = arb(
        "compare", "new_summary.json", "old_summary.json", "--metric", metric, "--fail-if-worse", code=code
    )
    assert ("new is worse than old" in gate.err) == bool(code)


def test_on_too_few_samples_the_gate_lets_no_loss_through(arb, version):
    for name, answers in (("new", [2] + [1] * 23), ("old", [1] * 24)):
        run = write_rows(Path(f"{name}.jsonl"), run_of(answers))
        assert (
            "too few to tell"
            in arb("score", run, "v1", "--limit-samples", 5, "--out", f"{name}_summary.json").out
        )
    assert (
        "too few to tell"
        in arb("compare", "new_summary.json", "old_summary.json", "--fail-if-worse", code=1).out
    )
    arb("compare", "old_summary.json", "new_summary.json", "--fail-if-worse")
