"""The proof itself, with the pytest at hand and no sandbox."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.proving import prover
from curation.proving.minimising import minimise
from curation.repos.diffs import changed_files, hunks_between
from curation.sandbox.tree import Checkout, File, with_hunks
from tests.support.repos import SHOP
from tests.support.samples import read_rows, row, write_rows

pytestmark = pytest.mark.usefixtures("local_pytest")
DEARER = SHOP["shop/shipping.py"].replace("* 4", "* 5")
CHECK = "\n\ndef test_heavy():\n    assert shipping_cost(10) == 50\n"
TEST = "tests/test_shipping.py"
LIGHT = SHOP[TEST].replace("== 4", ">= 4")


@pytest.fixture
def shop(repo):
    repo.commit("Open the shop", SHOP | {TEST: LIGHT})
    return repo


def test_gold_is_the_least_that_makes_the_tests_pass(arb, shop, reproduce):
    source = "RATE = 1\n" + SHOP["shop/prices.py"].replace("amount, 2", "amount, 3")
    check = (
        "from shop.prices import round_cents\n\n\ndef test_mils():\n    assert round_cents(0.1234) == 0.123\n"
    )
    shop.commit(
        "Mils",
        {"shop/prices.py": source, "shop/shipping.py": DEARER, "README.md": "New", TEST: LIGHT + check},
    )
    [proven] = reproduce("--no-sandbox").kept
    gold, evidence = proven["gold"], proven["metadata"]["evidence"]
    assert (gold["root_cause_files"], gold["supporting_files"]) == (
        ["shop/prices.py"],
        ["README.md", "shop/shipping.py"],
    )
    assert ([(s["start_line"], s["end_line"]) for s in gold["gold_spans"]], gold["root_cause_symbols"]) == (
        [(6, 6)],
        ["round_cents"],
    )
    assert evidence["fail_to_pass"] == [f"{TEST}::test_mils"]
    assert evidence["failure_kind"] == "assertion"
    assert proven["query"]["command"].endswith(f" {TEST}::test_mils")
    assert "assert 0.12 == 0.123" in proven["query"]["failure_excerpt"]
    assert "apply_discount" not in gold["root_cause_symbols"]
    arb("validate", "--strict", "proven.jsonl")


def test_two_files_needed_together_and_a_test_that_always_fails(shop, reproduce):
    source = "from shop.prices import RATE\n\n\n" + SHOP["shop/shipping.py"].replace("* 4", "* RATE")
    always = "\n\ndef test_always():\n    assert not 'broken anyway'\n"
    shop.commit(
        "Rate", {"shop/shipping.py": source, "shop/prices.py": "RATE = 5\n", TEST: LIGHT + CHECK + always}
    )
    [proven] = reproduce("--no-sandbox").kept
    assert proven["gold"]["root_cause_files"] == ["shop/prices.py", "shop/shipping.py"]
    assert "broken anyway" not in proven["query"]["failure_excerpt"]


FLAKY = """

def test_every_other_time():
    import os, pathlib
    mark = pathlib.Path(os.environ["ARB_OUT"], "../build/mark")
    mark.unlink() if mark.exists() else mark.touch()
    assert mark.exists() and shipping_cost(1) == 5 and not mark.with_name("seen").exists()
    mark.with_name("seen").touch()
