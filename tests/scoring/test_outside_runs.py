import hashlib
import json
from pathlib import Path

import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

from curation.collections.graded import per_query
from curation.scoring.metrics import rank_metrics, ranks_of
from tests.support.samples import read_rows, write_rows

V1 = ("--derived", "work/benchmark/v1")
documents = st.lists(st.sampled_from([f"d{n}" for n in range(30)]), unique=True, min_size=1)


@given(documents, documents)
def test_rank_metrics_equal_pytrec_evals(gold, ranking):
    evaluator = pytrec_eval.RelevanceEvaluator(
        {"q": dict.fromkeys(gold, 1)}, {"recall.5,10,20", "recip_rank", "P.5"}
    )
    theirs = evaluator.evaluate({"q": {doc: -float(rank) for rank, doc in enumerate(ranking)}})["q"]
    ours = rank_metrics(ranks_of(gold, ranking), max(len(ranking), 5))
    names = {"MRR": "recip_rank", "Precision@5": "P_5"} | {f"Recall@{k}": f"recall_{k}" for k in (5, 10, 20)}
    assert {name: ours[name] for name in names} == pytest.approx(
        {name: theirs[key] for name, key in names.items()}
    )


def test_every_fault_of_a_run_is_counted_and_scores_zero(arb, workspace):
    run = [
        {
            "sample_id": "ship",
            "ranked_files": ["nowhere.py", "./tests/test_shipping.py", "tests\\test_shipping.py"],
        },
        {"sample_id": "ship", "ranked_files": []},
        {"sample_id": "discount", "ranked_files": ["shop/prices.py"], "status": "error"},
        {"sample_id": "cents", "top_files": [{"path": "README.md", "start_line": 1, "end_line": 1}]},
        {"sample_id": "stranger", "ranked_files": []},
    ]
    summary = arb("score", write_rows(Path("run.jsonl"), run), *V1, "--json").json
    assert (summary["evaluated"], summary["metrics"]["overall"]["MRR"], summary["mrr_cutoff"]) == (
        4,
        0.5 / 4,
        2,
    )
    assert {key: ids for key, ids in summary["problems"].items() if ids} == {
        "missing": ["customs"],
        "failed": ["discount"],
        "unknown_ids": ["stranger"],
        "repeated_ids": ["ship"],
        "repeated_paths": ["ship"],
        "paths_not_in_snapshot": ["ship"],
    }
    Path("bad.trec").write_text("ship Q0 a.py 1 2 x\nship Q0 a b.py 2 1 x\n")
    assert "bad.trec:2: neither JSONL nor a TREC line" in arb("score", "bad.trec", *V1, code=1).err


def test_the_trec_export_gives_our_scores_to_pytrec_eval_and_to_score(arb, workspace):
    ours = arb("eval", "bm25", *V1, "--json").json["metrics"]["overall"]
    arb("export", "v1", "--root", workspace, "--format", "trec", "--retriever", "bm25", "--out", "t")
    qrels = pytrec_eval.parse_qrel(Path("t/qrels.txt").read_text().splitlines())
    run = pytrec_eval.parse_run(Path("t/run.trec").read_text().splitlines())
    theirs = pytrec_eval.RelevanceEvaluator(qrels, {"recip_rank", "recall.5"}).evaluate(run).values()
    assert [sum(scores[key] for scores in theirs) / 4 for key in ("recip_rank", "recall_5")] == pytest.approx(
        [ours["MRR"], ours["Recall@5"]]
    )
    assert arb("score", "t/run.trec", *V1, "--json").json["metrics"]["overall"]["MRR"] == ours["MRR"]


@pytest.mark.parametrize("form", ["coreb", "beir"])
def test_other_exports_keep_each_query_to_its_own_snapshot(arb, workspace, rows, form):
    arb("export", "v1", "--root", workspace, "--format", form, "--out", "x")
    folder = Path("x") if form == "coreb" else Path(f"x/acme__shop@{rows[0]['base_commit']}")
    [report] = arb("eval-graded", folder, "--run-out", "runs", "--json").json["tasks"].values()
    assert report["metrics"]["Recall@10"] == 1
    ranked = [
        line for line in next(Path("runs").iterdir()).read_text().splitlines() if line.startswith("ship ")
    ]
    assert (len(ranked), all(rows[0]["base_commit"] in line for line in ranked)) == (7, True)


def test_corebs_rules():
    scores = per_query(
        {"q": {"hard": 1, "gold": 2}, "none": {"hard": 1}, "silent": {"gold": 2}},
        {"q": ["hard", "gold"], "none": ["hard"]},
        2,
    )
    assert (
        scores["q"]["nDCG@10"],
        scores["q"]["MRR@10"],
        scores["q"]["hard_negative_first"],
    ) == pytest.approx((0.63093, 0.5, 1), abs=1e-5)
    assert not any([*scores["none"].values(), *scores["silent"].values()])


