import io
import itertools
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from curation.core.errors import DataError, UsageError
from curation.logs.cleaning import scrub
from curation.logs.excerpt import MAX_EXCERPT_CHARS, excerpt_file, excerpt_lines, excerpt_stream

LOG = ["--- FAIL: TestSum (0.01s)", "    cart_test.go:4: got é"]
TEXT = "--- FAIL: TestSum\n    cart_test.go:4: got é"


class Generated:
    """A stream that is never in memory as a whole."""

    def __init__(self, chunks):
        self.chunks = iter(chunks)

    def read(self, size):
        return next(self.chunks, b"")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_encodings_and_crlf(tmp_path, encoding):
    path = tmp_path / "job.log"
    path.write_bytes("\r\n".join(LOG).encode(encoding))
    assert excerpt_file(path).text == TEXT


def test_a_pipe_that_gives_one_byte_at_a_time():
    assert excerpt_stream(Generated(bytes([byte]) for byte in "\n".join(LOG).encode("utf-16"))).text == TEXT


def test_invalid_bytes_are_replaced():
    assert excerpt_stream(io.BytesIO("\n".join(LOG).encode("latin-1"))).text == TEXT.replace("é", "\ufffd")


@pytest.mark.parametrize(
    "prefix",
    [
        "2024-01-02T03:04:05.1234567Z ",
        "2024-01-02T03:04:05.1234567Z ##[error]",
        "unit\tRun tests\t2024-01-02T03:04:05.1234567Z ",
        "[2024-01-02T03:04:05.123Z] ",
        "#12 3.45 ",
        "app_1  | ",
        "@shop/cart:test: ",
        "\x1b[31m",
        "10%\r90%\r",
    ],
)
def test_what_ci_puts_before_a_line(prefix):
    assert excerpt_lines(f"{prefix}{line}\n" for line in LOG).text == TEXT


def test_group_markers_are_skipped_and_a_new_step_ends_a_failure():
    lines = [LOG[0], "##[endgroup]", LOG[1], "##[group]Run upload", "    token: none"]
    assert excerpt_lines(lines).text == TEXT


def test_patch_headers_never_appear():
    lines = [*LOG, "    diff --git a/x b/x", "    --- a/x", "    +++ b/x", "    want 'diff --git a/x b/x'"]
    assert excerpt_lines(lines).text == f"{TEXT}\n    want '…"


def test_private_details_never_appear():
    lines = [LOG[0], "    ada@example.com in /home/ada/shop with " + "ghp" + "_" + "a1" * 18]
    assert excerpt_lines(lines).text == "--- FAIL: TestSum\n    <email> in ~/shop with <secret>"


def test_long_failures_share_the_budget():
    lines = ["=== FAILURES ==="]
    for test in range(8):
        lines.append(f"___ test_{test} ___")
        for depth in range(60):
            lines += [f"shop/layer{depth}.py:{test + 1}: in call", "    return below()"]
        lines += [f"E   ValueError: case {test}", *["E   " + "detail " * 30] * 50]
    excerpt = excerpt_lines(lines)
    *shown, note = excerpt.text.split("\n\n")
    assert len(excerpt.text) <= MAX_EXCERPT_CHARS
    assert excerpt.test_names == tuple(f"test_{test}" for test in range(5))
    assert note == "(more failures left out)"
    for test, text in enumerate(shown):
        assert f"shop/layer59.py:{test + 1}: in call\n    return below()\nE   ValueError: case {test}" in text


def test_a_missing_file(tmp_path):
    with pytest.raises(DataError, match="cannot read the log: No such file"):
        excerpt_file(tmp_path / "absent.log")


def test_a_limit_of_nothing():
    with pytest.raises(UsageError, match="cannot be 0 characters long"):
        excerpt_lines(LOG, limit=0)


@pytest.mark.parametrize(
    "chunk",
    [
        b"x" * 2**16,
        (b"    " + b"y" * 251 + b"\n") * 256,
        b"--- FAIL: TestZ (0s)\n    z_test.go:1: no\n" * 1600,
    ],
    ids=["one line", "one failure", "many failures"],
)
def test_memory_is_bounded(chunk):
    excerpt_lines(LOG)
    stream = Generated(itertools.chain(["\n".join([*LOG, ""]).encode()], itertools.repeat(chunk, 300)))
    tracemalloc.start()
    try:
        excerpt = excerpt_stream(stream)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert excerpt.text.startswith(TEXT)
    assert peak < 3 * 2**20
    assert stream.read(1) == b""


LINES = [
    *("=== FAILURES ===", "___ test_a ___", "E   assert 0", "a.py:1: in f", "a.py:2: KeyError", ">   f()"),
    *("=== short test summary info ===", "FAILED a.py::test_a - no", "=" * 70, "FAIL: a (b.C)", "-" * 70),
    *(
        '  File "a.py", line 1, in f',
        "=== RUN   TestA",
        "--- FAIL: TestA (0s)",
        "panic: x",
        "goroutine 1 [x]:",
    ),
    *("a.TestA()", "\ta.go:1", "a.go:1:2: no", "FAIL\ta [build failed]", "test a ... FAILED", "failures:"),
    *("---- a stdout ----", "thread 'a' panicked at a.rs:1:1:", "error: x", " --> tests/a.rs:1:1", "  ● a"),
    *("error: could not compile `a`", " FAIL  a.js > b", "  1 failing", "  1) a:", "    at f (a.js:1:2)"),
    *(
        "a  Time elapsed: 1 s <<< ERROR!",
        "A > b FAILED",
        "    a.b.Error",
        "\tat a.B.c(B.java:1)",
        "Testcase: a",
    ),
    *(
        "\tFAILED",
        "",
        "    " + "x" * 400,
        "    --- a/x",
        "    +++ b/x",
        "    me@example.com",
        "##[group]Run x",
    ),
]


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.lists(st.sampled_from(LINES) | st.text(max_size=8), min_size=8, max_size=40), st.integers(1, 1500))
def test_any_log_gives_a_clean_excerpt_within_the_limit(lines, limit):
    if excerpt := excerpt_lines(lines, limit=limit):
        assert 0 < len(excerpt.text) <= limit
        assert scrub(excerpt.text) == excerpt.text
        assert "--- a/" not in excerpt.text and "+++ b/" not in excerpt.text
        assert excerpt.kind in {"assertion", "exception", "panic", "compile_error", "timeout"}
