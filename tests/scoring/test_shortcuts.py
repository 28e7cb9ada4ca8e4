"""Tags, the hard slice, and caps on shortcuts."""

import json
import shutil
from pathlib import Path

import pytest

import curation
from curation.retrieval.registry import parse_retriever
from curation.scoring.shortcut import shortcuts
from tests.support.samples import read_rows, row, write_rows
from tests.support.snapshots import request_for

TAGS = {
    "big": ["big"],
    "frame": ["frame", "named"],
    "hard": [],
    "hot": ["hot"],
    "named": ["named"],
    "twin": ["twin"],
}
V1 = ("--derived", "benchmark/v1")


@pytest.fixture
def candidates(repo):
    """One trace for each shortcut, and one that none answers."""
    files = {f"shop/long{n}.py": "x = 1\n" * 50 for n in range(5)}
    files |= {
        f"shop/{name}.py": f"def {name}_total(): pass\n" for name in ("busy", "tax", "till", "toll", "vat")
    }
    repo.commit("Open the shop", files)
    commit = repo.append("Again", {"shop/busy.py": "x = 2\n"})
    traces = {
        "big": ("a parcel is lost", "long0"),
        "frame": ('File "shop/tax.py", line 1, in total', "tax"),
        "hard": ("vat_total gives one cent too many", "vat"),
        "hot": ("nobody was greeted at the door", "busy"),
        "named": ("the Till stays open overnight", "till"),
        "twin": ("tests/test_toll.py:3: AssertionError", "toll"),
    }
    metadata = {"evidence": {"names_gold": True, "source": "fail_to_pass"}}
    rows = [
        row(name, "trace2code", text, [f"shop/{gold}.py"], commit=commit, metadata=metadata)
        for name, (text, gold) in traces.items()
    ]
    return write_rows(Path("c.jsonl"), rows)


def recipe(text, version="v1"):
    Path(f"releases/{version}").mkdir(parents=True, exist_ok=True)
    Path(f"releases/{version}/release.toml").write_text(text)


def manifest(version="v1"):
    return json.loads(Path(f"benchmark/{version}/manifest.json").read_text())


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("JsonReader fails", ["a/json_reader.py"]),
        ("the json-reader fails", ["a/json_reader.py"]),
        ("the JSON reader fails", []),
        ("import a.codec", ["a/codec/__init__.py"]),
    ],
)
def test_a_name_is_spelled_by_one_word(text, named):
    request = request_for({"a/json_reader.py": "x", "a/codec/__init__.py": "x"}, text)
    assert shortcuts()["named"].files(request) == named


def test_tags_are_frozen_beside_the_rows_and_need_no_history_afterwards(arb, candidates):
    arb("freeze", "v1", candidates, "--allow-unaudited")
    assert manifest()["shortcuts"] == TAGS
    assert read_rows(Path("benchmark/v1/samples.jsonl")) == read_rows(candidates)
    arb("build-corpus", *V1, "--out", "corpus/v1")
    Path("repos/acme__shop.git").unlink()
    assert curation.load("v1").shortcuts() == TAGS
    summary = arb("eval", "bm25", *V1, "--protocol", "fair", "--slice", "hard", "--json").json
    assert (summary["slice"], summary["evaluated"], summary["metrics"]["overall"]["MRR"]) == ("hard", 1, 1)
    arb("freeze", "v2", "--parent", "v1", "--retire", "big=too easy")
    assert manifest("v2")["shortcuts"] == {name: TAGS[name] for name in TAGS if name != "big"}


