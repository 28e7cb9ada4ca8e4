import csv
import io
from pathlib import Path

import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from curation.audit.agreement import krippendorff_alpha
from curation.audit.pages import guide
from curation.samples.task import tasks
from tests.support.samples import read_rows, row, write_rows

IDS = ["123456789012345678901234", "12e345678901234567890123", "abc"]
ANSWERS = [
    {"verdict": "valid", "notes": "Größe; “ok”"},
    {"verdict": "too_easy"},
    {"verdict": "valid", "corrected_gold": "a.py; b.py"},
]


@pytest.fixture
def sheet(arb):
    """The exported rows, filled in."""
    write_rows(Path("c.jsonl"), [row(id, text=f'=HYPERLINK("x"), {id};\nmore') for id in IDS])
    arb("audit", "export", "c.jsonl", "--out", "s.csv")
    exported = csv.DictReader(io.StringIO(Path("s.csv").read_text("utf-8-sig")))
    return [cells | answer for cells, answer in zip(exported, ANSWERS, strict=True)]


def save(rows, delimiter=",", encoding="utf-8", above=(), cell=str, order=list):
    text = io.StringIO()
    table = [order(rows[0]), *(order(cells.values()) for cells in rows)]
    csv.writer(text, delimiter=delimiter).writerows(
        [*above, *([cell(value) for value in line] for line in table), [], [""] * 3]
    )
    Path("s.csv").write_bytes(text.getvalue().encode(encoding))


def import_(arb, *flags, code=0):
    return arb("audit", "import", "c.jsonl", "s.csv", "--log", "log.jsonl", *flags, code=code)


def test_no_cell_can_become_a_formula_or_a_number(sheet):
    assert [(cells["sample_id"][0], cells["query_excerpt"][:2]) for cells in sheet] == [
        ("'", "'="),
        ("'", "'="),
        ("a", "'="),
    ]


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"delimiter": ";", "encoding": "cp1252"},
        {"delimiter": "\t", "encoding": "utf-16"},
        {"encoding": "utf-8-sig", "above": [["Audit, week 3"], []]},
        {"cell": lambda value: f" {value.removeprefix(chr(39))} "},
        {
            "cell": lambda value: (
                value.replace("_", " ").title()
                if value in ("too_easy", "valid", "verdict", "sample_id")
                else value
            )
        },
        {"order": lambda values: list(values)[::-1]},
    ],
    ids=["clean", "semicolons", "tabs", "title", "spaces", "case", "reordered"],
)
def test_a_sheet_imports_to_the_same_verdicts_however_it_was_saved(arb, sheet, how):
    save(sheet, **how)
    import_(arb)
    import_(arb)
    assert [
        (v["sample_id"], v["verdict"], v["notes"], v["grades"]) for v in read_rows(Path("log.jsonl"))
    ] == [
        (IDS[0], "valid", "Größe; “ok”", {"tests/test_shipping.py": "gold"}),
        (IDS[1], "too_easy", "", {}),
        (IDS[2], "valid", "", {"tests/test_shipping.py": "irrelevant", "a.py": "gold", "b.py": "gold"}),
    ]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"verdict": "fine"}, "unknown verdict 'fine'"),
        ({"sample_id": "1.23457E+23"}, "turned it into a number"),
        ({"sample_id": "abc", "digest": ""}, "row 4: an earlier row gives abc another verdict"),
        ({"gold_files": "a.py"}, "corrections go in the column corrected_gold"),
        ({"digest": "v1:0"}, "has changed since"),
        ({"verdict": "valid", "keep": "FALSE"}, "keep says no"),
        ({"verdict": "", "keep": "no"}, "there is no verdict"),
    ],
)
def test_a_damaged_row_is_named_and_nothing_is_imported(arb, sheet, damage, message):
    save([sheet[0], sheet[1] | damage, sheet[2]])
    error = import_(arb, code=1).err
    assert message in error
    assert "s.csv: row " in error
    assert not Path("log.jsonl").exists()
    assert "holds verdicts" in arb("audit", "export", "c.jsonl", "--out", "s.csv", code=2).err


