"""From one version to the next: what a child takes over from its parent."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
import yaml

from tests.support.gerrit import GerritChange
from tests.support.repos import RepoBuilder
from tests.support.samples import read_rows

pytestmark = pytest.mark.slow

TOPICS = ["coupon", "invoice", "parcel", "refund", "voucher", "loyalty", "gift"]
RECIPE = '[targets]\ncomment2context = 2\n\n[proof]\ncomment2context = "skipped"\n'
WORKFLOW = Path(__file__).parents[2] / "workflows/grow.yml"


def review(repo, topic):
    """A change whose one comment is answered in one other file, a year after the last."""
    repo.now += timedelta(days=365)
    repo.commit("Make room", {f"shop/{topic}.py": "", f"shop/use_{topic}.py": f"from shop import {topic}\n"})
    change = GerritChange(repo, TOPICS.index(topic) + 1, f"Charge for each {topic}")
    own = {f"shop/{topic}.py": f"def {topic}_fee():\n    return 7\n"}
    change.upload(own)
    change.reply(
        change.comment(f"Could you use `{topic}_fee` with the {topic}s?", f"shop/{topic}.py", 1), "Done"
    )
    change.upload(own | {f"shop/use_{topic}.py": f"TOTAL = {topic}_fee()\n"})
    change.submit()


def topics(path):
    return sorted(Path(row["query"]["path"]).stem for row in read_rows(Path(path)))


def write_recipe(version, text):
    Path(f"releases/{version}").mkdir(parents=True, exist_ok=True)
    Path(f"releases/{version}/release.toml").write_text(text)


def audit_and_freeze(arb, version, grown, rejected=()):
    queue, log = f"work/{version}/queue.jsonl", f"work/{version}/verdicts.jsonl"
    lines = [
        f"{row['id']},{'noisy' if Path(row['query']['path']).stem in rejected else 'valid'}\n"
        for row in read_rows(Path(queue))
    ]
    Path("sheet.csv").write_text("sample_id,verdict\n" + "".join(lines))
    arb("audit", "import", queue, "sheet.csv", "--log", log, "--auditor", "ada")
    arb(*shlex.split(grown.json["freeze"])[1:])
    return json.loads(Path(f"benchmark/{version}/manifest.json").read_text())


@pytest.fixture
def parent(arb, repo):
    """v1.1, whose audit has rejected the newest of the three samples that were queued."""
    for topic in TOPICS[:6]:
        review(repo, topic)
    write_recipe("v1_1", RECIPE)
    Path("repos/acme__shop.toml").write_text("[tests]\ntimeout = 77\n")
    grown = arb("grow", "v1.1", "acme/shop", "--since", "2025-06-01", "--json")
    assert topics("work/v1_1/queue.jsonl") == ["loyalty", "refund", "voucher"], "the most recent"
    return audit_and_freeze(arb, "v1_1", grown, rejected=["loyalty"])


def test_a_child_grows_from_its_parent_with_one_command(arb, repo, parent):
    assert list(parent["excluded"].values()) == ["noisy"]
    review(repo, "gift")
    # As in a fresh clone of the benchmark's repository.
    shutil.rmtree("work")
    Path("repos/acme__shop.toml").unlink()
    grown = arb("grow", "v1.2", "--parent", "v1.1", "--json")
    assert topics("work/v1_2/queue.jsonl") == ["gift", "invoice", "parcel"]
    assert [(row["tried"], row["state"]) for row in grown.json["lanes"]] == [(0, "done")]
    child = audit_and_freeze(arb, "v1_2", grown, rejected=["gift"])
    assert (child["total"], len(child["excluded"])) == (4, 2)
    assert child["growth"]["tests"] == {"acme/shop": {"timeout": 77}}

    spent = arb("grow", "v1.3", "--parent", "v1.2", code=1)
    assert "Add repositories" in spent.out
    assert "Mine more" not in spent.out


def test_a_rejected_sample_enters_later_only_through_a_new_audit(arb, parent):
    freeze = ("freeze", "v2", "work/v1_1/queue.jsonl", "--parent", "v1.1")
    assert "rejected_before (1)" in arb(*freeze, "--allow-unaudited", code=1).err
    Path("sheet.csv").write_text(f"sample_id,verdict\n{next(iter(parent['excluded']))},valid\n")
    arb("audit", "import", "work/v1_1/queue.jsonl", "sheet.csv", "--log", "again.jsonl", "--auditor", "bob")
    arb(*freeze, "--log", "again.jsonl")
    assert "excluded" not in json.loads(Path("benchmark/v2/manifest.json").read_text())


@pytest.mark.parametrize("rule", ["before = 2028-06-01", "after_years = 0.5"])
def test_a_recipe_retires_samples_by_age(arb, repo, parent, rule):
    review(repo, "gift")
    write_recipe("v1_2", f"{RECIPE}\n[retire]\n{rule}\n")
    grown = arb("grow", "v1.2", "--parent", "v1.1", "--json")
    assert topics("work/v1_2/queue.jsonl") == ["gift"]
    [reason] = audit_and_freeze(arb, "v1_2", grown)["retired"].values()
    assert reason.startswith("it is from before 2028-0")
    assert topics("benchmark/v1_2/samples.jsonl") == ["gift", "voucher"]


def test_the_manifest_holds_no_path_or_secret_and_the_workspace_still_finds_the_clone(arb, tmp_path):
    clone = RepoBuilder(tmp_path / "private/till")
    review(clone, "coupon")
    Path("settings.toml").write_text('[tests]\nenv = { API_TOKEN = "hunter2" }\n')
    write_recipe("v1", RECIPE.replace("= 2", "= 1"))
    grown = arb("grow", "v1", clone.path / "shop", "--config", "settings.toml", "--json")
    manifest = audit_and_freeze(arb, "v1", grown)
    assert [(each["repo"], each["folder"]) for each in manifest["growth"]["repos"]] == [
        ("local/till", "shop/")
    ]
    assert not [word for word in (str(tmp_path), "hunter2") if word in json.dumps(manifest)]
    review(clone, "gift")
    arb("grow", "v2", "--parent", "v1")
    assert topics("work/v2/queue.jsonl") == ["gift"]


def test_the_monthly_workflow_opens_a_pull_request_with_the_queue(parent, tmp_path):
    dataset = RepoBuilder(tmp_path / "dataset")
    shutil.copytree("benchmark", dataset.path / "benchmark")
    dataset.commit("Freeze v1.1", {".gitignore": "work/\n"})
    dataset.git("clone", "--quiet", "--bare", ".", tmp_path / "origin.git")
    dataset.git("remote", "add", "origin", tmp_path / "origin.git")
    programs = {
        "gh": f'echo "$@" >> {tmp_path}/calls; test "$2" != edit',
        "arb": f'exec {sys.executable} -m curation "$@"',
    }
    Path("bin").mkdir()
    for name, script in programs.items():
        Path("bin", name).write_text(f"#!/bin/sh\n{script}\n")
        Path("bin", name).chmod(0o755)
    variables = tmp_path / "variables"
    variables.touch()
    runner = {
        "PATH": f"{tmp_path}/bin:{os.environ['PATH']}",
        "GITHUB_ENV": str(variables),
        "RUNNER_TEMP": str(tmp_path),
    }
    for step in yaml.safe_load(WORKFLOW.read_text())["jobs"]["grow"]["steps"][3:]:
        env = os.environ | runner | dict(line.split("=") for line in variables.read_text().split())
        subprocess.run(["bash", "-e", "-c", step["run"]], cwd=dataset.path, env=env, check=True)
    assert "pr create --head grow/v1_2" in Path("calls").read_text()
    assert "2 samples are queued" in Path("body.md").read_text()
    pushed = dataset.git("--git-dir", tmp_path / "origin.git", "diff", "--name-only", "main", "grow/v1_2")
    assert pushed.split() == [f"work/v1_2/{name}" for name in ("journal.jsonl", "queue.jsonl", "status.json")]


def test_neither_a_judge_nor_an_old_verdict_brings_back_what_was_left_out(arb, parent):
    queue = "work/v1_1/queue.jsonl"
    arb("audit", "judge", queue, "--log", "judged.jsonl", "--command", """echo '{"verdict": "valid"}'""")
    refused = arb("freeze", "v2", queue, "--parent", "v1.1", "--log", "judged.jsonl", code=1)
    assert "rejected_before (1)" in refused.err
    retired = read_rows(Path("benchmark/v1_1/samples.jsonl"))[0]["id"]
    arb("freeze", "v2", "--parent", "v1.1", "--retire", f"{retired}=noisy")
    refused = arb("freeze", "v3", queue, "--parent", "v2", "--log", "work/v1_1/verdicts.jsonl", code=1)
    assert "retired (1)" in refused.err


def test_a_child_passes_over_tasks_that_nothing_mines_and_keeps_a_repository_that_is_out_of_reach(
    arb, repo, parent
):
    parent["growth"]["added"]["abstention"] = 5
    Path("benchmark/v1_1/manifest.json").write_text(json.dumps(parent))
    arb("grow", "v1.2", "--parent", "v1.1")
    repo.path.rename("away")
    arb("grow", "v1.2", "--parent", "v1.1", "--budget", "0.001s")
    assert [each["name"] for each in json.loads(Path("work/v1_2/status.json").read_text())["opened"]] == [
        "acme/shop"
    ]
