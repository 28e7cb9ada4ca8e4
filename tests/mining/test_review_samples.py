"""What a review sample shows, what must lead to its gold, and what a proof makes of it."""

import json
import sys
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.checks.gates import Drop
from curation.checks.reasons import Reason
from curation.mining.change import Thread
from curation.mining.comments import confirms, declines
from curation.mining.edits import code_lines
from curation.mining.reviewed_code import commented_hunk
from curation.proving.outcomes import ProofCost
from curation.proving.prover import Attempt, Prover
from curation.repos.diffs import parse_hunks
from curation.samples.sample import Sample
from tests.support.repos import CUSTOMS
from tests.support.samples import read_rows

THREAD = Thread(1, "bob", False, "", "a.py", None, "", "", datetime(2024, 1, 1, tzinfo=UTC), "")
USES_FEE = {"shop/basket.py": "\n\nEXTRA = customs_fee()\n"}
RENAME = "I find import_duty a clearer name."
RENAMED = {
    "shop/shipping.py": "\n\ndef import_duty():\n    return 7\n",
    "shop/basket.py": "\n\nEXTRA = import_duty()\n",
}


@given(st.lists(st.sampled_from(" +-"), min_size=1, max_size=200), st.integers(1, 120))
def test_a_hunk_ends_at_the_commented_lines_and_its_header_counts_them(signs, commented):
    rows = [f"{sign}  row {number}" for number, sign in enumerate(signs)]
    thread = replace(
        THREAD, diff_hunk="\n".join(["@@ -5,1 +9,1 @@", *rows]), line=500, start_line=501 - commented
    )
    [hunk] = parse_hunks(commented_hunk(thread))
    shown = hunk.text.split("\n")[1:]
    assert shown == rows[-len(shown) :]
    assert min(commented, len(rows), 80) <= len(shown) <= 80
    assert hunk.old_start + hunk.old_count == 5 + sum(sign != "+" for sign in signs)
    assert hunk.new_start + hunk.new_count == 9 + sum(sign != "-" for sign in signs)


def test_a_long_hunk_is_headed_by_the_function_that_the_comment_is_in():
    rows = ["@@ -0,0 +1,40 @@ def other():", "+def first():", "+def second():", *["+    step()"] * 38]
    assert commented_hunk(replace(THREAD, diff_hunk="\n".join(rows))).startswith(
        "@@ -0,0 +28,13 @@ def second():"
    )


@pytest.fixture
def renamed(change, reviews):
    change.upload(CUSTOMS | USES_FEE, files={"shop/zones.py": "ZONES = ['north']\n"})
    change.comment(RENAME)
    change.subject = "Charge an import_duty in the basket"
    change.upload(
        RENAMED | {"shop/prices.py": "\nLATER = 1\n"}, files={"shop/zones.py": "ZONES = ['south']\n"}
    )
    change.submit()
    return Sample(reviews().kept[0])


def test_the_patch_under_review_is_context_and_nothing_of_the_answer_gets_in(renamed):
    query = renamed.query
    assert query.patch_files == ["shop/basket.py", "shop/shipping.py", "shop/zones.py"]
    assert "+EXTRA = customs_fee()" in query.patch_text
    assert "EXTRA" not in query.text
    shown = json.dumps([renamed.row["query"] | {"review_comment": ""}, renamed.row["query_context"]])
    assert not [word for word in ("import_duty", "LATER", "south", "shop/prices") if word in shown]


def test_a_file_of_the_patch_is_a_shortcut_and_a_control(arb, renamed):
    assert arb("eval", "patch", "out.jsonl", "--json").json["metrics"]["overall"]["MRR"] == 1
    arb("freeze", "v1", "out.jsonl", "--allow-unaudited")
    assert "patch" in json.loads(Path("benchmark/v1/manifest.json").read_text())["shortcuts"][renamed.id]
    assert "patch" in [each["label"] for each in arb("health", "v1", "--json").json["systems"]]


