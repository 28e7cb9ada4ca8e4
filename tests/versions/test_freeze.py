import json
import os
import subprocess
import sys
import tracemalloc
from collections import Counter
from pathlib import Path

import pytest

from curation.core.errors import DataError
from curation.core.schemas import violations
from curation.samples.sample import Sample
from curation.versions.selection import select
from curation.versions.splits import split
from curation.workspace.recipe import Balance, Range, Recipe, Splits
from tests.support.bundles import tree_of
from tests.support.repos import CUSTOMS, CUSTOMS_TEST
from tests.support.samples import read_rows, row, write_rows

ROOT = ("--root", "work")
CHILD = ("freeze", "V1.1", "new.jsonl", "--parent", "v1", *ROOT, "--json")
TITLE = "Charge a customs fee on parcels sent abroad"


@pytest.fixture
def new(workspace, rows):
    texts = {
        "good": "Total a basket with its discount",
        "noisy": "Baskets may be emptied",
        "open": "Count the items",
    }
    made = [
        row(id, text=text, gold=["tests/test_basket.py"], commit=rows[0]["base_commit"])
        for id, text in texts.items()
    ]
    return write_rows(Path("new.jsonl"), made)


def audit(arb, file, verdicts):
    Path("sheet.csv").write_text("sample_id,verdict\n" + "".join(f"{id},{v}\n" for id, v in verdicts.items()))
    arb("audit", "import", file, "sheet.csv", "--log", "log.jsonl", "--auditor", "ada", "--kind", "model")


def manifest(version="v1_1"):
    return json.loads(Path(f"work/benchmark/{version}/manifest.json").read_text())


def test_v1_grows_into_v1_1_with_audited_samples_and_a_proposal(arb, repo, workspace, new):
    repo.append(TITLE, CUSTOMS | CUSTOMS_TEST)
    proposal = arb("propose", f"{repo.path}@HEAD", "--name", "acme/shop", *ROOT, "--json").json["sample"]
    audit(arb, new, {"good": "valid", "noisy": "noisy"})
    audit(arb, "work/benchmark/proposals", {proposal["id"]: "valid"})
    before = tree_of(workspace / "benchmark/v1")
    command = (*CHILD, "work/benchmark/proposals", "--log", "log.jsonl")
    planned = arb(*command, "--dry-run").json
    assert {drop["id"]: drop["reason"] for drop in planned["not_entering"]} == {
        "noisy": "noisy",
        "open": "unaudited",
    }
    assert not (workspace / "benchmark/v1_1").exists()
    arb(*command)
    assert "The audit of 2 samples is model-labelled" in arb("release", "V1.1", *ROOT).out
    assert tree_of(workspace / "benchmark/v1") == before
    assert set(before["samples.jsonl"].splitlines()) < set(
        Path("work/benchmark/v1_1/samples.jsonl").read_bytes().splitlines()
    )
    assert (manifest()["labels"], manifest()["parent"]["version"]) == ({"inherited": 4, "model": 2}, "v1")
    assert not list(violations("manifest", manifest()))
    arb("validate", *Path("work/benchmark/v1_1").glob("*.jsonl"))
    assert "already frozen" in arb(*command, code=1).err


def test_unaudited_rows_enter_only_when_allowed_and_leaked_ones_never(arb, new):
    assert "--allow-unaudited" in arb(*CHILD, code=1).err
    audit(arb, new, {"good": "leaked"})
    assert arb(*CHILD, "--log", "log.jsonl", "--allow-unaudited").json["left_out"] == {"leaked": 1}
    assert manifest()["unaudited_ids"] == ["noisy", "open"]


def test_retiring_and_correcting_are_recorded_and_shown_by_diff(arb, new, rows):
    write_rows(new, [rows[0] | {"gold": {"related_tests": ["tests/test_basket.py"]}}])
    assert "no sample gone" in arb(*CHILD, "--retire", "gone=why", code=2).err
    assert "ID=REASON" in arb(*CHILD, "--retire", "cents", code=2).err
    arb(*CHILD, "--allow-unaudited", "--retire", "cents=too | vague", "--correct", "ship=wrong test")
    changes = arb("diff", "v1", "v1.1", *ROOT, "--json", "--notes", "notes.md").json
    assert [(c["change"], c["id"], c["fields"], c["reason"]) for c in changes] == [
        ("retired", "cents", [], "too | vague"),
        ("changed", "ship", ["gold.related_tests"], "wrong test"),
    ]
    assert "| too \\| vague |" in Path("notes.md").read_text()


