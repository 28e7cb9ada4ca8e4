"""The real clients against a stand-in."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from huggingface_hub import constants

from tests.support.bundles import tree_of
from tests.support.hub import TOKEN, run_python
from tests.support.samples import row, write_rows
from tests.support.server import CUT, Reply, script

REPO = ("--repo-id", "acme/bench")
PUBLISH = ("publish", "v1", "--root", "work", *REPO, "--json")
BUNDLE = "releases/v1/agent_retrieval_bench_v1.tar.zst"
LOAD = """
import datasets, json, os
datasets.config.USE_PARQUET_EXPORT = False
place = {!r}
found = {{}}
for config in datasets.get_dataset_config_names(place):
    found[config] = {{split: len(rows) for split, rows in datasets.load_dataset(place, config).items()}}
found["streamed"] = [r["gold_files"] for r in datasets.load_dataset(place, "trace2code", split="v1", streaming=True)]
print(json.dumps(found), flush=True)
# After streaming, pyarrow's threads sometimes abort an interpreter that is shutting down.
os._exit(0)
"""


@pytest.fixture
def hub(empty_hub, bundle):
    return empty_hub


def release_child(arb, rows):
    new = row(
        "extra",
        text="Total a basket with its discount",
        gold=["tests/test_basket.py"],
        commit=rows[0]["base_commit"],
    )
    arb(
        "freeze",
        "v1.1",
        write_rows(Path("new.jsonl"), [new]),
        "--parent",
        "v1",
        "--allow-unaudited",
        "--root",
        "work",
    )
    arb("release", "v1.1", "--root", "work")


def test_two_versions_load_with_datasets_and_both_forms_score_alike(arb, hub, rows, tmp_path):
    assert "is public" in arb(*PUBLISH, "--public").err
    card = (
        hub.files["README.md"].decode().replace("license: other", "license: mit") + "\nA maintainer's note.\n"
    )
    hub.add_commit({"README.md": card.encode()})
    release_child(arb, rows)
    arb("publish", "v1.1", "--root", "work", *REPO, "--public")
    card = hub.files["README.md"].decode()
    assert all(
        text in card for text in ("A maintainer's note.", "## Version v1\n", "## Version v1_1\n", "Unaudited")
    )
    assert (yaml.safe_load(card.split("---\n")[1])["license"], set(hub.refs)) == (
        "mit",
        {"main", "v1", "v1_1"},
    )
    loaded = run_python(LOAD.format("acme/bench"), hub.environment(tmp_path / "hf"))
    assert loaded.pop("streamed") == [["shop/prices.py"], ["shop/shipping.py"]]
    sizes = {
        "code2test": (1, 2),
        "comment2context": (1, 1),
        "trace2code": (2, 2),
        "qrels": (4, 5),
        "files": (9, 9),
        "labels": (4, 5),
        "snapshots": (21, 21),
        "roles": (7, 7),
        "corpus": (9, 9),
        **dict.fromkeys(("queries", "default", "top_ranked"), (4, 5)),
    }
    assert loaded == {config: {"v1": old, "v1_1": new} for config, (old, new) in sizes.items()}
    shutil.rmtree("shop")
    shutil.rmtree("cache")
    for folder, flags in (("whole", ()), ("packed", ("--packed",))):
        assert len(arb("download-benchmark", "--all", *REPO, "--local-dir", folder, *flags).json) == 2
        for version in ("v1", "v1_1"):
            summary = arb(
                "eval-repomap", "--derived", f"{folder}/benchmark/{version}", "--out", "s.json"
            ).json
            assert (
                summary["metrics"]
                == json.loads(Path(f"work/eval/{version}/repomap_summary.json").read_text())["metrics"]
            )
    assert (
        "has no version v1_1"
        in arb("download-benchmark", "--version", "v1.1", *REPO, "--revision", "v1", code=1).err
    )


def test_a_staged_folder_loads_and_needs_no_network(arb, hub, tmp_path):
    arb(*PUBLISH, "--stage", "staged")
    staged = tree_of(Path("staged"))
    assert (arb(*PUBLISH, "--stage", "staged").json["files_added"], tree_of(Path("staged")), hub.calls) == (
        0,
        staged,
        [],
    )
    assert b"| acme/shop | MIT |" in staged["DATA_LICENSE.md"]
    assert b"Permission is hereby granted" in staged["reports/v1/licenses/acme__shop/LICENSE"]
    assert run_python(LOAD.format("staged"), hub.environment(tmp_path / "hf"))["qrels"] == {"v1": 4}


@pytest.mark.full
def test_the_manual_path_works_as_the_card_types_it(arb, hub, tmp_path):
    arb(*PUBLISH)
    env = hub.environment(tmp_path / "hf") | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    by_hand = hub.files["README.md"].decode().split("By hand:")[1].split("```")[1].removeprefix("sh")
    subprocess.run(["bash", "-eo", "pipefail", "-c", by_hand], env=env, check=True)
    arb("validate", *Path("data/benchmark/v1").glob("*.jsonl"))
    for command in ("eval-baseline", "eval-repomap"):
        arb(
            command,
            "--derived",
            "data/benchmark/v1",
            "--corpus",
            "data/corpus/v1",
            "--out",
            f"mine/{command}_summary.json",
        )
    assert arb("report-models", "--eval-dir", "mine").json["summaries"] == 2


def test_a_published_version_never_changes_but_takes_later_entries(arb, hub):
    arb(*PUBLISH)
    tagged = hub.refs["v1"]
    assert (arb(*PUBLISH).json["files_added"], hub.refs["main"]) == (0, tagged)
    arb("eval", "grep", "--derived", "work/benchmark/v1", "--out", "grep_summary.json")
    arb(*PUBLISH, "--entry", "grep_summary.json")
    assert (b"| grep-strict |" in hub.files["README.md"], hub.refs["v1"]) == (True, tagged)
    Path("work/releases/v1/release.toml").write_text('baselines = ["bm25"]')
    arb("release", "v1", "--root", "work")
    assert "already published in acme/bench, with other bytes" in arb(*PUBLISH, code=1).err


@pytest.mark.parametrize("fault", ["412", "429", "500", "cut upload", "landed unseen", "tag fails"])
def test_a_transient_fault_ends_in_exactly_one_whole_commit(arb, hub, fault, pauses):
    def once(call):
        if "/commit/" not in call.path:
            return None
        hub.intercept = script()
        if fault == "412":
            hub.add_commit({"notes.txt": b"theirs"})
            return None
        # The commit lands, but its answer is lost.
        hub.answer(call)
        return CUT

    hub.intercept = {
        "429": script(("/commit/", Reply({}, 429, {"RateLimit": '"api";r=0;t=42'}))),
        "500": script(("/commit/", Reply({}, 500))),
        "cut upload": script(*[("/lfs/", CUT)] * 8),
        "tag fails": script(("/tag/", Reply({}, 503))),
    }.get(fault, once)
    arb(*PUBLISH)
    assert [BUNDLE in files for files in hub.commits.values()].count(True) == 1
    assert (hub.refs["v1"], hub.files[BUNDLE]) == (hub.refs["main"], Path("work", BUNDLE).read_bytes())
    assert ("notes.txt" in hub.files, 42 in pauses) == (fault == "412", fault == "429")


def test_lasting_faults_publish_nothing(arb, hub, monkeypatch):
    for status, message in ((403, "needs write access"), (502, "The Hub failed 5 times")):
        hub.intercept = lambda call, status=status: "/commit/" in call.path and Reply({}, status)
        assert message in arb(*PUBLISH, "--public", code=1).err
    assert "exists and is public" in arb(*PUBLISH, "--private", code=1).err
    monkeypatch.delenv("HF_TOKEN")
    assert "needs a token" in arb(*PUBLISH, code=2).err
    assert (hub.files, list(hub.refs)) == ({}, ["main"])


def test_a_private_download_needs_its_token_survives_a_cut_and_catches_damage(arb, hub, monkeypatch):
    arb(*PUBLISH, "--private")
    monkeypatch.delenv("HF_TOKEN")
    download = ("download-benchmark", "--version", "v1", *REPO)
    whole = hub.files[BUNDLE]
    assert "answered 401" in arb(*download, code=1).err
    hub.intercept = lambda call: call.method == "GET" and call.path.endswith(".zst") and Reply(whole[::-1])
    assert "wrong checksum" in arb(*download, "--hf-token", TOKEN, code=1).err
    cuts = [Reply(whole[:999], headers={"Content-Length": len(whole)})]
    hub.intercept = lambda call: call.method == "GET" and call.path.endswith(".zst") and cuts and cuts.pop()
    assert arb(*download, "--hf-token", TOKEN).json["extracted"]
    assert (Path("data", BUNDLE).read_bytes(), cuts) == (whole, [])


def test_no_licence_and_a_secret_stop_it_until_the_recipe_names_them(arb, repo):
    commit = repo.commit("Start", {"a.py": "x = 1"})
    write_rows(
        Path("work/benchmark/v1/s.jsonl"), [row(text="Use ghp_" + "aB3" * 12, gold=["a.py"], commit=commit)]
    )
    accepted = ["", 'accept_unlicensed = ["acme/shop"]', 'accept_secrets = ["s1"]']
    for count, message in enumerate(
        ("no recognised licence at the base commits of acme/shop", "live secret", ""), 1
    ):
        arb("release", "v1", "--root", "work")
        Path("work/releases/v1/release.toml").write_text("[publish]\n" + "\n".join(accepted[:count]))
        assert message in arb(*PUBLISH, "--stage", "staged", code=int(bool(message))).err


def test_a_damaged_index_is_named(arb, hub):
    arb(*PUBLISH)
    hub.add_commit({"releases/v1/release.json": b"{"})
    assert (
        "release.json:1: not valid JSON"
        in arb("download-benchmark", "--version", "v1", "--packed", *REPO, code=1).err
    )


def test_a_download_that_died_goes_on_from_where_it_was(arb, hub, monkeypatch):
    arb(*PUBLISH)
    monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 100)
    download = ("download-benchmark", "--version", "v1", *REPO)
    whole = hub.files[BUNDLE]
    cut = Reply(whole[:900], headers={"Content-Length": len(whole)})
    hub.intercept = lambda call: (
        call.path.endswith(".zst") and (Reply({}, 403) if call.headers["Range"] else cut)
    )
    arb(*download, code=1)
    hub.intercept = script()
    arb(*download)
    assert (hub.calls[-1].headers["Range"], Path("data", BUNDLE).read_bytes()) == ("bytes=900-", whole)


@pytest.mark.full
@pytest.mark.parametrize(
    ("status", "times", "message"),
    [(503, 1, ""), (403, 99, "needs write access")],
)
def test_publishing_over_xet_is_retried_or_explained(arb, hub, tmp_path, status, times, message):
    def xet(call):
        nonlocal times
        if call.path.startswith("/v1/xorbs/") and times > 0:
            return Reply({}, status)
        if "/preupload/" in call.path and any(each.path.startswith("/v1/xorbs/") for each in hub.calls):
            times -= 1
        return None

    # The stand-in cannot put files together from their chunks.
    arb(*PUBLISH, "--stage", "staged")
    hub.lfs = {hashlib.sha256(data).hexdigest(): data for data in tree_of(Path("staged")).values()}
    hub.intercept = xet
    quick = {
        "HF_HUB_DISABLE_XET": "0",
        "HF_XET_CLIENT_RETRY_MAX_ATTEMPTS": "1",
        "HF_XET_CLIENT_RETRY_BASE_DELAY": "10ms",
    }
    command = [sys.executable, "-m", "curation", *PUBLISH]
    done = subprocess.run(
        command, env=hub.environment(tmp_path / "hf") | quick, capture_output=True, text=True
    )
    assert (done.returncode, message in done.stderr) == (int(bool(message)), True), done.stderr
    assert "\x1b" not in done.stderr
    assert (BUNDLE in hub.files, bool(hub.xorbs)) == (not message, not message)
