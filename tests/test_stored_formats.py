"""Files as a released arb stored them. They are never rewritten: a new format adds a folder beside them."""

import json
import shutil
from pathlib import Path

import pytest

from curation.core.journal import Journal
from curation.core.records import read_checked
from curation.mining.sources.github.changes import merged_pulls
from curation.mining.sources.github.raw import RawAnswers
from curation.release.hub.card import write_card
from curation.release.hub.index import ReleaseIndex
from curation.workspace.recipe import load_recipe
from curation.workspace.version import Version

FIXTURES = sorted((Path(__file__).parent / "fixtures").iterdir())


@pytest.fixture(params=FIXTURES, ids=lambda path: path.name, autouse=True)
def stored(request):
    shutil.copytree(request.param, ".", dirs_exist_ok=True)


def test_a_version_its_corpus_results_and_bundle_open(arb):
    assert arb("verify", "releases/v1/shop_v1.tar.zst", "--json").json["samples"] == 4
    then = json.loads(Path("eval/v1/bm25_summary.json").read_text())["metrics"]["overall"]
    now = arb(
        "eval",
        "bm25",
        "--derived",
        "benchmark/v1",
        "--corpus",
        "corpus/v1",
        "--out",
        "now_summary.json",
        "--json",
    ).json
    assert now["metrics"]["overall"].items() >= then.items()
    assert (
        arb("compare", "eval/v1/bm25_summary.json", "now_summary.json", "--json").json[0]["difference"] == 0
    )
    assert load_recipe(Version(Path(), "v1")).name == "shop"
    index = read_checked(ReleaseIndex, "release", Path("release.json"))
    assert "## Version v1" in write_card("", "acme/shop", [index], {})


def test_verdicts_and_sheets_still_apply_to_what_was_judged(arb):
    arb("audit", "import", "candidates.jsonl", "sheet.csv", "--log", "again.jsonl")
    for log in ("verdicts.jsonl", "again.jsonl"):
        tasks = arb("audit", "status", "candidates.jsonl", "--log", log, "--json").json["tasks"]
        assert sum(counts["accepted"] for counts in tasks.values()) == 4


def test_proposals_raw_answers_and_journals_open(arb):
    assert arb("validate", "--strict", "benchmark/proposals").json[0]["total"] == 1
    assert [pull.number for pull in merged_pulls(RawAnswers(Path("raw/acme__shop")))] == [1]
    assert Journal(Path("proven.journal")).results["key"]["reason"] == "no_failure"
