"""`arb entry`, against a stand-in that is laid out as the original's dataset is."""

import hashlib
import json
import subprocess
from pathlib import Path

import pytest

from curation.repos.git import Repository
from curation.sandbox.sealed_checkout import SealedCheckout
from tests.support.samples import read_rows

SPY = """
import json
from curation.retrieval.protocol import Cost, Ranking

def search(request):
    task = request.query.task
    seen = {
        "tasks": sorted({task.name, *(query.task.name for query in request.shard.queries)}),
        "kind": repr(task),
        "history": len(request.history),
        "has_prose": bool(request.query.prose),
    }
    with open("seen.jsonl", "a") as log:
        log.write(json.dumps(seen) + "\\n")
    if "review_comment" in request.query.fields:
        raise ValueError("no comments")
    return Ranking(["nowhere.py", *request.candidates], cost=Cost(output_tokens=5))
"""


def test_an_entry_has_the_figures_of_the_published_evaluation_by_task_and_half(arb, dataset):
    made = arb("entry", "bm25", "--json")
    assert "have 5 samples, where accepted entries have 345" in made.err
    details = []
    for subset in made.json["bundles"]:
        arb(
            "eval-baseline",
            "--derived",
            f"data/benchmark/{subset}",
            "--ranker",
            "bm25",
            "--details",
            "d.jsonl",
        )
        details += read_rows(Path("d.jsonl"))
    dev = [row for row in details if hashlib.sha256(row["sample_id"].encode()).digest()[0] % 2 == 0]
    assert 0 < len(dev) < len(details)
    for half, rows in (("all", details), ("dev", dev)):
        figures = dict(made.json["figures"][half]["overall"])
        assert figures.pop("samples") == len(rows)
        means = {name: sum(row["metrics"][name] for row in rows) / len(rows) for name in figures}
        assert (len(figures), figures) == (7, pytest.approx(means))
    assert made.json["figures"]["all"]["trace2code"]["samples"] == 2
    assert json.loads(Path("entry/entry.json").read_text()) == made.json
    sums = dict(line.split()[::-1] for line in Path("entry/SHA256SUMS").read_text().splitlines())
    assert "rankings.jsonl" in sums
    assert sums == {name: hashlib.sha256(Path("entry", name).read_bytes()).hexdigest() for name in sums}
    page = Path("entry/README.md").read_text()
    assert all(text in page for text in ("## The dev half", "Nothing was tuned", "ordinary condition"))


def test_a_retriever_learns_nothing_of_the_task_and_a_failure_scores_zero(arb, dataset):
    Path("spy.py").write_text(SPY)
    assert "--tuned-on" in arb("entry", "spy:search", code=2).err
    assert not Path("data").exists()
    made = arb("entry", "spy:search", "--tuned-on", "Nothing | at <all>", "--json").json
    first, *others = read_rows(Path("seen.jsonl"))
    assert others == [first] * 4
    assert (first["tasks"], first["history"], first["has_prose"]) == ([""], 0, True)
    assert set(made["figures"]["all"]["comment2context"].values()) == {0, 1}
    assert len(made["failed"]) == 1
    rankings = {row["sample_id"]: row for row in read_rows(Path("entry/rankings.jsonl"))}
    assert rankings.pop(made["failed"][0])["ranked_files"] == []
    assert all(row["ranked_files"][0] == "nowhere.py" for row in rankings.values())
    assert "| Nothing \\| at \\<all\\> |" in Path("entry/README.md").read_text()


def test_hybrid_needs_no_clone_and_an_entry_is_never_overwritten(arb, dataset):
    assert "The entry is entry/README.md" in arb("entry", "hybrid").out
    assert "advantages" not in json.loads(Path("entry/entry_summary.json").read_text())
    fused = arb("entry", "fusion(bm25, hybrid)", "--tuned-on", "Nothing", "--out", "fused", "--json").json
    assert "ordinary condition" in fused["source_access"]
    assert "not an empty folder" in arb("entry", "bm25", code=2).err


def test_a_checkout_for_an_entry_holds_one_commit_and_nothing_of_another(repo, tmp_path):
    commits = [repo.commit(f"Step {number}", {"step.py": f"STEP = {number}\n"}) for number in range(3)]
    checkout = SealedCheckout(Repository(repo.path / ".git"), tmp_path / "tree", has_history=False)

    def git(*arguments):
        return subprocess.check_output(["git", "-C", checkout.root, *arguments], text=True, errors="replace")

    for number in (1, 2, 0):
        checkout.move_to(commits[number])
        objects = git("cat-file", "--batch-all-objects", "--batch")
        assert git("log", "--format=%H").split() == [commits[number]]
        assert (objects.count("STEP = "), objects.count("\nauthor ")) == (1, 1)
        assert (checkout.root / "step.py").read_text() == f"STEP = {number}\n"
