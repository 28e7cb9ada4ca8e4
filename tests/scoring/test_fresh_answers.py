"""Other people's saved answers only ever finish an interrupted run."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.repos import feature_history
from tests.support.samples import read_rows, write_rows
from tests.support.tools import write_tool

# Its answer lies in a file that arb knows nothing of, as a model's or a service's does.
TOOL = "print(open({!r}).read())"
PLUG_IN = """
from pathlib import Path

def search(request):
    answer = Path("answer.txt").read_text()
    with Path("calls").open("a") as calls:
        calls.write(".")
    if "customs" in request.query.text and answer.endswith("!"):
        raise KeyboardInterrupt
    assert "discount" not in request.query.text or not answer.endswith("?")
    return [answer.rstrip("!?")]
"""


@pytest.fixture
def samples(rows):
    return write_rows(Path("c.jsonl"), rows)


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    Path("changing.py").write_text(PLUG_IN)
    monkeypatch.syspath_prepend(tmp_path)
    yield "changing:search"
    sys.modules.pop("changing", None)


def answer(text):
    Path("answer.txt").write_text(text)


def first_files(path="out_details.jsonl"):
    return {each["ranked_files"][0] for each in read_rows(Path(path)) if each["ranked_files"]}


def test_a_finished_run_of_a_tool_is_never_served_again(arb, samples):
    command = ("eval", write_tool(TOOL.format(str(Path("answer.txt").absolute()))), samples, "--no-sandbox")
    for path in ("shop/prices.py", "shop/shipping.py"):
        answer(path)
        arb(*command, "--out", "out_summary.json")
        assert first_files() == {path}
    Path("answer.txt").unlink()
    assert "failed on every sample" in arb(*command, "--out", "out_summary.json", code=1).err
    assert first_files() == {"shop/shipping.py"}


def test_a_run_with_failures_is_finished_too(arb, samples, plug_in):
    answer("shop/prices.py?")
    assert arb("eval", plug_in, samples, "--json").json["failed"] == 1
    answer("shop/shipping.py")
    arb("eval", plug_in, samples, "--out", "out_summary.json")
    assert first_files() == {"shop/shipping.py"}


def test_an_interrupted_run_is_finished_once_and_says_so(arb, samples, plug_in):
    answer("shop/prices.py!")
    arb("eval", plug_in, samples, code=130)
    asked = len(Path("calls").read_text())
    answer("shop/prices.py")
    assert (
        f"answered {asked - 1} of 4 samples in a run that was interrupted"
        in arb("eval", plug_in, samples).err
    )
    assert len(Path("calls").read_text()) == 5
    assert "interrupted" not in arb("eval", plug_in, samples).err
    assert len(Path("calls").read_text()) == 9


@pytest.mark.parametrize(("asked", "rescored"), [("fair", "published"), ("published", "fair")])
def test_a_finished_run_is_scored_under_another_protocol_without_asking(arb, samples, asked, rescored):
    tool = write_tool("print('README.md\\nshop/basket.py:1-2\\nshop/prices.py:2-3\\ntests/test_shipping.py')")
    arb("eval", tool, samples, "--no-sandbox", "--protocol", asked, "--out", "out_summary.json")
    expected = arb("eval", tool, samples, "--no-sandbox", "--protocol", rescored, "--json").json["metrics"]
    assert (
        arb("score", "out_details.jsonl", samples, "--protocol", rescored, "--json").json["metrics"]
        == expected
    )


def test_details_that_a_protocol_has_filtered_cannot_pass_for_unfiltered_ones(arb, samples):
    arb("eval", "bm25", samples, "--out", "out_summary.json")
    assert (
        "only what the protocol fair left"
        in arb("score", "out_details.jsonl", samples, "--protocol", "published", code=1).err
    )


def test_a_draft_asks_its_tools_again_unless_their_run_is_pinned(arb, repo, monkeypatch):
    monkeypatch.setattr("curation.release.timing._TIMED_SAMPLES", 1)
    monkeypatch.setattr("curation.campaigns.draft._baselines", lambda _: ["hybrid"])
    feature_history(repo)
    write_tool(TOOL.format(str(Path("answer.txt").absolute())))
    draft = (
        "draft",
        "acme/shop",
        "--task",
        "code2test",
        "--tool",
        "tools/mine.toml",
        "--no-sandbox",
        "-j",
        1,
    )
    answer("tests/test_oupon.py")
    arb(*draft)
    hybrid = json.loads(Path("eval/draft/hybrid_summary.json").read_text())
    assert hybrid["cost"]["latency_median_seconds"] > 0
    answer("tests/test_efund.py")
    arb(*draft)
    assert first_files("eval/draft/mine_details.jsonl") == {"tests/test_efund.py"}

    Path("answer.txt").unlink()
    arb("add-run", "draft", "eval/draft/mine_summary.json", "-j", 1)
    assert "mine is not asked" in arb(*draft).err
    assert first_files("eval/draft/mine_details.jsonl") == {"tests/test_efund.py"}


def test_a_pinned_run_that_fits_no_new_sample_leaves_the_draft_with_a_word(arb, repo):
    feature_history(repo)
    arb("draft", "acme/shop", "--task", "code2test", "-j", 1)
    run = [
        {"sample_id": each["id"], "ranked_files": []}
        for each in read_rows(Path("benchmark/draft/samples.jsonl"))
    ]
    arb("add-run", "draft", write_rows(Path("costly.jsonl"), run), "-j", 1)
    assert (
        "The run costly leaves the draft"
        in arb("draft", repo.path, "--name", "acme/fork", "--task", "code2test", "-j", 1).err
    )
