import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.logs.excerpt import excerpt_lines, excerpt_stream

PYTEST = """\
=========== FAILURES ===========
______ test_first[a] - [b] ______
tests/test_sums.py:8: in test_first
    assert total([2, 3]) == 5
E   assert 3 == 5
=========== short test summary info ===========
FAILED tests/test_sums.py::test_first[a] - [b] - assert 3 == 5
=========== 1 failed in 0.10s ===========
"""

KNOWN = {
    "go": (
        "✖  cart (3ms)\n\n=== Failed\n=== FAIL: cart TestSum/empty (0.00s)\n    sum_test.go:4: got 1, want 0\n\n"
        "=== FAIL: cart TestSum (0.00s)\n\nDONE 3 tests, 2 failures in 0.1s\n",
        "TestSum/empty",
        "got 1, want 0",
    ),
    "ginkgo": (
        "• Failure [0.001 seconds]\nBasket\n/w/basket_test.go:9\n  adds tax [It]\n  /w/basket_test.go:20\n\n"
        "  Expected\n      <int>: 1\n  to equal\n      <int>: 2\n\n  /w/basket_test.go:22\n" + "-" * 30 + "\n"
        "--- FAIL: TestBasket (0.00s)\nFAIL\n",
        "Basket adds tax",
        "to equal",
    ),
    "faulthandler": (
        "tests/test_io.py ..Fatal Python error: Aborted\n\nThread 0x01 (most recent call first):\n"
        '  File "threading.py", line 3 in wait\n\nCurrent thread 0x02 (most recent call first):\n'
        '  File "shop/io.py", line 4 in load\n  File "tests/test_io.py", line 9 in test_load\n'
        '  File "/v/site-packages/_pytest/python.py", line 1 in pytest_pyfunc_call\n',
        "test_load",
        "Fatal Python error: Aborted",
    ),
}

UNKNOWN = {
    "tap": "ok 1 - sums\nnot ok 2 - adds tax\n  ---\n  error: 'Expected 1 to equal 2'\n  ...\n# fail 1\n",
    "karma": "Chrome 80 (Linux) Basket adds tax FAILED\n\tError: Expected 1 to equal 2.\n\t    at a (src/b.spec.js:3:1)\n",
    "jasmine": "Failures:\n1) Basket adds tax\n  Message:\n    Expected 1 to equal 2.\n\n3 specs, 1 failure\n",
    "ava": "  ✘ [fail]: adds tax\n  ─\n\n  adds tax\n\n  Expected 1 to equal 2\n\n  1 test failed\n",
    "playwright": "  1) [chromium] › a.spec.ts:3:1 › adds tax ───\n\n    Error: Expected 1 to equal 2\n\n  1 failed\n",
    "bun": "error: Expected 1 to equal 2\n      at b.test.ts:3:1\n(fail) adds tax [0.2ms]\n\n 1 fail\n",
    "scalatest": "[info] - adds tax *** FAILED ***\n[info]   Expected 1 to equal 2 (B.scala:3)\n[info] *** 1 TEST FAILED ***\n",
    "testng": "FAILED: adds tax\njava.lang.AssertionError: Expected 1 to equal 2\n\tat a.B.c(B.java:3)\n",
    "custom jest": "FAIL b.test.js\nbasket > adds tax\n    Error: Expected 1 to equal 2\n\nTests: 1 failed, 1 total\n",
    "surefire": "[ERROR] Failures:\n[ERROR]   BasketTest.addsTax:12 Expected 1 to equal 2\n"
    "[ERROR] Tests run: 3, Failures: 1, Errors: 0, Skipped: 0\n",
}

NO_FAILED_TEST = [
    "src/a.js\n  ✖  3:1  Expected an error to be handled  handle-callback-err\n\n✖ 1 problem (1 error, 0 warnings)\n",
    "> Task :compileJava FAILED\nerror: cannot find symbol\nBUILD FAILED in 3s\n",
    "1) Install the package\n2) On Error: retry\n12 passing\n0 failing\n",
    "Failed to download a.tgz\nError: timed out\n",
    "not ok 3 - later # TODO\n  error: Expected 1\n# fail 0\n",
]


def excerpt(text):
    return excerpt_stream(io.BytesIO(text.encode()))


@pytest.mark.parametrize("framework", KNOWN)
def test_summaries_suites_and_crashes_name_the_test_and_its_error(framework):
    log, name, error = KNOWN[framework]
    found = excerpt(log)
    assert (found.framework, found.test_names) == (framework, (name,))
    assert error in found.text


@pytest.mark.parametrize("runner", UNKNOWN)
def test_an_unknown_layout_gives_a_window_that_is_marked(runner):
    found = excerpt("Installing\n" * 50 + UNKNOWN[runner] + "Cleaning up\n")
    assert found.is_window
    assert "Expected 1 to equal 2" in found.text
    assert "adds tax" in found.text or "addsTax" in found.text
    assert "Installing" not in found.text


@pytest.mark.parametrize("log", NO_FAILED_TEST)
def test_other_trouble_gives_no_window(log):
    assert excerpt(log) is None


@pytest.mark.parametrize(
    "mangled",
    [
        PYTEST.replace("\n", "\r"),
        *(PYTEST.replace("E   ", f"{escape}[1;31mE   {escape}[0m") for escape in ("^[", "␛", "\ufffd", "")),
        *(
            "".join(prefix + line for line in PYTEST.splitlines(True))
            for prefix in ("[10:00:00] ", "10:00:00 ")
        ),
    ],
)
def test_line_ends_colours_and_clocks_change_nothing(mangled):
    assert excerpt(mangled) == excerpt(PYTEST)


def test_a_parameter_may_hold_a_dash():
    assert excerpt(PYTEST).test_names == ("tests/test_sums.py::test_first[a] - [b]",)


def test_the_command_says_that_it_quotes_a_window(arb, tmp_path):
    (tmp_path / "ci.log").write_text(UNKNOWN["tap"])
    assert "No known layout fits" in arb("excerpt", "ci.log").err
    assert arb("excerpt", "ci.log", "--json").json["framework"] == "window"


@given(
    st.lists(
        st.sampled_from("".join([*UNKNOWN.values(), *(log for log, _, _ in KNOWN.values())]).split("\n"))
    )
)
def test_any_mixture_of_lines_gives_nothing_or_a_bounded_excerpt(lines):
    found = excerpt("\n".join(lines))
    assert found is None or 0 < len(found.text) <= 4000


def test_a_ginkgo_failure_is_found_inside_the_test_that_holds_the_suite():
    log = [
        "=== RUN   TestStore",
        "• [FAILED] [0.001 seconds]",
        "A shelf [It] holds four",
        "",
        "  [FAILED] Expected 3 to equal 4",
        "-" * 30,
        "--- FAIL: TestStore (0.01s)",
    ]
    assert excerpt_lines(log).test_names == ("A shelf holds four",)


def test_five_minutes_in_brackets_are_no_colour():
    log = [
        "--- FAIL: TestRate (0.00s)",
        "    rate_test.go:9: got x[10m], x[0m] and x[100ms], want x[5m]",
        "FAIL",
    ]
    assert "x[10m], x[0m] and x[100ms], want x[5m]" in excerpt_lines(log).text