def test_the_starter_and_a_draft_cannot_be_parents(arb, new):
    Path("work/releases/v2").mkdir(parents=True)
    Path("work/releases/v2/release.toml").write_text('name = "arb_starter"')
    arb("freeze", "v2", new, "--allow-unaudited", *ROOT)
    assert "download-benchmark" in arb("freeze", "v3", new, "--parent", "v2", *ROOT, code=1).err
    assert "cannot be a parent" in arb("freeze", "v3", new, "--parent", "draft", *ROOT, code=2).err


KILL_AT = """
import os, sys
from curation.cli import main
steps = [int(sys.argv.pop(1))]
def count(event, arguments):
    if event in ("open", "os.rename", "os.mkdir") and ".partial" in str(arguments[0]):
        steps[0] -= 1
        if steps[0] < 0:
            os.kill(os.getpid(), 9)
sys.addaudithook(count)
main()
"""


def test_a_kill_at_any_point_leaves_no_half_version(new, workspace):
    for step in range(0, 99, 4):
        if not subprocess.run(
            [sys.executable, "-c", KILL_AT, str(step), *CHILD, "--allow-unaudited"]
        ).returncode:
            break
        assert not (workspace / "benchmark/v1_1").exists()
    assert step > 8
    assert len(read_rows(workspace / "benchmark/v1_1/samples.jsonl")) == 7
    assert not [name for name in os.listdir(workspace / "benchmark") if name.endswith(".partial")]


def pool():
    """Ten strong samples about one file, and six weak ones spread out."""
    places = [("a/hot", "core.py", 0.9)] * 10 + [(f"a/r{n % 2}", f"f{n}.go", 0.1 * n) for n in range(6)]
    return [
        Sample(
            row(f"s{n}", "trace2code", f"failure {'abcdefghijklmnop'[n]}", [path], repo=repo)
            | {
                "metadata": {
                    "evidence": {"strength": strength},
                    "pr": n // 2,
                    "created_at": f"{2010 + n}-01-01",
                }
            }
        )
        for n, (repo, path, strength) in enumerate(places)
    ]


def chosen(samples, **settings):
    outcomes = select([], samples, Recipe(Path("r.toml"), **settings), {}, {})
    return [outcome for outcome in outcomes if isinstance(outcome, Sample)]


def test_selection_meets_the_caps_with_the_best_evidence_in_any_order():
    settings = {
        "targets": {"trace2code": Range(min=5, max=6)},
        "balance": Balance(max_gold_file_share=0.5, min_languages=2),
    }
    kept = chosen(pool(), **settings)
    assert Counter(sample.gold_files[0] for sample in kept) == {
        "core.py": 3,
        "f3.go": 1,
        "f4.go": 1,
        "f5.go": 1,
    }
    assert chosen(pool()[::-1], **settings) == kept
    assert {
        sample.repo for sample in chosen(pool(), targets={"trace2code": 3}, balance=Balance(min_repos=3))
    } == {"a/hot", "a/r0", "a/r1"}
    assert chosen(pool(), targets={"trace2code": "unchanged"}) == []


@pytest.mark.parametrize("cap", ["max_pr_share", "max_gold_file_share", "max_repo_share"])
def test_memory_for_a_cap_grows_only_in_step_with_the_samples(cap):
    def peak(count):
        samples = [
            Sample(row(f"s{n}", gold=[f"tests/test_{n}.py"], repo=f"acme/r{n}", metadata={"pr": n + 1}))
            for n in range(count)
        ]
        tracemalloc.start()
        assert len(select([], samples, Recipe(Path(), balance=Balance(**{cap: 0.5})), {}, {})) == count
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(800) < 8 * peak(200)


def test_what_is_lacking_is_said_with_where_to_mine():
    with pytest.raises(
        DataError, match=r"(?s)12 of 16 fit, and 14 are needed. Mine more outside a/hot.*min_repos: 3 of 4"
    ):
        chosen(
            pool(), targets={"trace2code": Range(min=14)}, balance=Balance(max_repo_share=0.5, min_repos=4)
        )


def test_splits_keep_a_pull_request_and_a_repository_on_one_side():
    def sides(**rules):
        return split(pool(), Recipe(Path("r.toml"), splits=Splits(**rules)), {})

    assert {len(ids) for ids in sides(by="repo").values()} == {10, 6}
    by_time = sides(by="time", cutoff="2013-01-01")
    assert by_time["dev"] == ["s0", "s1", "s2"]
    assert "s3" not in by_time["test"]
    assert "s4" in by_time["test"]


def test_no_report_lands_in_a_frozen_version_or_on_its_own_twin(arb, new):
    arb(*CHILD, "--allow-unaudited")
    arb("eval", "bm25", new, "--out", "e/bm25_summary.json")
    for out in ("work/benchmark/v1_1/manifest.md", "work/benchmark/v1_1/deep/board.md", "board.json"):
        arb("report-models", "--eval-dir", "e", "--out", out, code=2)
    assert manifest()["total"] == 7
