"""An excerpt shows the lines of a diff that differ, however many equal ones surround them."""

from dataclasses import dataclass

import pytest

from curation.logs.excerpt import excerpt_lines


@dataclass
class Style:
    """How a framework prints a diff. The three kinds of line are templates for their text."""

    above: str
    unchanged: str
    removed: str
    added: str
    below: str = ""

    def log(self, length, changed, text="row {}"):
        lines = self.above.split("\n")
        for number in range(length):
            if number in changed:
                lines += [self.removed.format(f"old {number}"), self.added.format(f"new {number}")]
            else:
                lines.append(self.unchanged.format(text.format(number)))
        return lines + self.below.split("\n")


TESTIFY = "        \t            \t"
TESTIFY_HEAD = f"    a_test.go:5:\n        \tError:      \tNot equal:\n{TESTIFY}Diff:\n{TESTIFY}--- Expected"
CARGO = "test a ... FAILED\nfailures:\n---- a stdout ----\nthread 'a' panicked at src/lib.rs:4:5:\n"
NEXTEST = "    test a ... FAILED\n    thread 'a' panicked at src/lib.rs:4:5:\n"
STYLES = {
    "pytest": Style(
        "=== FAILURES ===\n___ test_a ___\na.py:4: in test_a\n    assert f() == b\nE   assert [] == []\nE     Full diff:",
        "E       {}",
        "E     - {}",
        "E     + {}",
        "E    +  where [] = f()",
    ),
    "unittest": Style(
        f'{"=" * 70}\nFAIL: test_a (a.T)\n{"-" * 70}\n  File "a.py", line 4, in test_a\nAssertionError: Lists differ\n',
        "  {}",
        "- {}",
        "+ {}",
    ),
    "jest": Style(
        "  ● a\n\n    expect(received).toEqual(expected)\n\n    - Expected  - 2\n    + Received  + 2\n",
        "      {}",
        "    - {}",
        "    + {}",
        "\n      at f (a.test.js:3:19)",
    ),
    "vitest": Style(
        " FAIL  a.test.js > a\nAssertionError: no\n\n- Expected\n+ Received\n", "  {}", "- {}", "+ {}"
    ),
    "mocha": Style(
        "  1 failing\n\n  1) a:\n\n      AssertionError: no\n      + expected - actual\n",
        "       {}",
        "      -{}",
        "      +{}",
    ),
    "testify": Style(
        f"--- FAIL: TestA (0s)\n{TESTIFY_HEAD}", TESTIFY + " {}", TESTIFY + "-{}", TESTIFY + "+{}"
    ),
    "testify -v": Style(
        f"=== RUN   TestA\n{TESTIFY_HEAD}",
        TESTIFY + " {}",
        TESTIFY + "-{}",
        TESTIFY + "+{}",
        "--- FAIL: TestA (0s)",
    ),
    "pretty_assertions": Style(f"{CARGO}assertion failed\n\nDiff < left / right > :", " {}", "<{}", ">{}"),
    "nextest": Style(
        f"{NEXTEST}    assertion failed\n\n    Diff < left / right > :",
        "     {}",
        "    <{}",
        "    >{}",
        "\n    note: run with `RUST_BACKTRACE=1`",
    ),
    "snapbox": Style(
        f"{CARGO}\n---- expected: a.txt\n++++ actual:   stdout",
        "  12   12 | {}",
        "  13      - {}",
        "       13 + {}",
    ),
}


@pytest.mark.parametrize(("length", "text"), [(200, "row {}"), (9000, "row {}"), (200, "- row {}")])
@pytest.mark.parametrize("name", STYLES)
def test_each_difference_is_shown_between_its_neighbours(name, length, text):
    style = STYLES[name]
    changed = (length // 2, length // 2 + 50)
    shown = excerpt_lines(style.log(length, changed, text)).text
    for number in changed:
        for wanted in (f"row {number - 1}\n", f"old {number}\n", f"new {number}\n", f"row {number + 1}\n"):
            assert wanted in shown
    assert shown.count("row ") <= 5
    assert shown.count("...\n") >= 2


@pytest.mark.parametrize("name", STYLES)
def test_a_short_diff_stays_whole(name):
    assert excerpt_lines(STYLES[name].log(8, [6])).text.count("row ") == 7


def test_an_indented_message_that_is_no_diff_stays_whole():
    assert excerpt_lines(STYLES["pytest"].log(20, [])).text.count("row ") == 20
