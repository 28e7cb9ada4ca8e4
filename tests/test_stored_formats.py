"""Files as a released arb stored them. They are never rewritten: a new format adds a folder beside them."""

import json
import re
import shutil
from pathlib import Path

import pytest

import curation
from curation.core.journal import Journal
from curation.core.records import read_checked
from curation.core.schemas import require
from curation.core.toml import read_toml
from curation.mining.sources.github.changes import merged_pulls
from curation.mining.sources.github.raw import RawAnswers
from curation.proving.outcomes import read_outcome
from curation.release.hub.card import write_card
from curation.release.hub.index import ReleaseIndex
from curation.repos.git import git
from curation.samples.frozen import read_manifest
from curation.samples.reading import load_samples
from curation.workspace.recipe import load_recipe
from curation.workspace.version import Version
from tests.support.repos import feature_history
from tests.support.samples import read_rows

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def format_1():
    shutil.copytree(FIXTURES / "format_1", ".", dirs_exist_ok=True)


@pytest.fixture
def format_2(repo):
    """With the repository that it is about."""
    feature_history(repo)
    shutil.copytree(FIXTURES / "format_2", ".", dirs_exist_ok=True)


@pytest.fixture
def format_3(repo):
    """The files that are new or have changed since format 2."""
    feature_history(repo)
    shutil.copytree(FIXTURES / "format_3", ".", dirs_exist_ok=True)


def test_a_version_its_corpus_results_and_bundle_open(arb, format_1):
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


def test_verdicts_and_sheets_still_apply_to_what_was_judged(arb, format_1):
    arb("audit", "import", "candidates.jsonl", "sheet.csv", "--log", "again.jsonl")
    for log in ("verdicts.jsonl", "again.jsonl"):
        tasks = arb("audit", "status", "candidates.jsonl", "--log", log, "--json").json["tasks"]
        assert sum(counts["accepted"] for counts in tasks.values()) == 4


def test_proposals_raw_answers_and_journals_open(arb, format_1):
    assert arb("validate", "--strict", "benchmark/proposals").json[0]["total"] == 1
    assert [pull.number for pull in merged_pulls(RawAnswers(Path("raw/acme__shop")))] == [1]
    assert Journal(Path("proven.journal")).results["key"]["reason"] == "no_failure"
    no_proof, proof = map(read_outcome, Journal(Path("with_proof.journal")).results.values())
    assert no_proof.reason == "no_failure"
    assert (list(proof.gold), list(proof.fail_to_pass)) == (["calc.py"], ["tests/test_a.py::test_two"])


def test_a_grown_queue_goes_on_without_running_a_test_again(arb, format_2):
    shutil.rmtree("benchmark")
    Path("work/v1/queue.jsonl").unlink()
    assert arb("grow", "v1", "--status", "--json").json["queued"] == 4
    assert arb("grow", "v1", "--no-sandbox", "--margin", 0, "--json").json["queued"] == 4
    assert not Path("work/v1/logs").exists()


def test_a_spot_check_and_the_version_that_it_admitted_open(arb, format_2):
    assert arb("verify", "releases/v1/shop_v1.tar.zst", "--json").json["samples"] == 4
    then = read_rows(Path("benchmark/v1/samples.jsonl"))
    assert sum("admitted_by" in each["metadata"] for each in then) == 1
    spot_check = ("--spot-check", "work/v1/spot.jsonl", "--min-precision", 0)
    arb(
        "freeze", "v1", "work/v1/queue.jsonl", "--log", "work/v1/verdicts.jsonl", *spot_check, "--root", "now"
    )
    now = read_rows(Path("now/benchmark/v1/samples.jsonl"))
    assert {each["id"]: each["gold"] for each in now} == {each["id"]: each["gold"] for each in then}


def test_an_overwritten_verdict_and_its_adjudication_keep_their_meaning(arb, format_2):
    status = ("audit", "status", "studio/c.jsonl", "--log", "studio/log.jsonl", "--json")
    assert arb(*status).json["tasks"]["trace2code"]["accepted"] == 1
    *before_adjudication, _ = Path("studio/log.jsonl").read_text().splitlines(keepends=True)
    Path("studio/log.jsonl").write_text("".join(before_adjudication))
    assert arb(*status).json["tasks"]["trace2code"]["disputed"] == 1