@pytest.mark.parametrize(
    ("script", "placeholder"),
    [
        ("print(*argv[2:], sep=chr(10))", "{patch_files}"),
        ("print(argv[2].split('b/')[1].split()[0])", "{patch}"),
    ],
)
def test_a_tool_can_ask_for_the_patch(arb, renamed, script, placeholder):
    search = [sys.executable, "-c", f"from sys import argv; {script}", "{query}", placeholder]
    Path("mine.toml").write_text(f'name = "mine"\nsearch = {json.dumps(search)}\n')
    scores = arb("eval", 'tool("mine.toml", sandbox=False)', "out.jsonl", "--json").json
    assert scores["metrics"]["overall"]["MRR"] == 1
    Path("mine.toml").write_text(f'name = "mine"\nsearch = ["sh", "-c", "echo {placeholder}", "{{query}}"]\n')
    assert "a shell would run" in arb("eval", 'tool("mine.toml")', "out.jsonl", code=1).err


def test_gold_to_which_nothing_leads_is_dropped(shop, change, reviews):
    shop.commit("Keep odds and ends", {"shop/misc.py": "ODDS = 1\n"})
    change.upload(CUSTOMS)
    change.reply(change.comment("Seven should not be written out here.", line=6), "Done")
    change.upload(
        {
            "shop/shipping.py": "\n\ndef customs_fee():\n    return FLAT_RATE\n",
            "shop/misc.py": "FLAT_RATE = 7\n",
        }
    )
    change.submit()
    [dropped] = reviews().dropped
    assert (dropped["reason"], dropped["detail"]) == ("no_lead", "shop/misc.py")


def test_a_catalogue_and_its_class_are_both_gold(shop, change, reviews):
    till = "class Till {{\n  void fail() {{\n    log(Text.get().tooLate);\n    raise({});\n  }}\n}}\n"
    text = "class Text {{\n  /***/ public String tooLate;\n{}}}\n"
    paths = ("src/main/java/Till.java", "src/main/java/Text.java", "src/main/resources/Text.properties")
    shop.commit(
        "Open a till",
        dict(zip(paths, (till.format("null"), text.format(""), "tooLate=Too late\n"), strict=True)),
    )
    change.upload({}, files={paths[0]: till.format('"No change left"')})
    change.reply(change.comment("This message should be translated.", paths[0], 4), "Done")
    answer = {
        paths[0]: till.format("Text.get().noChange"),
        paths[1]: text.format("  /***/ public String noChange;\n"),
    }
    change.upload({paths[2]: "noChange=No change left\n"}, files=answer)
    change.submit()
    assert list(reviews().gold.values()) == [list(paths[1:])]


@pytest.mark.parametrize(
    ("path", "line", "code"),
    [
        ("A.java", "\t/***/ public String key;", ["\tpublic String key;"]),
        ("a.c", "/* out */ int *count,", ["int *count,"]),
        ("a.ts", "  /** @internal */ cache = 1", ["  cache = 1"]),
        ("a.go", "/* only words */", []),
    ],
)
def test_code_after_a_closed_comment_is_code(path, line, code):
    assert code_lines([line], path) == code


@pytest.mark.parametrize(
    ("replies", "stance"),
    [
        (["No, this was added on purpose"], "declines"),
        (["Not fixed, out of scope"], "declines"),
        (["Not done"], "declines"),
        (["Will be fixed in a follow-up."], "declines"),
        (["Addressed in a separate change"], "declines"),
        (["Done", "I took that back, and am leaving it as is."], "declines"),
        (["I haven't changed it, since I cannot tell what you mean"], None),
        (["It was removed years ago?"], None),
        (["Done"], "confirms"),
        (["Good catch, fixed."], "confirms"),
        (["Done, and the rest in a follow-up"], "confirms"),
        (["No, that was a slip. Removed."], "confirms"),
        (["I'd rather not", "Fine. Moved it."], "confirms"),
    ],
)
def test_the_authors_last_word_counts(replies, stance):
    assert (confirms(replies), declines(replies)) == (stance == "confirms", stance == "declines")


