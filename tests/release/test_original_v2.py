"""What the original's users type, against a stand-in that is laid out as its dataset is."""

import json
import shlex
from pathlib import Path

import pytest

from curation.release.hub.licence_ids import licence_metadata
from curation.release.hub.original import CURRENT_IDS
from tests.support.bundles import bundle_name, forge, tree_of
from tests.support.embedder import Embedder
from tests.support.samples import no_gold_row, read_rows, row, write_rows

NATURAL = "v2_selective_retrieval_natural"
SEQUENCE = """
releases
download-benchmark --all --local-dir data --force
download-benchmark --version v2_trace2code --local-dir data --force
download-benchmark --version v2_selective_retrieval_balanced --local-dir data --force
download-benchmark --version v2_selective_retrieval_natural --local-dir data --force
validate data/benchmark/v2_abstention/samples.jsonl
merge-corpus-manifests --local-dir data
eval-baseline --derived data/benchmark/v2_trace2code --corpus data/corpus/v2_trace2code
eval-repomap --derived data/benchmark/v2_trace2code --corpus data/corpus/v2_trace2code
eval-embedding --version v2_code2test --model {model} --device cpu --batch-size 2 --query-batch-size 2 --resume-details
eval-selective-baseline --derived data/benchmark/v2_selective_retrieval_natural --corpus data/corpus/v2_selective_mixed
"""


def run_sequence(arb, model):
    return [arb(*shlex.split(line)) for line in SEQUENCE.format(model=model).strip().split("\n")]


def test_the_sequence_runs_unchanged(arb, dataset, monkeypatch):
    with Embedder() as api:
        monkeypatch.setenv("OPENAI_BASE_URL", api.url)
        _, everything, *_, validated, merged, _, _, embedded, selective = run_sequence(arb, "openai:small")
    assert [each["version"] for each in everything.json["releases"]] == list(CURRENT_IDS)
    assert not Path("data/benchmark/v1").exists()
    assert validated.json[0]["warnings_by_id"] == {}
    assert (merged.json["input_rows"], merged.json["unique_snapshots"], merged.json["duplicates"]) == (
        6,
        3,
        3,
    )
    assert embedded.json["evaluated"] == 1
    assert (selective.json["positive_evaluated"], selective.json["no_gold_evaluated"]) == (5, 1)

    # With no --corpus the snapshots are found beside it, and samples without gold are skipped.
    plain = arb(
        "eval-baseline",
        "--derived",
        f"data/benchmark/{NATURAL}",
        "--out",
        "data/eval/v2_selective/a_summary.json",
    )
    assert (plain.json["evaluated"], plain.json["skipped"]) == (5, {"no_gold": 1})
    arb("report-models", "--eval-dir", "data/eval/v2_selective", "--out", "models.md")
    assert "lexical" in Path("models.md").read_text()
    assert arb("eval-baseline", "--derived", "data/benchmark/v2_abstention").json["evaluated"] == 0


@pytest.mark.models
def test_the_sequence_runs_with_a_small_model(arb, request, tmp_path):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", prompts={"query": "Find: "})
    model.save(str(tmp_path / "small"))
    request.getfixturevalue("dataset")
    *_, embedded, _ = run_sequence(arb, tmp_path / "small")
    assert embedded.json["prompts"] == {"query": "Find: ", "passage": ""}
    bare = arb(
        "eval-selective-embedding", "--version", NATURAL, "--model", tmp_path / "small", "--no-prompts"
    )
    assert (bare.json["prompts"], bare.json["evaluated"]) == ({"query": "", "passage": ""}, 6)


def test_one_bad_bundle_stops_no_other(arb, dataset):
    dataset.add_commit({bundle_name("v2_comment2context"): b"damaged"})
    outcome = arb("download-benchmark", "--all", code=1)
    assert "v2_comment2context: " in outcome.err
    assert len(outcome.json["releases"]) == 4


