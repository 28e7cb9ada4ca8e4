"""SWE-bench rows become candidates, and are proven from their two patches."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.repos import SHOP
from tests.support.samples import read_rows, write_rows

TEST = "tests/test_shipping.py"


@pytest.fixture
def task(repo):
    """A row whose fix no commit holds."""
    base = repo.commit("Open the shop", SHOP)
    repo.write(
        {name: SHOP[name].replace("4", "5") for name in ("shop/shipping.py", TEST)}
        | {"shop/prices.py": "X = 1\n"}
    )
    row = {
        "instance_id": "acme__shop-12",
        "repo": "acme/shop",
        "base_commit": base,
        "patch": repo.git("diff", "shop"),
        "test_patch": repo.git("diff", "tests"),
        "FAIL_TO_PASS": json.dumps([f"{TEST}::test_shipping_cost"]),
        "created_at": "2024-01-05T10:00:00Z",
    }
    repo.git("checkout", ".")
    return row


def imported(arb, path, code=0):
    return arb("import", path, "--task", "trace2code", "--out", "candidates.jsonl", code=code)


@pytest.mark.slow
def test_a_row_is_proven_and_graded_without_writing_to_the_repository(arb, repo, task, local_pytest):
    objects = repo.git("count-objects")
    imported(arb, write_rows(Path("rows.jsonl"), [task]))
    arb("reproduce", "candidates.jsonl", "--out", "proven.jsonl", "--no-sandbox", "--repeats", 1)
    [proven] = read_rows(Path("proven.jsonl"))
    evidence = proven["metadata"]["evidence"]
    assert (proven["gold"]["root_cause_files"], proven["gold"]["root_cause_symbols"]) == (
        ["shop/shipping.py"],
        ["shipping_cost"],
    )
    assert evidence["fail_to_pass"] == evidence["published_fail_to_pass"]
    arb("validate", "--strict", "proven.jsonl")
    predictions = write_rows(
        Path("p.jsonl"), [{"instance_id": "acme__shop-12", "model_patch": task["patch"]}]
    )
    graded = arb(
        "eval-agent",
        "proven.jsonl",
        "--predictions",
        predictions,
        "--out",
        "graded",
        "--no-sandbox",
        "--json",
    )
    assert graded.json["prompts"]["none"]["resolved"] == 1
    assert repo.git("count-objects") == objects


def test_jsonl_json_and_parquet_give_the_same_candidates(arb, task):
    write_rows(Path("rows.jsonl"), [task, task])
    Path("rows.json").write_text(
        json.dumps([task | {"FAIL_TO_PASS": json.loads(task["FAIL_TO_PASS"])}], indent=2)
    )
    pq.write_table(pa.Table.from_pylist([task]), "rows.parquet")
    written = set()
    for name in ("rows.jsonl", "rows.json", "rows.parquet"):
        imported(arb, name)
        written.add(Path("candidates.jsonl").read_text())
    assert [text.count("\n") for text in written] == [1]


def test_a_row_that_cannot_be_used_is_dropped_and_ends_no_run(arb, task):
    faults = [
        {"patch": task["patch"].replace("weight", "mass")},
        {"base_commit": "1" * 40},
        {"repo": "acme/gone"},
        {"test_patch": ""},
    ]
    rows = [task | fault | {"instance_id": f"row-{number}"} for number, fault in enumerate(faults)]
    imported(arb, write_rows(Path("rows.jsonl"), [*rows, task]))
    reasons = [row["reason"] for row in read_rows(Path("candidates.dropped.jsonl"))]
    assert reasons == ["patch_does_not_apply", "missing_commit", "missing_commit", "no_test_change"]
    assert len(read_rows(Path("candidates.jsonl"))) == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"patch": None}, "patch"),
        ({"base_commit": "--all"}, "base_commit"),
        ({"FAIL_TO_PASS": "a, b"}, "FAIL_TO_PASS"),
        ({"patch": ""}, "different row"),
    ],
)
def test_a_malformed_row_is_named_with_its_line(arb, task, fault, cause):
    error = imported(arb, write_rows(Path("rows.jsonl"), [task, task | fault]), code=1).err
    assert "rows.jsonl:2" in error
    assert cause in error
