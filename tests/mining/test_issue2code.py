"""issue2code from history and from SWE-bench rows, through proving to an agent's prompt."""

from pathlib import Path

import pytest

from curation.agents.prompts import prompt_for
from curation.retrieval.registry import parse_retriever
from curation.samples.sample import Sample
from tests.support.repos import CUSTOMS, CUSTOMS_TEST, SHOP
from tests.support.samples import read_rows, write_rows
from tests.support.snapshots import request_for

TITLE = "Charge a customs fee on parcels sent abroad"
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
    ("message", "new_files", "reason"),
    [
        (TITLE, {}, "no_report"),
        (f"Refactor the customs fee of parcels\n\n{BODY}", {}, "no_report"),
        (f"{TITLE}\n\n{BODY} See shipping.py.", {}, "gold_in_query"),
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
        "problem_statement": "Parcels are too cheap\r\nSee /home/ada/shop/shipping.py:\n```diff\n-4\n+5\n```",
    }
    shop.git("checkout", ".")
    return row


def imported(arb, *rows):
    arb("import", write_rows(Path("rows.jsonl"), rows), "--task", "issue2code", "--out", "c.jsonl")
    return read_rows(Path("c.jsonl"))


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
    agent = ("--agent", "sed -i s/4/5/ shop/shipping.py", "--prompt", "none", "--no-sandbox")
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