"""


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({TEST: LIGHT + FLAKY}, "flaky"),
        ({TEST: LIGHT + "\n\ndef test_hang():\n    while shipping_cost(1) == 4:\n        pass\n"}, "timeout"),
        ({TEST: LIGHT + CHECK.replace("== 50", "> 0")}, "no_failure"),
        ({TEST: LIGHT + CHECK.replace("== 50", "< 0")}, "fails_with_fix"),
        ({TEST: "import no_such_package\n" + LIGHT + CHECK}, "broken_environment"),
        ({TEST: "import shop.new\n" + LIGHT + CHECK, "shop/new.py": "X = 1\n"}, "needed_file_not_at_base"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_way_of_proving_nothing_has_its_name(shop, reproduce, files, reason):
    shop.commit("Dearer", {"shop/shipping.py": DEARER} | files)
    assert reproduce("--no-sandbox", "--timeout", 5 if reason == "timeout" else 600).reasons == [reason]


def test_a_trace_that_names_its_gold_is_kept_only_as_a_tagged_slice(arb, shop, reproduce, monkeypatch):
    check = "\n\ndef test_none():\n    assert shipping_cost(None) == 0\n"
    shop.commit(
        "None", {"shop/shipping.py": DEARER.replace("weight *", "(weight or 0) *"), TEST: LIGHT + check}
    )
    assert reproduce("--no-sandbox").reasons == ["gold_in_query"]
    assert reproduce("--no-sandbox", "--keep-named").kept[0]["metadata"]["evidence"]["names_gold"] is True
    arb("validate", "--strict", "proven.jsonl")
    monkeypatch.setattr(prover, "prove", lambda job: pytest.fail("a saved result was run again"))
    assert reproduce("--no-sandbox").reasons == ["gold_in_query"]


def test_given_gold_is_confirmed_or_disputed_and_its_file_is_left_alone(arb, shop):
    base = shop.head
    fix = shop.commit(
        "Dearer", {"shop/shipping.py": DEARER, "shop/prices.py": "X = 1\n", TEST: LIGHT + CHECK}
    )
    claims = {"right": ["shop/shipping.py"], "padded": ["shop/prices.py", "shop/shipping.py"]}
    rows = [
        row(id, "trace2code", "Its own text", gold, commit=base, more_gold={"fix_commit": fix})
        for id, gold in claims.items()
    ]
    path = write_rows(Path("given.jsonl"), [*rows, row("bare", "trace2code", commit=base)])
    before = path.read_bytes()
    arb("reproduce", path, "--out", "out.jsonl", "--no-sandbox", "--repeats", 1, "--jobs", 1)
    checks = json.loads(Path("out.report.json").read_text())["checks"]
    assert [(c["verdict"], c.get("not_needed")) for c in checks] == [
        ("confirmed", []),
        ("disputed", ["shop/prices.py"]),
        ("unproven", None),
    ]
    assert [(r["gold"]["root_cause_files"], r["query"]) for r in read_rows(Path("out.jsonl"))] == [
        (claims["right"], rows[0]["query"])
    ] * 2
    assert path.read_bytes() == before


def test_without_bubblewrap_it_stops_and_explains(arb, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert (
        "--no-sandbox"
        in arb("reproduce", write_rows(Path("f.jsonl"), [row()]), "--out", "o.jsonl", code=1).err
    )


@given(st.sets(st.integers(0, 6), min_size=1), st.integers(0, 6), st.integers(0, 6))
def test_nothing_more_can_be_taken_from_a_minimised_set(needed, user, used):
    def suffices(parts):
        return needed <= set(parts) and (user not in parts or used in parts)

    minimised = minimise(range(7), suffices)
    kept = minimised.parts
    assert minimised.is_minimal and suffices(kept)
    assert not any(suffices([other for other in kept if other != part]) for part in kept)


def test_all_hunks_give_the_new_file_and_none_the_old(repo, finder):
    old, new = b"a\r\nb\x0cc\nd\ne\nf", b"top\na\r\nd\nE\xe9\nf\nend"
    pair = repo.commit("Old", {"f": old}), repo.commit("New", {"f": new})
    repository = finder.get("acme/shop")
    hunks = hunks_between(repository, *pair, changed_files(repository, [pair])[0])["f"]
    assert [with_hunks(File(old), File(new), some).data for some in (hunks, [], hunks[:1])] == [
        new,
        old,
        b"top\n" + old,
    ]


def test_a_link_left_by_a_test_never_leads_a_write_outside(tmp_path):
    (outside := tmp_path / "outside").mkdir()
    checkout = Checkout(tmp_path / "tree")
    (tmp_path / "tree/a").symlink_to(outside)
    checkout.show({"a/b": File(b"x")})
    assert (list(outside.iterdir()), (tmp_path / "tree/a/b").read_bytes()) == ([], b"x")
