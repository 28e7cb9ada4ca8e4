"""What people take out of a version: MTEB's tables, triplets to train on, and the card."""

import json
import runpy
import shutil
from datetime import timedelta
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from curation.reports import markdown
from curation.retrieval.retrievers.embedding import Embedding
from tests.support.manual import PROJECT, arguments_of, blocks, commands, model_commands
from tests.support.repos import SHOP
from tests.support.samples import read_rows, row, write_rows

TOPICS = "coupon invoice parcel refund voucher loyalty gift tariff courier receipt ledger basket".split()
TIME_SPLIT = '[splits]\nby = "time"\ncutoff = 2020-10-01\ntrain_share = 0.7\n'


def source(topic, rate=0):
    return f"def unrelated():\n    return None\n\n\ndef {topic}_fee():\n    return {rate}\n"


@pytest.fixture
def monthly(repo):
    """A sample for each month of 2020. Each fix also touches the next topic's file, and the one after that supports it."""
    repo.commit("Open", SHOP | {f"shop/{topic}s.py": source(topic) for topic in TOPICS})
    rows = []
    for month, topic in enumerate(TOPICS, 1):
        base, (changed, supporting) = repo.head, (TOPICS[(month + step) % 12] for step in (0, 1))
        repo.now += timedelta(days=30)
        fix = repo.commit("Fix", {f"shop/{each}s.py": source(each, month) for each in (topic, changed)})
        gold = {"fix_commit": fix, "supporting_files": [f"shop/{supporting}s.py"], "hard_negative_files": []}
        text = f"{topic} fee wrong beside {changed} or {supporting} {topic}"
        dated = {"created_at": f"2020-{month:02}-15T00:00:00Z"}
        rows.append(
            row(topic, "trace2code", text, [f"shop/{topic}s.py"], commit=base, more_gold=gold, metadata=dated)
        )
    write_rows(Path("c.jsonl"), rows)
    return rows


def freeze(arb, recipe=""):
    Path("releases/v1").mkdir(parents=True)
    Path("releases/v1/release.toml").write_text(recipe)
    told = arb("freeze", "v1", "c.jsonl", "--allow-unaudited")
    return told, json.loads(Path("benchmark/v1/manifest.json").read_text()).get("splits")


def table(path):
    return pq.read_table(path).to_pylist()


def test_train_is_the_oldest_part_and_has_no_relative_in_test(arb, monthly):
    monthly[0]["query"] = monthly[-1]["query"]
    write_rows(Path("c.jsonl"), monthly)
    _, splits = freeze(arb, TIME_SPLIT)
    assert splits == {
        "train": sorted(TOPICS[1:8]),
        "dev": sorted([TOPICS[0], TOPICS[8]]),
        "test": sorted(TOPICS[9:]),
    }
    arb("export", "v1", "--format", "triplets", "--out", "t.jsonl", "-j", 1)
    assert {each["sample_id"] for each in read_rows(Path("t.jsonl"))} == set(splits["train"])
    arb("export", "v1", "--format", "trec", "--split", "test", "--out", "trec", "-j", 1)
    assert len(Path("trec/topics.tsv").read_text().splitlines()) == 3


def test_a_lopsided_task_is_told(arb, monthly):
    told, _ = freeze(arb, '[splits]\nby = "time"\ncutoff = 2020-12-01')
    assert "trace2code lopsided: 1 in test, and 11 outside" in told.err


