"""`go test` writes on after output that has no line end."""

import json

import pytest

from curation.logs.excerpt import excerpt_lines

MESSAGE = "    sums_test.go:9: total is 3\n"
RUN = "=== RUN   TestFirst\n"
FAIL = "--- FAIL: TestFirst (0.00s)\n"
LOGS = {
    "message": f"{RUN}working{MESSAGE}{FAIL}",
    "message after a space": f"{RUN}working {MESSAGE}{FAIL}",
    "result": f"working{FAIL}{MESSAGE}",
    "verbose result": f"{RUN}{MESSAGE}  50%{FAIL}",
    "first test": f"setting up{RUN}{MESSAGE}{FAIL}",
    "test before": f"=== RUN   TestOk\n    a_test.go:1: fine\n...--- PASS: TestOk (0.00s)\n{RUN}{MESSAGE}{FAIL}",
    "parallel test": f"{RUN}=== RUN   TestOk\n...=== CONT  TestFirst\n{MESSAGE}{FAIL}",
}


def as_events(log):
    events = ({"Time": "now", "Action": "output", "Output": line} for line in log.splitlines(keepends=True))
    return [json.dumps(event, separators=(",", ":")) for event in events]


@pytest.mark.parametrize("split", [str.splitlines, as_events])
@pytest.mark.parametrize("case", LOGS)
def test_what_is_glued_behind_output_is_read(case, split):
    excerpt = excerpt_lines(split(LOGS[case] + "FAIL\n"))
    assert excerpt.text == "--- FAIL: TestFirst\n    sums_test.go:9: total is 3"


def test_a_glued_timeout():
    log = "...panic: test timed out after 1s\n\ngoroutine 7 [sleep]:\nshop.TestSlow(0x1)\n\ta_test.go:4 +0x1"
    excerpt = excerpt_lines(log.splitlines())
    assert excerpt.kind == "timeout"
    assert excerpt.test_names == ("TestSlow",)


def test_a_result_that_a_message_quotes_is_no_failure():
    log = f"{RUN}    a_test.go:3: the child said --- FAIL: TestChild (0.00s)\n--- PASS: TestFirst (0.00s)"
    assert excerpt_lines(log.splitlines()) is None