def test_loose_samples_are_tagged_on_the_fly_for_eval_and_score(arb, candidates):
    arb("eval", "bm25", candidates, "--details", "all.jsonl")
    arb("eval", "bm25", candidates, "--slice", "hard", "--details", "hard.jsonl")
    assert [result["sample_id"] for result in read_rows(Path("hard.jsonl"))] == ["hard"]
    scored = arb("score", "all.jsonl", "--derived", candidates, "--slice", "hard", "--json").json
    assert (scored["evaluated"], scored["problems"]["unknown_ids"]) == (1, [])
    assert "It has hard" in arb("eval", "bm25", candidates, "--slice", "soft", code=2).err
    assert (
        "none is hard" in arb("eval", "bm25", candidates, "--limit-samples", 1, "--slice", "hard", code=1).err
    )


def test_a_sample_whose_history_is_unknown_is_not_taken_for_hard(arb, candidates):
    Path("benchmark/v1").mkdir(parents=True)
    shutil.copy(candidates, "benchmark/v1/samples.jsonl")
    arb("build-corpus", *V1, "--out", "corpus/v1")
    Path("repos/acme__shop.git").unlink()
    counts = arb("health", "v1", "--json").json["tasks"]["overall"]["shortcuts"]
    assert (counts["hard"], counts["untagged"]) == (0, 6)
    assert "acme/shop" in arb("eval", "bm25", *V1, "--slice", "hard", code=1).err


@pytest.mark.parametrize(
    ("cap", "kept"),
    [
        ("0", {"hard"}),
        ("{ named = 0 }", {"big", "hard", "hot", "twin"}),
        ("{ twin = 0, big = 0.2 }", TAGS.keys() - {"twin"}),
    ],
)
def test_balance_caps_each_shortcut(arb, candidates, cap, kept):
    recipe(f"[balance]\nmax_shortcut_share = {cap}\n")
    arb("freeze", "v1", candidates, "--allow-unaudited")
    assert manifest()["shortcuts"].keys() == kept


def test_a_target_that_the_caps_forbid_names_the_shortcut(arb, candidates):
    recipe("[targets]\ntrace2code = 6\n[balance]\nmax_shortcut_share.hot = 0\n")
    assert "outside the shortcut hot" in arb("freeze", "v1", candidates, "--allow-unaudited", code=1).err


def test_a_fair_release_shows_all_samples_and_the_hard_ones(arb, candidates):
    recipe('protocol = "fair"\nbaselines = ["bm25"]\n')
    arb("freeze", "v1", candidates, "--allow-unaudited")
    board = arb("release", "v1", "-j", 1, "--json").json["leaderboard"]
    assert {result["samples"] for result in board["rows"]} == {6}
    assert {result["samples"] for result in board["slice_rows"]} == {1}
    assert (
        "## overall (protocol fair, profile syntax, hard samples)"
        in Path("reports/v1/model_leaderboard.md").read_text()
    )
    assert "Hard samples" in Path("reports/v1/index.html").read_text()
    health = json.loads(Path("reports/v1/health.json").read_text())
    assert health["tasks"]["overall"]["shortcuts"]["answered"]["named"] == 2
    assert {"fitted", "fitted-on-hard"} <= {
        system["label"] for system in health["systems"] if system["hard_MRR"]
    }


@pytest.mark.parametrize("spec", ["fitted", 'fitted(on="hard")'])
def test_the_fitted_control_never_reads_the_query(spec):
    files = {"a.py": "x\n", "b.py": "y\n" * 40, "c.py": "z\n" * 3}
    rankings = [
        parse_retriever(spec).rank(request_for(files, text, history=[["b.py"]])).files
        for text in ("a.py x", "c.py z")
    ]
    assert rankings[0] == rankings[1]
    assert rankings[0][0] == "b.py"


def test_collections_with_one_file_name_are_both_checked_for_overlap(arb, candidates):
    first = write_rows(Path("a/test.jsonl"), read_rows(candidates)[:1])
    second = write_rows(Path("b/test.jsonl"), read_rows(candidates)[1:2])
    report = arb("health", candidates, "--against", first, "--against", second, "--json").json
    assert set(report["overlap"]) == {"a/test.jsonl", "b/test.jsonl"}
