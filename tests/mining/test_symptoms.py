"""Telling the symptom from the cure in a change's own words."""

import time

import pytest

from curation.mining.symptoms import report_in
from curation.samples.written import Written

TITLE = "Fix the total of heavy parcels"
SYMPTOM = "Checkout crashes on a parcel of 30 kg."
OUTPUT = "```\nValueError: too heavy\n\n  in weigh\n```"


@pytest.mark.parametrize(
    ("title", "kept"),
    [
        (f"{TITLE} by using decimals", TITLE),
        (f"{TITLE}, use decimals", TITLE),
        (f"{TITLE} caused by a stale rate", TITLE),
        (f"[Fix #12] {TITLE}", TITLE),
        (f"scale.c: {TITLE} (fixes #12)", TITLE),
        ("Fix sorting of parcels by string keys", "Fix sorting of parcels by string keys"),
        ("Add support for parcels by air", "Add support for parcels by air"),
        ("Copy the list to avoid a crash on empty carts", "Avoid a crash on empty carts"),
        ("Update fails on empty carts", "Update fails on empty carts"),
        ("Add missing semicolon to the parcel macro", None),
        ("Check for null when weighing parcels", None),
        ("Cache the rates of each carrier", None),
        ("Fix wrong call", None),
    ],
)
def test_a_title_keeps_its_symptom(title, kept):
    report = report_in(title, "")
    assert (report and report.title) == kept


@pytest.mark.parametrize(
    "cure",
    [
        " This patch moves the check that fails.",
        " We now round first. An error is raised for the rest.",
        " Fix by rounding when the scale fails.",
        " Round the weight before it overflows.",
        " It no longer crashes.",
        "\n\n- Remove the broken check\n- Add a test that fails",
        "\n\n## Solution\nA weight that overflows is rounded.",
        f"\n\nReplace the message:\n\n{OUTPUT}",
        "\n\nThanks to everyone. Fixes #12.",
    ],
)
def test_a_description_loses_its_cure(cure):
    assert report_in(TITLE, SYMPTOM + cure).body == SYMPTOM


@pytest.mark.parametrize(
    ("body", "kept"),
    [
        (f"{SYMPTOM}\n\n{OUTPUT}", f"{SYMPTOM}\n\n{OUTPUT}"),
        (f"{SYMPTOM}\n\n    weigh(30)", f"{SYMPTOM}\n\n    weigh(30)"),
        (f"Seen on the till:\n{OUTPUT}", OUTPUT),
        (f"## Changes\nA new scale.\n\n## Problem\n{SYMPTOM}", SYMPTOM),
        ("This patch fixes a crash\nwhen the cart is empty.", "Fixes a crash when the cart is empty."),
        ("The last parcel is lost because the loop stops early.", "The last parcel is lost"),
        ("The loop stops early, so the last parcel is lost.", "the last parcel is lost."),
        ("Checkout hangs on crates, so skip them.", "Checkout hangs on crates"),
        ("A crate should cost as much as its parcels.", "A crate should cost as much as its parcels."),
    ],
)
def test_a_description_keeps_its_symptom(body, kept):
    assert report_in(TITLE, body).body == kept


def test_a_failure_takes_the_place_of_a_title_that_is_the_cure():
    report = report_in("Use decimals for weights", f"{SYMPTOM}\n\n{OUTPUT}")
    assert (report.title, report.body, report.written) == (SYMPTOM, OUTPUT, Written.WITH_HINDSIGHT)


def test_a_remark_within_an_explanation_is_no_report():
    assert (
        report_in(
            "Use one lock", "There are three locks today. The scale cannot share one without leaking it."
        )
        is None
    )


def test_a_quoted_title_that_needs_the_description_is_written_with_hindsight():
    report = report_in('Resolve "Heavy parcels"', SYMPTOM)
    assert (report.title, report.body, report.written) == ("Heavy parcels", SYMPTOM, Written.WITH_HINDSIGHT)


@pytest.mark.parametrize("piece", ["a", "a ", "`", "a: ", "```\n", " ", "\n", "by ", "(", "add ", "#1"])
def test_long_repetitive_text_is_read_quickly(piece):
    start = time.process_time()
    report_in(piece * 20_000, piece * 20_000)
    assert time.process_time() - start < 3
