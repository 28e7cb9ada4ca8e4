import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from curation.core.schemas import violations
from curation.corpus.profiles.published import Published
from curation.repos.git import Repository
from curation.retrieval.retrievers.bm25 import BM25
from curation.samples.reading import load_samples
from curation.versions.freeze import write_version
from curation.workspace.version import Version
from tests.support.bundles import forge, members_of, seal, tree_of
from tests.support.samples import row, write_rows


def test_a_bundle_has_the_published_layout(bundle, workspace, rows):
    members = members_of(bundle)
    assert bundle == workspace / "releases/v1/agent_retrieval_bench_v1.tar.zst"
    digest = hashlib.sha256(bundle.read_bytes()).hexdigest()
    assert Path(f"{bundle}.sha256").read_text() == f"{digest}  releases/v1/{bundle.name}\n"
    for line in members["corpus/v1/corpus_manifest.jsonl"].splitlines():
        assert json.loads(line)["chunks_path"].removeprefix("data/") in members
    for name in ("lexical", "bm25", "repomap"):
        summary = json.loads(members[f"eval/v1/{name}_summary.json"])
        details = [json.loads(line) for line in members[f"eval/v1/{name}_details.jsonl"].splitlines()]
        assert [row["sample_id"] for row in details] == [row["id"] for row in rows]
        assert not [*violations("summary", summary), *violations("details", details[0])]
    assert b"| bm25 | all_files | 4 |" in members["reports/v1/model_leaderboard.md"]


def test_the_same_input_gives_the_same_bytes_anywhere(tmp_path, workspace):
    digests = set()
    for number, (zone, locale) in enumerate([("UTC", "C"), ("Asia/Tokyo", "C.UTF-8")], 1):
        root = shutil.copytree(workspace, tmp_path / f"copy {number}")
        env = os.environ | {
            "TZ": zone,
            "LC_ALL": locale,
            "PYTHONHASHSEED": str(number),
            "ARB_CACHE": str(root / "c"),
        }
        command = [sys.executable, "-m", "curation", "release", "v1", "--jobs", str(number), "--json"]
        digests.add(json.loads(subprocess.check_output(command, cwd=root, env=env))["sha256"])
    assert len(digests) == 1


def test_a_rerun_does_nothing_until_an_input_or_an_output_changes(arb, bundle, workspace):
    def rerun():
        return arb("release", "v1", "--root", workspace, "--json").json["up_to_date"]

    content = bundle.read_bytes()
    assert rerun()
    shutil.rmtree(workspace / "corpus/v1")
    assert rerun()
    assert (workspace / "corpus/v1/corpus_manifest.jsonl").exists()
    bundle.write_bytes(b"damaged")
    assert (rerun(), bundle.read_bytes()) == (False, content)
    (workspace / "eval/v1/mine_summary.json").write_text("{}")
    (workspace / "releases/v1/release.toml").write_text('baselines = ["bm25"]')
    assert not rerun()
    packed = {name for name in members_of(bundle) if name.startswith("eval/")}
    assert packed == {"eval/v1/bm25_summary.json", "eval/v1/bm25_details.jsonl"}
    assert set(os.listdir(workspace / "eval/v1")) == {
        "bm25_summary.json",
        "bm25_details.jsonl",
        "mine_summary.json",
    }


def test_the_overall_table_is_printed_only_where_tasks_differ(arb, workspace, rows):
    assert "overall (protocol published)" in arb("release", "v1", "--root", workspace, "-j", 1).out
    write_rows(workspace / "benchmark/v2/samples.jsonl", rows[:1])
    printed = arb("release", "v2", "--root", workspace, "-j", 1).out
    assert "code2test (protocol published)" in printed
    assert "overall (" not in printed


def test_a_changed_frozen_file_stops_the_release(arb, workspace):
    write_version(Version(workspace, "v2"), load_samples([workspace / "benchmark/v1"]))
    with (workspace / "benchmark/v2/trace2code.jsonl").open("a") as stream:
        stream.write("\n")
    assert (
        "trace2code.jsonl: changed since it was frozen"
        in arb("release", "v2", "--root", workspace, code=1).err
    )


def test_a_missing_commit_stops_it_unless_skips_are_allowed(arb, workspace, rows):
    write_rows(workspace / "benchmark/v1/samples.jsonl", [*rows, row("lost")])
    assert f"acme/shop@{'a' * 40} is missing" in arb("release", "v1", "--root", workspace, code=1).err
    assert "bm25 left out 1 samples" in arb("release", "v1", "--root", workspace, "--allow-skips").out
    arb("release", "v1", "--root", workspace, code=1)


def test_a_downloaded_workspace_gives_its_corpus_and_keeps_its_files(arb, bundle, tmp_path):
    seal(tmp_path / "data/releases/v1" / bundle.name, bundle.read_bytes())
    arb("download-benchmark", "--version", "v1", "--skip-download")
    shutil.rmtree("shop")
    Path("repos/acme__shop.git").unlink()
    shutil.rmtree("cache")
    before = tree_of(tmp_path / "data")
    rebuilt = Path(arb("release", "v1", "--root", "data", "--json").json["bundle"])
    assert rebuilt == Path("data/rebuilt/releases/v1", bundle.name)
    assert tree_of(tmp_path / "data").items() >= before.items()
    assert members_of(rebuilt)["eval/v1/bm25_details.jsonl"] == before["eval/v1/bm25_details.jsonl"]


