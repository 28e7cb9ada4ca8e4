"""docs/drop-reasons.md follows from `Reason`. Write it again with: python -m tests.checks.test_reasons"""

from pathlib import Path

from curation.audit.verdicts import VALID, VERDICTS
from curation.checks.reasons import Reason

PAGE = Path(__file__).parents[2] / "docs/drop-reasons.md"
INTRODUCTION = """\
# Drop reasons

Every change, review comment, CI job or candidate that a command leaves out has one of these reasons. `arb mine` and
`arb reproduce` write each drop to `<name>.dropped.jsonl`, `arb freeze --dry-run` lists them, and `arb propose` prints
the remedy. The table is generated from `curation/checks/reasons.py`.

| Reason | Meaning | Remedy |
|---|---|---|
"""


def page():
    rows = [f"| `{reason}` | {reason.meaning} | {reason.remedy} |\n" for reason in sorted(Reason)]
    return INTRODUCTION + "".join(rows)


def test_the_page_of_reasons_is_current():
    assert PAGE.read_text() == page()


def test_each_reason_is_named_as_it_is_written_and_says_what_it_means():
    for reason in Reason:
        assert reason.name.lower() == reason.value
        assert reason.meaning.endswith(".")
        assert reason.remedy.endswith(".")


def test_each_rejecting_verdict_is_a_reason():
    assert set(VERDICTS) - set(Reason) == {VALID}


if __name__ == "__main__":
    PAGE.write_text(page())