def test_a_disagreement_waits_for_the_adjudicator_and_a_changed_candidate_starts_anew(arb, sheet):
    def status():
        return arb("audit", "status", "c.jsonl", "--log", "log.jsonl", "--json").json

    save(sheet)
    import_(arb, "--auditor", "ada")
    save([sheet[0] | {"verdict": "noisy"}, sheet[1], sheet[2]])
    import_(arb, "--auditor", "bob")
    assert status()["tasks"]["code2test"] == {"pending": 0, "accepted": 1, "rejected": 1, "disputed": 1}
    save(sheet[:1])
    import_(arb, "--auditor", "cy", "--adjudicate")
    report = status()
    assert report["gold_stood"] == pytest.approx(1 / 3)
    assert report["rejections"] == {"too_easy": 1}
    assert report["alpha_verdicts"] == pytest.approx(6 / 11)
    write_rows(Path("c.jsonl"), [row(IDS[0], text="Reworded")])
    assert status()["tasks"]["code2test"]["pending"] == 1


@given(st.lists(st.lists(st.none() | st.integers(0, 3), min_size=3, max_size=3), min_size=2))
def test_alpha_agrees_with_the_krippendorff_package(units):
    ours = krippendorff_alpha([value for value in unit if value is not None] for unit in units)
    assume(ours is not None)
    assert ours == pytest.approx(krippendorff.alpha(np.array(units, float).T, level_of_measurement="nominal"))


def test_a_half_done_sheet_is_not_overwritten(arb, sheet):
    save([sheet[2] | {"verdict": ""}])
    arb("audit", "export", "c.jsonl", "--out", "s.csv", code=2)
    assert "a.py; b.py" in Path("s.csv").read_text()


def test_a_verdict_may_be_typed_as_a_sentence_or_in_full_width(arb, sheet):
    save([sheet[0] | {"verdict": "Too easy."}, sheet[1] | {"verdict": "ｖａｌｉｄ"}])
    import_(arb)
    assert [verdict["verdict"] for verdict in read_rows(Path("log.jsonl"))] == ["too_easy", "valid"]


def test_commas_in_a_title_or_a_column_name_are_no_delimiters(arb, sheet):
    Path("s.csv").write_text("Audit, week 3\n\nsample_id;verdict;time, roughly\nabc;valid;2,5\n")
    assert import_(arb, "--json").json["added"] == 1


def test_no_sheet_is_written_when_every_sample_is_settled(arb, sheet):
    save(sheet)
    import_(arb)
    exported = arb("audit", "export", "c.jsonl", "--log", "log.jsonl", "--out", "rest.csv")
    assert "No sheet was written" in exported.out
    assert not Path("rest.csv").exists()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"verdict": "fine"}, "log.jsonl:1: verdict: 'fine' is not one of"),
        ({"time": "Monday"}, "log.jsonl:1: time: 'Monday' is not an ISO 8601 time"),
        ({"schema_version": 4}, "upgrade arb"),
    ],
)
def test_a_damaged_line_of_the_log_is_named(arb, sheet, damage, message):
    save(sheet)
    import_(arb)
    log = Path("log.jsonl")
    write_rows(log, [read_rows(log)[0] | damage])
    assert message in arb("audit", "status", "c.jsonl", "--log", log, code=1).err


def test_the_guide_says_what_gold_is_in_each_task():
    html = guide()
    for task in tasks().values():
        assert f">{task.gold_description}</td>" in html


def test_gold_with_separators_in_its_name_comes_back_whole(arb):
    gold = ["data/a, b.py", "c;d.py"]
    write_rows(Path("c.jsonl"), [row(gold=gold)])
    arb("audit", "export", "c.jsonl", "--out", "s.csv")
    [cells] = csv.DictReader(io.StringIO(Path("s.csv").read_text("utf-8-sig")))
    # An older arb wrote such paths without quotes.
    for shown in (cells["gold_files"], "; ".join(gold)):
        save([cells | {"verdict": "valid", "gold_files": shown}])
        import_(arb)
    assert [line["grades"] for line in read_rows(Path("log.jsonl"))] == [dict.fromkeys(gold, "gold")]


def test_a_sheet_names_each_change_and_a_blank_one_is_pointed_out(arb):
    sample = row("a", more_gold={"fix_commit": "f" * 40})
    write_rows(Path("c.jsonl"), [sample])
    assert "No search is needed" in arb("audit", "export", "c.jsonl", "--out", "s.csv").out
    assert f"{sample['base_commit']}..{'f' * 40}" in Path("s.csv").read_text()
    assert "No row of s.csv has a verdict" in import_(arb).err