def test_candidates_give_triplets_whose_negatives_cannot_be_right(arb, monthly):
    benchmark = [
        monthly[1] | {"id": "same change"},
        row("same words", "trace2code", monthly[2]["query"]["failure_excerpt"]),
    ]
    write_rows(Path("other.jsonl"), benchmark)
    arb("export", "c.jsonl", "--format", "triplets", "--against", "other.jsonl", "--out", "t.jsonl", "-j", 1)
    triplets = read_rows(Path("t.jsonl"))
    assert {each["sample_id"] for each in triplets} == set(TOPICS) - set(TOPICS[1:3])
    own = [each for each in triplets if each["sample_id"] == "coupon"]
    assert {each["positive"] for each in own} == {
        "path: shop/coupons.py\nkind: symbol\nsymbol: coupon_fee\ncontent:\ndef coupon_fee():\n    return 0"
    }
    negatives = {each["negative"].split()[1] for each in own}
    assert len(negatives) == 3
    assert not negatives & {f"shop/{topic}s.py" for topic in TOPICS[:3]}


def test_the_hubs_tables_alone_give_the_fair_ranking_and_the_card_is_a_datasheet(arb, monthly):
    freeze(arb, TIME_SPLIT)
    arb("release", "v1", "-j", 1)
    arb("publish", "v1", "--repo-id", "acme/bench", "--stage", "staged", "-j", 1)
    tables = {path.parent.name: table(path) for path in Path("staged/tables").glob("*/v1.parquet")}
    assert not any(
        b"huggingface" in (pq.read_schema(path).metadata or {}) for path in Path("staged").rglob("*.parquet")
    )
    [label] = [each for each in tables["labels"] if each["id"] == TOPICS[9]]
    fair = {each["path"] for each in tables["roles"] if each["role"] in label["ranked_roles"]}
    [ranked] = [each["corpus-ids"] for each in tables["top_ranked"] if each["query-id"] == TOPICS[9]]
    paths = {each["id"]: each["title"] for each in tables["corpus"]}
    assert {paths[each] for each in ranked} == fair - set(label["supporting_files"])
    assert len({(each["title"], each["text"]) for each in tables["corpus"]}) == len(tables["corpus"])
    assert sorted(paths[each["corpus-id"]] for each in tables["default"]) == sorted(
        f"shop/{t}s.py" for t in TOPICS[9:]
    )

    card = Path("staged/README.md").read_text()
    headings = (
        "Method",
        "Splits",
        "How the labels were checked",
        "Intended use",
        "Personal data",
        "95% interval",
    )
    assert all(text in card for text in (*headings, label["canary"], "| trace2code | 7 | 2 | 3 |"))
    assert "\\" not in card


def test_health_compares_each_system_before_and_after_a_date(arb, monthly):
    periods = arb("health", "c.jsonl", "--after", "2020-09-30", "--json", "-j", 1).json["before_and_after"]
    [bm25] = [each for each in periods if each["label"] == "bm25"]
    later = arb("eval", "bm25", "c.jsonl", "--after", "2020-09-30", "--json", "-j", 1).json["metrics"][
        "overall"
    ]
    assert (bm25["before"]["samples"], bm25["after"]["MRR"]) == (9, pytest.approx(later["MRR"]))
    assert "no sample is from after" in arb("health", "c.jsonl", "--after", "2021-01-01", "-j", 1, code=1).err


@pytest.mark.models
def test_mteb_scores_a_model_as_arb_scores_its_rankings(arb, monthly, tmp_path, monkeypatch):
    import datasets
    import mteb
    from sentence_transformers import SentenceTransformer

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "datasets")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    for each in monthly[::2]:
        each["query"]["failure_excerpt"] = f"the sum that is owed in month {each['metadata']['created_at']}"
    write_rows(Path("c.jsonl"), monthly)
    freeze(arb)
    arb("export", "v1", "--format", "mteb", "--out", "task", "-j", 1)
    task = runpy.run_path("task/arb_task.py")["Task"]()
    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    [result] = mteb.evaluate(model, task, cache=None, prediction_folder="predictions").task_results
    [saved] = Path("predictions").glob("*.json")
    paths = {each["id"]: each["title"] for each in table("task/corpus.parquet")}
    run = [
        {
            "sample_id": query,
            "ranked_files": [
                paths[key] for key in sorted(scores, key=lambda key: (scores[key], key), reverse=True)
            ],
        }
        for query, scores in json.loads(saved.read_text())["default"]["test"].items()
    ]
    ours = arb("score", write_rows(Path("run.jsonl"), run), "v1", "--out", "s.json", "--json").json
    assert 0.2 < result.get_score() < 1
    assert result.get_score() == pytest.approx(ours["metrics"]["overall"]["MRR"], abs=1e-5)