def edit(members, name, old, new):
    assert old in members[name]
    return members | {name: members[name].replace(old, new, 1)}


def chunk_file(members):
    return next(name for name in members if name.endswith(".chunks.jsonl"))


def unpinned(members):
    return {name: content for name, content in members.items() if not name.endswith("contents.json")}


@pytest.mark.parametrize(
    ("tamper", "message"),
    [
        (
            lambda m: edit(m, chunk_file(m), b"Shop", b"Shoe"),
            ".chunks.jsonl differs from what contents.json lists",
        ),
        (lambda m: m | {"eval/v1/extra": b""}, "eval/v1/extra differs"),
        (lambda m: unpinned(m) | {chunk_file(m): b"{}\n"}, ".chunks.jsonl is truncated"),
        (
            lambda m: edit(unpinned(m), "eval/v1/bm25_summary.json", b'"MRR": ', b'"MRR": -'),
            "but its details give",
        ),
        (
            lambda m: edit(unpinned(m), "eval/v1/bm25_details.jsonl", b'"MRR": ', b'"MRR": -'),
            "MRR does not follow",
        ),
    ],
)
def test_verify_finds_tampering_behind_a_matching_checksum(arb, bundle, tamper, message):
    assert arb("verify", bundle, "--json").json["summaries"] == 3
    assert message in arb("verify", forge(bundle, tamper(members_of(bundle))), code=1).err


def test_verify_accepts_a_bundle_that_pins_no_members_and_says_so(arb, bundle):
    assert (
        arb("verify", forge(bundle, unpinned(members_of(bundle))), "--json").json["members_pinned"] is False
    )


def test_report_models_orders_by_mrr_and_demands_baselines(arb, bundle, workspace):
    flags = ("--eval-dir", workspace / "eval/v1", "--out", "r.md", "--required-baseline", "bm25")
    assert arb("report-models", *flags).json["json"] == "r.json"
    overall = [row for row in json.loads(Path("r.json").read_text())["rows"] if row["task"] == "overall"]
    assert {row["model_label"] for row in overall} == {"lexical", "bm25", "aider-style-repomap"}
    assert [row["MRR"] for row in overall] == sorted((row["MRR"] for row in overall), reverse=True)
    assert arb("report-models", *flags, "--required-baseline", "x", code=1).json[
        "missing_required_baselines"
    ] == ["x"]


def test_verify_refuses_ranks_of_anything_but_the_gold(arb, bundle):
    members = edit(
        unpinned(members_of(bundle)),
        "eval/v1/bm25_details.jsonl",
        b'"gold_ranks": {',
        b'"gold_ranks": {"x": null, ',
    )
    assert "its gold files are not the version's" in arb("verify", forge(bundle, members), code=1).err


def test_verify_refuses_a_sample_that_is_scored_twice(arb, bundle):
    members = unpinned(members_of(bundle))
    name = "eval/v1/bm25_details.jsonl"
    members[name] += members[name].splitlines(keepends=True)[0]
    assert "scores ship more than once" in arb("verify", forge(bundle, members), code=1).err


def test_a_long_licence_is_carried_whole_although_chunk_files_cut_it(arb, repo):
    text = "Apache License\nVersion 2.0\n" + "terms " * 2000
    commit = repo.commit("Start", {"LICENSE": text})
    write_rows(Path("benchmark/v1/samples.jsonl"), [row(gold=["LICENSE"], commit=commit)])
    arb("build-corpus", "--derived", "benchmark/v1", "--out", "corpus/v1")
    arb("release", "v1")
    assert Path("reports/v1/licenses/acme__shop/LICENSE").read_text() == text


def test_a_child_version_reads_and_scores_only_its_new_sample(
    arb, bundle, workspace, repo, rows, monkeypatch
):
    commit = repo.append("More", {"README.md": "More.\n"})
    child = write_rows(Path("child.jsonl"), [*rows, row("new", commit=commit)])
    write_version(Version(workspace, "v2"), load_samples([child]))
    Path(workspace, "releases/v2").mkdir(parents=True)
    Path(workspace, "releases/v2/release.toml").write_text('protocol = "published"\nprofile = "published"\n')
    trees = []
    chunked = []
    ranked = []
    for owner, name, seen in (
        (Repository, "tree", trees),
        (Published, "chunk", chunked),
        (BM25, "rank", ranked),
    ):
        real = getattr(owner, name)
        monkeypatch.setattr(
            owner, name, lambda *given, real=real, seen=seen: seen.append(given[1]) or real(*given)
        )
    arb("release", "v2", "--root", workspace, "--jobs", 1)
    assert (trees, [text[-6:] for text in chunked]) == ([commit], ["More.\n"])
    assert {request.snapshot.ref.commit for request in ranked} == {commit}


def test_only_results_that_it_would_overwrite_send_a_release_elsewhere(arb, workspace):
    def bundle_of():
        return Path(arb("release", "v1", "--root", workspace, "-j", 1, "--json").json["bundle"])

    recipe = workspace / "releases/v1/release.toml"
    recipe.parent.mkdir(parents=True)
    recipe.write_text("[gates]\nmax_repo_share = 0.1\n")
    arb("release", "v1", "--root", workspace, "-j", 1, code=1)
    recipe.unlink()
    theirs = workspace / "eval/v1/bm25_summary.json"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("theirs")
    assert ("rebuilt" in bundle_of().parts, theirs.read_text()) == (True, "theirs")
    theirs.rename(theirs.with_name("other_summary.json"))
    assert bundle_of().parent == recipe.parent
