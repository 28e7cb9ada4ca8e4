"""cargo test and cargo nextest: panics, returned errors, doctests and compile errors."""

import re
from collections.abc import Sequence
from itertools import pairwise
from textwrap import dedent

from curation.logs.cursor import Cursor
from curation.logs.frames import find_frames
from curation.logs.framework import (
    MAX_FAILURES,
    Failure,
    Framework,
    Part,
    frame_part,
    index_of,
    messages,
)

_CAPTURED = re.compile(r"\s*+---- (.+) stdout ----$")
_THREAD = re.compile(r"\s*+thread '([^']*+)' (?:\(\d++\) )?(panicked at|has overflowed)")
_FAILED = re.compile(r"\s*+test (.+?)(?: - should panic)? \.\.\. FAILED$")
_NEXTEST = re.compile(r"\s*+(TIMEOUT|SIG[A-Z]++) \[[^\]]*+\] (?:\([^)]*+\) )?\S++ (\S++)$")
_CAPTURE_END = re.compile(r"\s*+(?:---- .+ stdout ----$|(?:failures|successes):$|test result: )")
_PANIC_END = re.compile(r"\s*+(?:$|note: |test \S|thread '|failures:$|error: )")
# pretty_assertions and snapbox leave a blank line above their diff.
_DIFF_HEADING = re.compile(r"\s*+(?:Diff < left / right >|-{3,4} expected)")
_NOT_A_LISTED_NAME = re.compile(r"(?! {4,}+\S)|\s*+(?:test result: |failures:$|---- )")
# A diff may hold blank lines. It is followed by a note, a backtrace or the runner's next line.
_DIFF_END = re.compile(
    r"\s*+(?:note: |stack backtrace:|test \S.* \.\.\. |test result: |thread '|failures:$|error: "
    r"|(?:PASS|FAIL|TIMEOUT|SIG[A-Z]++|Summary) \[|Cancel+ing |─)"
)
_BLANK = re.compile(r"$")
_DIAGNOSTIC_LOCATION = re.compile(r"\s*+--> ")
_DIAGNOSTIC_END = re.compile(r"$|error|warning")
_LINT = re.compile(r"clippy::|`-D |#\[deny\(")
_TEST_TARGET = re.compile(r"\((?:lib test|test \"|bin \"[^\"]*+\" test)")
_STACK_SYMBOL = re.compile(r"\s*+\d++: ")
_STACK_LOCATION = re.compile(r"\s++at (\S++)$")
_NOISE = re.compile(
    r"note: (?:run with|Some details)|stack backtrace:|\s*+\|$|stderr:$|Test executable failed"
)
_MAX_OUTPUTS = 200


class Cargo(Framework):
    name = "cargo"
    opening = (
        r" *+(?:---- .+ stdout ----$|thread '|test .+ \.\.\. FAILED$|failures:$|(?:TIMEOUT|SIG[A-Z]++) \[)"
        r"|error(?:\[E\d++\])?: "
    )

    def __init__(self) -> None:
        super().__init__()
        # Passing tests panic and print too, so output counts once its test is listed as failed.
        self._outputs: dict[str, Sequence[str]] = {}
        self._failed: set[str] = set()
        self._has_failures = False
        self._diagnostics: list[Failure] = []

    def read(self, line: str, cursor: Cursor) -> None:
        if captured := _CAPTURED.match(line):
            if self._has_failures:
                self._keep(captured[1], cursor.section(_CAPTURE_END))
        elif thread := _THREAD.match(line):
            self._keep(thread[1], [line, *_panic_message(cursor)])
            if thread[2] == "has overflowed" and thread[1] != "main":
                self._fail(thread[1])
        elif failed := _FAILED.match(line):
            self._fail(failed[1])
        elif stopped := _NEXTEST.match(line):
            self._keep(stopped[2], ["the test timed out" if stopped[1] == "TIMEOUT" else stopped[1]])
            self._fail(stopped[2])
        elif line.endswith("failures:"):
            self._has_failures = True
            # Other tools print this word, so the list only confirms tests that were seen.
            for listed in cursor.until(_NOT_A_LISTED_NAME):
                if listed.strip() in self._outputs:
                    self._fail(listed.strip())
        elif line.startswith("error"):
            self._read_diagnostic(line, cursor)

    def _keep(self, test: str, output: Sequence[str]) -> None:
        self._outputs.setdefault(test, output)
        if len(self._outputs) > _MAX_OUTPUTS:
            oldest_passed = next(name for name in self._outputs if name not in self._failed)
            del self._outputs[oldest_passed]

    def _fail(self, test: str) -> None:
        if test not in self._failed:
            self.reported += 1
            self._failed.add(test)
            if len(self._failed) > MAX_FAILURES:
                self._failed.remove(max(self._failed))

    def _read_diagnostic(self, line: str, cursor: Cursor) -> None:
        if line.lower().startswith("error: could not compile"):
            for error in self._diagnostics:
                if _TEST_TARGET.search(line) or re.search(r"(?:--> |/)tests/", error.order):
                    self.report(error)
            self._diagnostics = []
        elif location := cursor.take_if(_DIAGNOSTIC_LOCATION):
            body = [location.string, *cursor.section(_DIAGNOSTIC_END)]
            if len(self._diagnostics) < MAX_FAILURES and not any(_LINT.search(each) for each in body):
                self._diagnostics.append(Failure("", line, body, "compile_error", order=body[0].strip()))

    def finish(self) -> None:
        for test in self._failed:
            self.report(Failure(test, f"test {test} ... FAILED", self._outputs.get(test, []), order=test))

    def kind_of(self, error: str) -> str:
        if re.search(r"(?m)^assertion |panicked at 'assertion |did not panic", error):
            return "assertion"
        if "the test timed out" in error:
            return "timeout"
        if re.match(r"error(?:\[E\d++\])?: ", error):
            return "compile_error"
        return "exception" if error.startswith("Error: ") else "panic"

    def parts(self, failure: Failure) -> list[Part]:
        if failure.kind == "compile_error":
            return messages(line for line in failure.body if not _NOISE.match(line))
        lines = dedent("\n".join(failure.body)).split("\n")
        # What the test printed before it failed is left out.
        start = index_of(lines, lambda line: _THREAD.match(line) or line.startswith("Error: "), default=0)
        has_backtrace = "stack backtrace:" in lines
        parts: list[Part] = []
        for above, line in pairwise(["", *lines[start:]]):
            is_symbol = has_backtrace and _STACK_SYMBOL.match(line)
            if _STACK_SYMBOL.match(above) and _STACK_LOCATION.match(line):
                parts += _frame(f"{above}\n{line}")
            elif not (_NOISE.match(line) or _STACK_LOCATION.match(line) or is_symbol):
                parts += messages([line])
        return parts


def _panic_message(cursor: Cursor) -> list[str]:
    """The message of a panic in output that was not captured, with any diff below it."""
    message = cursor.section(_PANIC_END)
    cursor.take_if(_BLANK)
    if heading := cursor.take_if(_DIFF_HEADING):
        message += [heading.string, *cursor.section(_DIFF_END)]
    return message


def _frame(text: str) -> list[Part]:
    frames = find_frames(text)
    if not frames or frames[0].path.startswith("rustc/"):
        return []
    return [frame_part(frames[0].path, text)]


FRAMEWORK = Cargo