@pytest.mark.models
def test_the_manuals_lines_tune_a_model_and_score_it(arb, monthly, tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "datasets")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    page = PROJECT / "docs/exporting.md"
    freeze(arb, '[splits]\nby = "time"\ncutoff = 2020-09-01\n')
    for line in commands(page):
        arb(*arguments_of(line))
    for block in blocks(page, "python"):
        exec(block, {})
    *_, compared = [arb(*arguments_of(line)) for line in model_commands(page)]
    assert "tuned  all-MiniLM-L6-v2  MRR" in compared.out
    tuned, untuned = (
        Embedding(name).embed(["a fee"], for_queries=True)
        for name in ("work/tuned", "sentence-transformers/all-MiniLM-L6-v2")
    )
    assert tuned != pytest.approx(untuned, abs=1e-4)


def test_a_triplets_columns_are_in_the_order_that_a_loss_reads_them(arb, monthly):
    arb("export", "c.jsonl", "--format", "triplets", "--out", "t.jsonl", "-j", 1)
    assert {tuple(each) for each in read_rows(Path("t.jsonl"))} == {
        ("anchor", "positive", "negative", "sample_id")
    }


def test_nothing_of_a_test_split_is_trained_on_and_mteb_scores_nothing_else(arb, monthly):
    monthly[0]["query"] = monthly[-1]["query"]
    write_rows(Path("c.jsonl"), monthly[:8] + monthly[9:])
    freeze(arb, '[splits]\nby = "time"\ncutoff = 2020-10-01')
    write_rows(Path("more.jsonl"), [monthly[8]])
    for inputs in (("v1", "more.jsonl"), ("more.jsonl", "v1")):
        arb("export", *inputs, "--format", "triplets", "--out", "t.jsonl", "-j", 1)
        assert {each["sample_id"] for each in read_rows(Path("t.jsonl"))} == set(TOPICS[1:9])
    arb("export", "v1", "--format", "mteb", "--out", "task", "-j", 1)
    assert {each["id"] for each in table("task/queries.parquet")} == set(TOPICS[9:])


def test_a_child_a_copy_and_a_second_version_keep_the_splits(arb, monthly):
    write_rows(Path("c.jsonl"), monthly[1:-1])
    freeze(arb, '[splits]\nby = "time"\ncutoff = 2020-09-01')
    shutil.rmtree("releases")
    more = write_rows(Path("more.jsonl"), [monthly[0], monthly[-1]])
    arb("freeze", "v2", more, "--parent", "v1", "--allow-unaudited", "-j", 1)
    shutil.copytree("benchmark/v2", "copy")
    for place in ("v2", "copy"):
        arb("export", place, "--format", "triplets", "--out", "t.jsonl", "-j", 1)
        assert {each["sample_id"] for each in read_rows(Path("t.jsonl"))} == set(TOPICS[:8])
    arb("freeze", "plain", more, "--allow-unaudited", "-j", 1)
    arb("export", "plain", "v1", "--format", "mteb", "--out", "task", "-j", 1)
    assert {each["id"] for each in table("task/queries.parquet")} == set(TOPICS[8:-1])


def test_a_note_keeps_its_code_and_a_name_in_it_stays_text():
    assert markdown.prose("Under `published`, a_*b* <i> ` has `[roles]`.").startswith(
        r"Under `published`, a\_\*b\* \<i\>"
    )
    assert markdown.prose("Check `[roles]` of [x](y).") == r"Check `[roles]` of \[x\](y)."