def test_a_tool_its_fair_run_and_an_agents_steps_open(arb, format_2):
    assert read_toml(Path("mine.toml"), "tool")["name"] == "mine"
    arb("add-run", "v1", "results/mine_summary.json", "-j", 1)
    # The stored bundle was not built in this workspace, so it is left as it is.
    assert "| mine " in Path("rebuilt/reports/v1/model_leaderboard.md").read_text()
    path = Path("results/agent_summary.json")
    then = json.loads(path.read_text())
    require("trajectory-summary", then, path)
    now = arb("eval-trajectories", "steps.jsonl", "--derived", "benchmark/v1", "--json").json
    assert now["metrics"]["overall"].items() >= then["metrics"]["overall"].items()


@pytest.mark.parametrize("release", ["format_1", "format_2"])
@pytest.mark.parametrize("task", ["code2test", "comment2context", "trace2code"])
def test_a_crawl_is_mined_again_without_asking_for_anything(arb, release, task):
    shutil.copytree(FIXTURES / release / "crawl", ".", dirs_exist_ok=True)
    git("clone", "--quiet", "--mirror", "shop.bundle", "repos/acme__shop.git")
    arb("mine", "acme/shop", "--task", task, "--source", "github", "--offline", "--out", "now.jsonl", "-j", 1)
    [then], [now] = (load_samples([Path(name)]) for name in (f"{task}.jsonl", "now.jsonl"))
    assert (now.id, now.base_commit, now.gold_files) == (then.id, then.base_commit, then.gold_files)


@pytest.mark.parametrize("release", ["format_1", "format_2"])
def test_an_interrupted_reproduce_goes_on_from_its_journal(arb, repo, release):
    feature_history(repo)
    shutil.copytree(FIXTURES / release / "proofs", "proofs")
    then = {each.id: each.gold_files for each in load_samples([Path("proofs/proven.jsonl")])}
    Path("proofs/proven.jsonl").unlink()
    arb(
        "reproduce",
        "proofs/mined.jsonl",
        "--out",
        "proofs/proven.jsonl",
        "--no-sandbox",
        "--limit-samples",
        2,
    )
    assert {each.id: each.gold_files for each in load_samples([Path("proofs/proven.jsonl")])} == then
    assert not Path("proofs/proven.logs").exists()


def test_a_judged_and_spot_checked_queue_freezes_as_it_did(arb, format_3):
    assert {each["schema_version"] for each in read_rows(Path("work/v1/verdicts.jsonl"))} == {2, 3}
    assert arb("grow", "v1", "--status", "--json").json["queued"] == 4
    Path("benchmark").rename("then")
    spot_check = ("--spot-check", "work/v1/spot.jsonl", "--min-precision", 0)
    arb("freeze", "v1", "work/v1/queue.jsonl", "--log", "work/v1/verdicts.jsonl", *spot_check)
    then, now = (read_manifest(Path(folder, "v1")) for folder in ("then", "benchmark"))
    for part in ("sha256", "labels", "spot_check", "splits", "roles", "growth"):
        assert getattr(now, part) == getattr(then, part)


def test_a_version_with_layouts_its_pool_its_index_and_an_entry_open(arb, format_3):
    assert arb("verify", "releases/v1/shop_v1.tar.zst", "--json").json["samples"] == 4
    Path("releases/v1/release.toml").unlink()
    _, snapshot = next(iter(curation.load("v1")))
    assert ("LICENSE" in snapshot.files, "README.md" in snapshot.files) == (True, False)
    assert (
        arb("audit", "status", "work/v1/pool.jsonl", "--log", "work/v1/verdicts.jsonl", "--json").json[
            "tasks"
        ]["code2test"]["pending"]
        == 4
    )
    index = read_checked(ReleaseIndex, "release", Path("release.json"))
    assert "## Version v1" in write_card("", "acme/shop", [index], {})
    require("entry", json.loads(Path("entry.json").read_text()), Path("entry.json"))


def test_a_log_and_a_plan_whose_numbers_were_saved_with_a_point_mean_the_same(arb, format_3):
    files = ("work/v1/queue.jsonl", "--log", "work/v1/verdicts.jsonl", "--spot-check", "work/v1/spot.jsonl")
    clean = arb("audit", "status", *files, "--json").json
    for path in (Path("work/v1/verdicts.jsonl"), Path("work/v1/spot.plan.json")):
        path.write_text(re.sub(r'("schema_version": ?\d)', r"\1.0", path.read_text()))
    assert arb("audit", "status", *files, "--json").json == clean
