"""What a page and a sheet show, and which paths an auditor may add."""

import csv
from pathlib import Path

import pytest

from curation.audit.evidence import gather_evidence
from curation.audit.pages import page
from curation.opening import open_samples
from curation.repos.finder import RepoFinder
from tests.support.gerrit import GerritChange
from tests.support.repos import CUSTOMS, SHOP
from tests.support.samples import read_rows, row, write_rows

BASKET, SHIPPING = "tests/test_basket.py", "tests/test_shipping.py"


def pages_of(rows, *, blind=False, named=None):
    benchmark = open_samples([write_rows(Path("c.jsonl"), rows)], Path(), RepoFinder.configured())
    return [page(each, blind=blind)["data"] for each in gather_evidence(benchmark, named)]


def candidate(repo, files, gold=BASKET):
    base = repo.commit("Open", SHOP)
    made = row(gold=[gold], commit=base)
    made["gold"]["fix_commit"] = repo.commit("Change", files)
    made["metadata"]["pr_url"] = "https://example.org/pull/1"
    return made


def test_a_blind_page_is_the_same_whichever_file_is_gold(repo):
    first = candidate(repo, {BASKET: SHOP[BASKET] + "MORE = 1\n", "docs/a.md": "a"})
    first["gold"]["gold_spans"] = [{"path": BASKET, "start_line": 1, "end_line": 1}]
    repo.git("reset", "--hard", "HEAD~")
    second = row("other", gold=[SHIPPING], commit=repo.head)
    second["gold"]["fix_commit"] = repo.commit("Another change", {SHIPPING: SHOP[SHIPPING] + "MORE = 1\n"})
    one, other = ({**data, "digest": "", "sample_id": ""} for data in pages_of([first, second], blind=True))
    assert one == other
    assert one["paths"] == [BASKET, SHIPPING]


@pytest.mark.parametrize("more", ["", "MORE = 1\n"])
def test_a_gold_file_that_the_change_renames_shows_that(repo, more):
    [data] = pages_of([candidate(repo, {BASKET: None, "tests/test_cart.py": SHOP[BASKET] + more})])
    assert "it becomes tests/test_cart.py" in data["code_0"]
    assert ("+MORE = 1" in data["code_0"]) == bool(more)


def test_a_file_that_an_auditor_added_has_a_slot_and_its_diff(repo):
    made = candidate(repo, {BASKET: "", "shop/prices.py": SHOP["shop/prices.py"] + "MORE = 1\n"})
    [data] = pages_of([made], named={made["id"]: ["shop/prices.py"]})
    assert (data["path_1"], "+MORE = 1" in data["code_1"]) == ("shop/prices.py", True)


def test_a_comment_shows_its_answer_in_a_file_that_the_patch_had_renamed_and_its_sheet_has_its_lines(
    arb, repo
):
    repo.commit("Open", SHOP)
    change = GerritChange(repo, 7)
    renamed = {"shop/basket.py": None, "shop/cart.py": SHOP["shop/basket.py"]}
    reviewed = change.upload(CUSTOMS, files=renamed)
    change.comment("Shouldn't the total of a basket include `customs_fee` too?")
    answer = change.upload(CUSTOMS | {"shop/cart.py": "EXTRA = customs_fee()\n"}, files=renamed)
    change.submit()
    arb("mine", "acme/shop", "--task", "comment2context", "--source", "gerrit", "--out", "mined.jsonl")
    [data] = pages_of(read_rows(Path("mined.jsonl")))
    assert (data["path_0"], "+EXTRA = customs_fee()" in data["code_0"]) == ("shop/basket.py", True)
    arb("audit", "export", "mined.jsonl", "--out", "sheet.csv")
    with Path("sheet.csv").open(encoding="utf-8-sig") as sheet:
        [cells] = csv.DictReader(sheet)
    assert (cells["commits"], cells["title"]) == (f"{reviewed}..{answer}", change.subject)
    assert cells["lines"].endswith("5: def customs_fee():")


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("tests/test_shiping.py", "is not in the snapshot"),
        ("test_shipping.py", "is not in the snapshot"),
        ("shop/shipping.py", "is given by the query"),
        ("shop/prices.py", "has the role source, and code2test asks for test"),
    ],
)
def test_a_path_that_cannot_be_gold_is_refused_with_the_nearest(arb, repo, typed, cause):
    made = candidate(repo, {BASKET: ""})
    Path("s.csv").write_text(f"sample_id,verdict,corrected_gold\n{made['id']},valid,{typed}\n")
    refusal = arb(
        "audit", "import", write_rows(Path("c.jsonl"), [made]), "s.csv", "--log", "log.jsonl", code=1
    ).err
    assert f"row 2: {typed} {cause}; the nearest that could be gold is tests/" in refusal
    assert SHIPPING in refusal or "ship" not in typed
    assert not Path("log.jsonl").exists()


def test_gold_stood_counts_the_rejected_too(arb, rows):
    verdicts = zip(rows, ["valid", "valid", "wrong_gold", "noisy"], strict=True)
    Path("s.csv").write_text(
        "sample_id,verdict\n" + "".join(f"{each['id']},{name}\n" for each, name in verdicts)
    )
    arb("audit", "import", write_rows(Path("c.jsonl"), rows), "s.csv", "--log", "log.jsonl")
    status = arb("audit", "status", "c.jsonl", "--log", "log.jsonl", "--json").json
    assert (status["gold_stood"], status["rejections"]) == (0.5, {"wrong_gold": 1, "noisy": 1})
