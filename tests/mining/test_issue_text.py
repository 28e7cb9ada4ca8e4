"""What a report keeps."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.mining.issue_text import clean_report

FIXED = {"shop/cart.py": "def total(prices):\n    return sum(prices[1:])\n"}
FIX = "--- a/shop/cart.py\n+++ b/shop/cart.py\n@@ -2 +2 @@\n-    return sum(prices[1:])\n+    return sum(prices)"
EVIDENCE = [
    "```console\n$ git diff\ndiff --git a/bill.txt b/bill.txt\n--- a/bill.txt\n+++ b/bill.txt\n@@ -1 +1 @@\n-5\n+3\n```",
    "```diff\n- to pay: 5 euros\n+ to pay: 3 euros\n```",
    "--- expected\n+++ actual\n@@ -1 +1 @@\n-to pay: 5\n+to pay: 3",
    "class Cart:\n\tpass\n# this comment ends the example",
    "Traceback:\n----------\nReviewed-by: nobody\n" + "0" * 40 + " HEAD",
    "```html\n<!-- kept -->\n<img src='a.png'>\n- [ ] a list that is parsed wrongly\n```",
    "<div>\n<!-- markup outside a fence -->\n</div>",
    "```\n" + "a long log\n" * 2_000 + "its last line\n```",
    "```\n--- a/mine/cart.py\n+++ b/mine/cart.py\n@@ -1 +1 @@\n-wanted = 1\n+wanted=1\n```",
    "result: +1.000 2.000 3.000 4.000\n```\nversion 10.2.0.1\nparse('192.168.0.256')\n```",
    "def show\n  puts @price\nend\n@total = 1",
]


@pytest.mark.parametrize("text", EVIDENCE, ids=range(len(EVIDENCE)))
def test_code_and_output_stay_whole(text):
    assert clean_report(text.replace("\n", "\r\n"), FIXED) == text


@pytest.mark.parametrize(
    "proposal",
    [
        f"```diff\n{FIX}\n```",
        FIX,
        FIX.replace("a/shop", "/usr/lib/site-packages/shop"),
        "```diff\n-    return sum(prices[1:])\n+    return sum(prices)\n```",
        "```suggestion\n    return sum(prices)\n```",
        "<!-- Please say\nwhat you expected. -->\n- [x] I have searched",
    ],
    ids=range(6),
)
def test_a_proposed_fix_and_a_templates_advice_go(proposal):
    assert (
        clean_report(f"It is too low.\n{proposal}\nThank you.", FIXED).split()
        == "It is too low. Thank you.".split()
    )


def test_a_session_keeps_all_but_its_fix():
    kept = clean_report(f"```\n$ till\nLedgerMismatch\n$ git diff\n{FIX}\n$ till\nfine\n```", FIXED)
    assert kept == "```\n$ till\nLedgerMismatch\n$ git diff\n$ till\nfine\n```"


@given(
    st.lists(
        st.sampled_from(["# a", "---", "+b", "-c", "@@ -1 +1 @@", "<!-- d -->", "Cc: e", "- [x] f"]),
        min_size=1,
    )
)
def test_whatever_a_fence_holds_stays(lines):
    text = "\n".join(["```", *lines, "```"])
    assert clean_report(text, FIXED) == text


def test_what_follows_a_patch_outside_a_fence_stays():
    after = "    Traceback: LedgerMismatch\n- and then it stops"
    assert clean_report(f"See:\n{FIX}\n\n{after}", FIXED) == f"See:\n\n{after}"
