"""The Python API offers what the command line does."""

from datetime import date
from pathlib import Path

import pytest

import curation
from curation.core.errors import DataError, UsageError
from tests.support.samples import row, write_rows

TEXTS = {2020: "Total a basket with its discount", 2021: "Baskets may be emptied", 2022: "Count the items"}


@pytest.fixture(autouse=True)
def split_by_time(arb, rows):
    """v1 with one sample a year, of which the first is in the dev split."""
    dated = [
        row(
            f"s{year}",
            text=text,
            gold=["tests/test_basket.py"],
            commit=rows[0]["base_commit"],
            metadata={"created_at": f"{year}-05-01T12:00:00Z", "pr": year},
        )
        for year, text in TEXTS.items()
    ]
    Path("releases/v1").mkdir(parents=True)
    Path("releases/v1/release.toml").write_text('[splits]\nby = "time"\ncutoff = 2021-01-01\n')
    arb("freeze", "v1", write_rows(Path("dated.jsonl"), dated), "--allow-unaudited")


def ids(benchmark):
    return [sample.id for sample in benchmark.samples]


def test_load_narrows_by_split_and_date():
    assert ids(curation.load("v1", split="dev")) == ["s2020"]
    assert ids(curation.load("v1", after="2021-05-01")) == ["s2022"]
    assert ids(curation.load("v1", split="test", after=date(2021, 4, 30))) == ["s2021", "s2022"]


def test_a_narrowed_run_has_the_summary_that_the_command_line_gives(arb):
    flags = ("--derived", "benchmark/v1", "--split", "test", "--after", "2021-05-01", "--json")
    expected = arb("eval", "bm25", *flags).json
    assert curation.load("v1").evaluate("bm25", split="test", after="2021-05-01").summary() == expected
    narrowed = curation.load("v1", split="test", after="2021-05-01")
    assert narrowed.evaluate("bm25").summary() == expected
    assert narrowed.evaluate("bm25", after="2019-01-01").summary() == expected


def test_a_wrong_split_or_date_is_named():
    with pytest.raises(UsageError, match="It has dev, test"):
        curation.load("v1", split="train")
    with pytest.raises(UsageError, match="is not a date"):
        curation.load("v1", after="soon")
    with pytest.raises(DataError, match="leave no sample"):
        curation.load("v1", split="dev", after="2021-01-01")


def test_a_run_is_never_written_into_a_frozen_version():
    run = curation.load("v1").evaluate("bm25")
    with pytest.raises(UsageError, match="inside a frozen version"):
        run.write(Path("benchmark/v1/bm25_summary.json"))
    with pytest.raises(UsageError, match="inside a frozen version"):
        run.write(Path("bm25_summary.json"), Path("benchmark/v1/bm25_details.jsonl"))
    assert not list(Path().rglob("bm25_*"))