def test_a_code2code_query_is_taken_out_of_its_own_ranking(arb):
    write_rows(
        Path("c/code_corpus.jsonl"),
        [{"code_id": id, "code": code} for id, code in (("a", "sort a list"), ("b", "sort it"), ("c", "x"))],
    )
    write_rows(
        Path("c/code2code_queries.jsonl"),
        [{"query_id": "q", "query": "sort a list", "subtask": "s", "meta": {"anchor_code_id": "a"}}],
    )
    write_rows(Path("c/code2code_qrels.jsonl"), [{"query_id": "q", "doc_id": "b", "score": 2}])
    assert (
        arb("eval-graded", "c", "--json").json["tasks"]["code2code"]["subtasks"]["s"]["metrics"]["nDCG@1"]
        == 1
    )


def test_compare_pairs_runs_and_refuses_different_samples(arb, workspace):
    for name, flags in (("bm25", ()), ("random", ()), ("lexical", ("--limit-samples", 2))):
        arb("eval", name, *V1, "--out", f"{name}_summary.json", *flags)
    [mrr, _] = arb("compare", "bm25_summary.json", "random_details.jsonl", "--json").json
    means = [
        json.loads(Path(f"{name}_summary.json").read_text())["metrics"]["overall"]["MRR"]
        for name in ("bm25", "random")
    ]
    assert (mrr["difference"], mrr["significant"]) == (pytest.approx(means[0] - means[1]), False)
    assert (
        "differ in their samples" in arb("compare", "bm25_summary.json", "lexical_summary.json", code=1).err
    )


def test_a_stored_run_enters_a_release_by_its_digest(arb, workspace):
    stored = workspace / "releases/v1/model_details.jsonl"
    arb("eval", "grep", *V1, "--details", stored)
    digest = hashlib.sha256(stored.read_bytes()).hexdigest()
    stored.with_name("release.toml").write_text(
        f'[[runs]]\nname = "model"\npath = "{stored.name}"\nsha256 = "{digest}"'
    )
    arb("release", "v1", "--root", workspace)
    assert read_rows(workspace / "eval/v1/model_details.jsonl") == read_rows(stored)
    write_rows(stored, read_rows(stored)[1:])
    assert "not the one that the recipe pins" in arb("release", "v1", "--root", workspace, code=1).err


def test_an_export_never_replaces_files_that_it_did_not_write(arb, workspace):
    export = ("export", "v1", "--root", workspace, "--format", "trec", "--out", "t")
    arb(*export)
    arb(*export)
    Path("t/verdicts.jsonl").write_text("precious")
    assert "holds verdicts.jsonl, which no export wrote" in arb(*export, code=2).err
    assert Path("t/verdicts.jsonl").read_text() == "precious"


def test_stored_details_of_a_short_run_keep_their_caution(arb, workspace):
    stored = workspace / "releases/v1/short_details.jsonl"
    arb(
        "score",
        write_rows(Path("r.jsonl"), [{"sample_id": "ship", "ranked_files": ["README.md"]}]),
        *V1,
        "--details",
        stored,
    )
    digest = hashlib.sha256(stored.read_bytes()).hexdigest()
    stored.with_name("release.toml").write_text(
        f'[[runs]]\nname = "short"\npath = "{stored.name}"\nsha256 = "{digest}"'
    )
    assert "its score is a lower bound" in arb("release", "v1", "--root", workspace).out


def test_an_id_with_a_space_stays_one_field_of_a_trec_run(arb):
    write_rows(Path("b/corpus.jsonl"), [{"_id": "a b", "text": "sort"}])
    write_rows(Path("b/queries.jsonl"), [{"_id": "q", "text": "sort"}])
    Path("b/qrels").mkdir()
    Path("b/qrels/test.tsv").write_text("q\ta b\t1")
    arb("eval-graded", "b", "--run-out", "runs")
    assert Path("runs/b.trec").read_text().split() == ["q", "Q0", "a%20b", "1", "-1", "bm25"]


def test_line_numbers_written_as_floats_are_whole_numbers(arb, workspace):
    span = {"path": "tests/test_shipping.py", "start_line": 1.0, "end_line": 2.0}
    run = write_rows(Path("r.jsonl"), [{"sample_id": "ship", "ranked_files": [span]}])
    assert arb("score", run, *V1, "--json").json["metrics"]["code2test"]["gold_coverage@8k"] == 1
