import json
from pathlib import Path

import pytest

from tests.support.repos import SHOP
from tests.support.samples import row, write_rows

ROOT = ("--root", "work")


@pytest.fixture
def skewed(repo):
    repo.commit("Open the shop", SHOP | {"shop/big.py": "x = 1\n" * 2000})
    commits = [repo.append("Again", {"shop/shipping.py": f"X = {n}\n"}) for n in range(3)]
    texts = ("a parcel is lost", "look at shipping.py", "a parcel is lost")
    dated = ({"created_at": f"202{n}-05-01T00:00:00Z", "pr": n + 1} for n in range(3))
    rows = [
        row(f"s{n}", "trace2code", texts[n], ["shop/shipping.py"], commit=commits[n], metadata=m)
        for n, m in enumerate(dated)
    ]
    write_rows(
        Path("work/benchmark/v1/samples.jsonl"),
        [*rows, row("cut", gold=["shop/big.py", "gone.py"], commit=commits[0])],
    )


def test_health_shows_the_churn_shortcut_skew_leaks_and_overlap(arb, skewed):
    swebench = write_rows(
        Path("swe.jsonl"), [{"instance_id": "acme__shop-2", "repo": "acme/shop", "base_commit": "0"}]
    )
    report = arb("health", "v1", *ROOT, "--against", swebench, "--json").json
    mrr = {system["label"]: system["MRR"]["trace2code"] for system in report["systems"]}
    assert mrr["churn"] == 1
    assert mrr["size"] < 1
    assert report["tasks"]["trace2code"]["gold_file"]["top"] == [["acme/shop:shop/shipping.py", 1]]
    assert (report["leaks"], report["duplicates"]) == ({"gold_in_query": ["s1"]}, {"s2": "s0"})
    assert (report["gold_absent"], report["gold_cut"]) == ({"cut": ["gone.py"]}, {"cut": ["shop/big.py"]})
    assert (report["overlap"], report["dates"]["undated"]) == ({"swe.jsonl": {"s1": "acme__shop-2"}}, 1)


def test_a_gate_stops_a_release_and_cannot_pass_without_history(arb, skewed):
    arb("build-corpus", "--derived", "work/benchmark/v1", "--out", "work/corpus/v1")
    Path("work/releases/v1").mkdir(parents=True)
    Path("work/releases/v1/release.toml").write_text(
        "[gates]\nmax_control_mrr = 0.7\nearliest_date = 2021-01-01\n"
    )
    failed = arb("release", "v1", *ROOT, code=1).err
    assert all(text in failed for text in ("the MRR of churn on trace2code is 1, over 0.7", "earliest_date"))
    assert not list(Path("work/releases/v1").glob("*.zst*"))
    Path("repos/acme__shop.git").unlink()
    without = arb("health", "v1", *ROOT, code=1)
    assert "churn is not computed for acme/shop" in without.out
    assert "is not computed" in without.err


def test_after_scores_only_later_samples(arb, skewed):
    outcome = arb("eval", "bm25", "--derived", "work/benchmark/v1", "--after", "2021-05-01", "--json")
    assert json.loads(outcome.out)["evaluated"] == 1
    assert "1 samples that have no date" in outcome.err
