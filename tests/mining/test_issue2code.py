"""issue2code from history and from SWE-bench rows, through proving to an agent's prompt."""

import json
from pathlib import Path

import pytest

from curation.agents.prompts import prompt_for
from curation.retrieval.registry import parse_retriever
from curation.samples.sample import Sample
from tests.support.repos import CUSTOMS, CUSTOMS_TEST, SHOP
from tests.support.samples import read_rows, write_rows
from tests.support.snapshots import request_for

TITLE = "Charge a customs fee when a parcel is sent abroad"
BODY = "A parcel that leaves the country arrives with no customs paid, and is sent back to us."
TEST = "tests/test_shipping.py"


def test_a_described_change_is_marked_as_written_with_hindsight(arb, shop, mine):
    shop.append(f"{TITLE}\n\n{BODY}\n\nFixes #4", CUSTOMS | CUSTOMS_TEST)
    [row] = mine("issue2code").kept
    assert (row["query"]["title"], row["gold"]["root_cause_files"]) == (TITLE, ["shop/shipping.py"])
    assert row["metadata"]["query_written"] == "with_hindsight"
    arb("freeze", "v1", "out.jsonl", "--allow-unaudited")
    shown = arb("release", "v1", "-j", 1).out
    assert "written with hindsight" in shown
    assert "Acc@5" in shown


@pytest.mark.parametrize(
    "title",
    [
        "Fix ParcelWriter when writing a label to a crate",
        "Release the lock when the request is cancelled",
        "Bump the counter when a parcel is returned",
        "Style attribute is lost: labels print plain",
        "Build: crash when the output folder is missing",
        "Spelling check hangs on long addresses",
        "Rename fails on parcels in transit",
        "Inline labels are lost in transit",
        "Type error: customs fee is missing for crates",
        "Fix false positive for unused vouchers",
    ],
)
def test_a_title_that_describes_behaviour_is_a_query_by_itself(shop, mine, title):
    shop.append(title, CUSTOMS)
    assert [row["query"] for row in mine("issue2code").kept] == [{"title": title, "body": ""}]


@pytest.mark.parametrize(
    ("title", "is_housekeeping"),
    [
        ("Release 2.1.0", True),
        ("Bump the minimum version of Python", True),
        ("Bump tariffs from 1.2 to 1.3 to fix a crash", True),
        ("build: switch to another backend", True),
        ("ci: retry when the runner fails", True),
        ("Fix a typo in an error message", True),
        ('Resolve "Release 2.1.0"', True),
        ("Release file handles on close", False),
        ("Bump the retry counter after a timeout", False),
        ("Add `Lint/CustomsFee` for parcels", False),
    ],
)
def test_housekeeping_is_told_from_behaviour(shop, mine, title, is_housekeeping):
    shop.append(title, CUSTOMS | CUSTOMS_TEST)
    assert mine("code2test").reasons == (["housekeeping"] if is_housekeeping else [])


def test_the_title_that_gitlab_quotes_is_a_real_report(shop, mine):
    shop.append(f'Resolve "Customs fee for parcels abroad"\n\n{BODY}\n\nCloses #4', CUSTOMS)
    [row] = mine("issue2code").kept
    assert row["query"] == {"title": "Customs fee for parcels abroad", "body": ""}
    assert row["metadata"]["query_written"] == "unknown"


def test_the_cure_is_neither_in_the_query_nor_a_leak(shop, mine):
    shop.append(f"{TITLE}\n\n{BODY} This patch adds the fee to shipping.py.", CUSTOMS)
    assert [row["query"] for row in mine("issue2code").kept] == [{"title": TITLE, "body": BODY}]


@pytest.mark.parametrize(
    ("message", "new_files", "reason"),
    [
        ("Use a table for the customs fee\n\nThis patch moves the rates into a table.", {}, "no_report"),
        (f"Refactor the customs fee of parcels\n\n{BODY}", {}, "no_report"),
        (f"{TITLE}\n\n{BODY} It fails in shipping.py.", {}, "gold_in_query"),
        (f"{TITLE}\n\n{BODY}", {"shop/tariffs.py": "X = 1\n" * 9}, "fix_in_new_files"),
    ],
)
def test_each_gate_names_its_reason(shop, mine, message, new_files, reason):
    shop.write(new_files)
    shop.append(message, CUSTOMS)
    assert mine("issue2code").reasons == [reason]


@pytest.fixture
def task(shop):
    shop.write({name: SHOP[name].replace("4", "5") for name in ("shop/shipping.py", TEST)})
    shop.write({"shop/prices.py": "X = 1\n"})
    row = {
        "instance_id": "acme__shop-12",
        "repo": "acme/shop",
        "base_commit": shop.head,
        "patch": shop.git("diff", "shop"),
        "test_patch": shop.git("diff", "tests"),
        "problem_statement": "Parcels are too cheap\r\nSee /home/ada/shop/shipping.py:\n```diff\n-weight * 4\n+weight * 5\n```",
    }
    shop.git("checkout", ".")
    return row


def imported(arb, *rows):
    arb("import", write_rows(Path("rows.jsonl"), rows), "--task", "issue2code", "--out", "c.jsonl")
    return read_rows(Path("c.jsonl"))