FEES = {
    "shop/__init__.py": "",
    "shop/fees.py": "def customs_fee():\n    return 7\n",
    "shop/till.py": "from shop import fees\n\n\ndef due():\n    return fees.customs_fee()\n",
    "shop/mail.py": "GREETING = 'hi'\n",
    "tests/test_till.py": "from shop import fees, till\n\n\ndef test_due():\n    assert till.due() > 1\n",
}


def answer_rename(shop, change, reviews, *, rebased=False, more=None):
    shop.commit("Add a till", FEES | {"shop/notes.py": "def text(fees):\n    return fees.customs_fee\n"})
    change.upload({}, files={"shop/fees.py": "def customs_fee():\n    return 8\n"})
    change.reply(change.comment(RENAME, "shop/fees.py", 1), "Done")
    if rebased:
        shop.commit(
            "Upstream",
            {"shop/zones.py": "NORTH = 1\n", "tests/test_till.py": FEES["tests/test_till.py"] + "# x\n"},
        )
    answer = {
        path: FEES[path].replace("customs_fee", "import_duty") for path in ("shop/fees.py", "shop/till.py")
    }
    change.upload({"shop/mail.py": "BYE = 'bye'\n"}, files=answer | (more or {}))
    change.submit()
    reviews()


def proven(arb):
    arb("reproduce", "out.jsonl", "--out", "proven.jsonl", "--no-sandbox", "-j", 1, "--repeats", 1)
    [row] = read_rows(Path("proven.jsonl"))
    return Sample(row)


@pytest.mark.parametrize("rebased", [False, True])
@pytest.mark.slow
def test_gold_is_proven_if_the_commented_edit_breaks_without_it(
    arb, shop, change, reviews, local_pytest, rebased
):
    answer_rename(shop, change, reviews, rebased=rebased)
    sample = proven(arb)
    assert (sample.is_proven, sample.gold_files, sample.spans) == (True, ["shop/till.py"], [])
    arb("validate", "--strict", "proven.jsonl")


@pytest.mark.slow
def test_a_proof_takes_no_gold_away(arb, shop, change, reviews, local_pytest):
    answer_rename(
        shop, change, reviews, more={"shop/notes.py": "def text(fees):\n    return fees.import_duty\n"}
    )
    sample = proven(arb)
    assert (sample.is_proven, sample.gold_files) == (False, ["shop/notes.py", "shop/till.py"])
    assert sample.evidence["unproven"]["detail"].endswith("but not shop/notes.py")


def test_grow_keeps_no_comment_whose_proven_gold_breaks_a_rule(arb, shop, change, reviews, monkeypatch):
    def refute(_, changes, *__):
        for [candidate] in changes:
            yield Attempt(candidate, Drop(Reason.GOLD_IN_QUERY, "", candidate), ProofCost())

    monkeypatch.setattr(Prover, "prove", refute)
    answer_rename(shop, change, reviews)
    Path("releases/v2").mkdir(parents=True)
    Path("releases/v2/release.toml").write_text("[targets]\ncomment2context = 1\n")
    grown = arb("grow", "v2", "acme/shop", "--no-sandbox", "-j", 1, code=1)
    assert "leaves the queue" in grown.err
    assert read_rows(Path("work/v2/queue.jsonl")) == []


@pytest.mark.slow
def test_grow_queues_comments_at_once_and_proves_them_last(arb, shop, change, reviews, local_pytest):
    answer_rename(shop, change, reviews)
    Path("releases/v2").mkdir(parents=True)
    Path("releases/v2/release.toml").write_text("[targets]\ncomment2context = 1\n")
    grown = arb("grow", "v2", "acme/shop", "--margin", 0, "--no-sandbox", "-j", 1, "--repeats", 1, "--json")
    assert "1 candidates [comment2context 1/1]" in grown.err
    assert [Sample(row).is_proven for row in read_rows(Path("work/v2/queue.jsonl"))] == [True]
    again = arb("grow", "v2", "--margin", 0, "--no-sandbox", "--json")
    assert (again.json["targets"][0]["proven"], "proven," in again.err) == (1, False)