def test_a_corpus_folder_that_two_bundles_fill_keeps_the_snapshots_of_both(arb, rows, dataset, tmp_path):
    author = tmp_path / "author/data"
    write_rows(author / "benchmark/v1_2/samples.jsonl", rows[2:3])
    write_rows(
        author / "corpus/v1_2/corpus_manifest.jsonl",
        [{"repo": "a/b", "base_commit": "a" * 40, "status": "ok"}],
    )
    bundle = forge(Path(bundle_name("v1_2")), tree_of(author))
    dataset.add_commit({str(path): path.read_bytes() for path in bundle.parent.iterdir()})
    arb("download-benchmark", "--version", "v1_2")
    arb("download-benchmark", "--version", "v2_code2test")
    both = tree_of(Path("data/corpus"))
    for flags in ((), ("--force",)):
        arb("download-benchmark", "--version", "v1_2", *flags)
        assert tree_of(Path("data/corpus")) == both


def test_downloading_again_puts_back_what_is_gone_and_names_what_changed(arb, dataset):
    download = ("download-benchmark", "--version", "v2_trace2code")
    arb(*download)
    whole = tree_of(Path("data/corpus"))
    first, second = Path("data/corpus").rglob("*.chunks.jsonl")
    first.unlink()
    assert "Put back 1 files" in arb(*download).err
    assert tree_of(Path("data/corpus")) == whole
    second.write_bytes(second.read_bytes().replace(b"weight", b"wieght"))
    assert "is damaged or was edited" in arb(*download, code=1).err
    arb(*download, "--force")
    assert tree_of(Path("data/corpus")) == whole


def test_the_flags_that_choose_samples_and_a_dry_run(arb, rows, monkeypatch):
    leaking = row("leak", text="See\n--- a/x.py\n+++ b/x.py", commit=rows[0]["base_commit"])
    write_rows(Path("s.jsonl"), [*rows, leaking])
    dry = arb("eval-baseline", "s.jsonl", "--dry-run").json
    assert (dry["mode"], dry["evaluated"], dry["skipped"]) == ("dry_run", 4, {"query_leakage": 1})
    Path("ids.txt").write_text("\ufeffship \r\n\r\ncents\r\n")
    with Embedder() as api:
        monkeypatch.setenv("OPENAI_BASE_URL", api.url)
        flags = (
            "--sample-id-file",
            "ids.txt",
            "--shared-text-cache",
            "c/t.sqlite",
            "--out",
            "e_summary.json",
        )
        arb("eval-embedding", "s.jsonl", "--model", "openai:small", *flags)
    assert [each["sample_id"] for each in read_rows(Path("e_details.jsonl"))] == ["ship", "cents"]


def test_gold_blocks_are_scored(arb, rows):
    blocks = [{"path": "shop/prices.py", "start_line": line, "end_line": line} for line in (2, 900)]
    write_rows(Path("s.jsonl"), [rows[1] | {"gold_blocks": blocks}])
    overall = arb("eval-baseline", "s.jsonl").json["metrics"]["overall"]
    assert (overall["block_recall@8k"], overall["gold_blocks"], overall["matched_blocks"]) == (0.5, 2, 1)


def test_a_snapshot_with_no_gold_is_no_beir_dataset(arb, rows, repo):
    write_rows(Path("s.jsonl"), [rows[0], no_gold_row("none", repo.head)])
    assert "1 snapshots are left out" in arb("export", "s.jsonl", "--format", "beir", "--out", "beir").err
    assert len(list(Path("beir").glob("*/qrels/test.tsv"))) == 1
    assert json.loads(Path("beir/export.json").read_text())["format"] == "beir"


@pytest.mark.parametrize(
    ("typed", "metadata"),
    [
        ("MIT", {"license": "mit"}),
        ("Apache 2.0", {"license": "apache-2.0"}),
        ("GPL-3.0-or-later", {"license": "gpl-3.0"}),
        ("Our Own Terms", {"license": "other", "license_name": "our-own-terms"}),
    ],
)
def test_a_licence_is_named_as_the_hub_names_it(typed, metadata):
    assert licence_metadata(typed) == metadata