@pytest.mark.slow
def test_an_imported_issue_is_tagged_proven_and_given_to_an_agent(arb, task, local_pytest):
    [row] = imported(arb, task)
    assert row["query"]["title"] == "Parcels are too cheap"
    assert not any(text in row["query"]["body"] for text in ("ada", "+5"))
    assert row["metadata"]["evidence"]["names_gold"]
    assert row["gold"]["root_cause_files"] == ["shop/prices.py", "shop/shipping.py"]
    assert arb("eval", "hybrid", "c.jsonl", "--json").json["metrics"]["issue2code"]["Acc@3"] == 1

    arb("reproduce", "c.jsonl", "--out", "proven.jsonl", "--no-sandbox", "--repeats", 1)
    [proven] = read_rows(Path("proven.jsonl"))
    assert (proven["query"], proven["gold"]["root_cause_files"]) == (row["query"], ["shop/shipping.py"])
    arb("validate", "--strict", "proven.jsonl")
    prompt = prompt_for("none", Sample(proven), [], "")
    assert "Resolve this issue" in prompt
    assert "Parcels are too cheap" in prompt
    agent = (
        "--agent",
        "sed -i.bak s/4/5/ shop/shipping.py; rm shop/*.bak",
        "--prompt",
        "none",
        "--no-sandbox",
    )
    graded = arb("eval-agent", "proven.jsonl", *agent, "--out", "graded", "--json").json
    assert graded["prompts"]["none"]["resolved"] == 1


def test_a_row_needs_an_issue_but_no_tests(arb, task):
    silent = task | {"instance_id": "acme__shop-13", "problem_statement": None}
    assert len(imported(arb, task | {"test_patch": ""}, silent)) == 1
    assert [drop["reason"] for drop in read_rows(Path("c.dropped.jsonl"))] == ["too_little_text"]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("`round_cents` loses a cent on heavy parcels", "shop/prices.py"),
        ("It is wrong\n\n```python\nshop.shipping.f()\n```", "shop/shipping.py"),
        ('It crashes\n\nFile "/usr/lib/site-packages/shop/prices.py", line 2, in f', "shop/prices.py"),
    ],
)
def test_hybrid_follows_names_modules_and_frames(text, first):
    files = {path: content for path, content in SHOP.items() if content}
    assert parse_retriever("hybrid").rank(request_for(files, text, "issue2code")).files[0] == first


STATEMENT = 'Parcels are too cheap\nSteps:\nsend "tea" abroad.'
TESTS = ["tests/test_shipping.py::test_shipping_cost"]


def multi_swe(task, issues):
    own = {"title": "Multiply by five", "body": "The cure", "base": {"sha": task["base_commit"]}}
    results = {"f2p_tests": {TESTS[0]: {"fix": "PASS"}, "of another row": None}, "resolved_issues": issues}
    patches = {"fix_patch": task["patch"], "test_patch": task["test_patch"]}
    return {
        "org": "acme",
        "repo": "shop",
        "number": 12,
        "created_at": "2024-03-05 12:00:00",
        **own,
        **results,
        **patches,
    }


def test_each_datasets_spelling_gives_the_same_sample(arb, task):
    task |= {"problem_statement": STATEMENT}
    title, _, body = STATEMENT.partition("\n")
    plain = task | {"FAIL_TO_PASS": TESTS, "created_at": "2024-03-05T12:00:00Z"}
    spellings = [
        plain | {"FAIL_TO_PASS": json.dumps(TESTS), "created_at": 1_709_640_000_000},
        plain | {"created_at": "1709640000", "problem_statement": f"## Title\n\n{STATEMENT}"},
        task
        | {
            "fail_to_pass": repr(TESTS),
            "created_at": 1.70964e18,
            "problem_statement": json.dumps(f"Title: {STATEMENT}"),
        },
        multi_swe(task, [{"number": 6, "title": title, "body": body}]),
        multi_swe(task, {"number": [6], "title": [title], "body": [body]}),
    ]
    expected = imported(arb, plain)
    assert [imported(arb, row) for row in spellings] == [expected] * len(spellings)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"created_at": "last Tuesday"}, "rows.jsonl:1: created_at: 'last Tuesday' is not a time"),
        ({"FAIL_TO_PASS": "test_one, test_two"}, "rows.jsonl:1: FAIL_TO_PASS"),
        ({"repo": "swesmith/acme__shop.1234abcd", "base_commit": None}, "a row of SWE-smith"),
    ],
)
def test_a_cell_that_is_not_understood_is_named(arb, task, cells, cause):
    rows = write_rows(Path("rows.jsonl"), [task | cells])
    assert cause in arb("import", rows, "--task", "issue2code", "--out", "c.jsonl", code=1).err


def test_a_patch_that_makes_the_bug_is_refused_as_such(arb, shop, task):
    patched = {"shop/shipping.py": SHOP["shop/shipping.py"].replace("4", "5"), "shop/prices.py": "X = 1\n"}
    commit = shop.commit("The bug", patched)
    assert not imported(arb, task | {"base_commit": commit, "test_patch": ""})
    assert read_rows(Path("c.dropped.jsonl"))[0]["reason"] == "patch_makes_the_bug"


@pytest.mark.parametrize("key", ["sample_id", "instance_id"])
def test_a_run_may_name_an_imported_row_by_its_instance_id(arb, task, key):
    diff = "\n--- a/bill.txt\n+++ b/bill.txt\n@@ -1 +1 @@\n-5\n+4"
    [row] = imported(arb, task | {"problem_statement": STATEMENT + diff})
    assert row["query"]["body"].endswith(diff)
    run = write_rows(Path("run.jsonl"), [{key: "acme__shop-12", "ranked_files": ["shop/shipping.py"]}])
    assert arb("score", run, "c.jsonl", "--out", "s.json", "--json").json["metrics"]["overall"]["MRR"] == 1
