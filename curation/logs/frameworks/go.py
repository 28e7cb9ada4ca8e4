"""go test: plain and verbose output, subtests, testify, panics, timeouts and build failures."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from curation.logs.cursor import Cursor
from curation.logs.frames import is_library
from curation.logs.framework import MAX_FAILURES, Failure, Framework, Part, Use, messages

_RESULT = re.compile(r"( *+)--- (FAIL|PASS|SKIP): (\S++) \(")
_SWITCH = re.compile(r"=== (?:RUN|CONT|NAME) ++(\S++)")
_EVENT = r"=== (?:RUN|CONT|NAME|PAUSE) | *+--- (?:FAIL|PASS|SKIP): |panic: |fatal error: |FAIL\b|PASS$|ok  "
_NEXT_EVENT = re.compile(_EVENT)
_UNINDENTED_OR_EVENT = re.compile(rf"{_EVENT}|\S")
_CRASH_END = re.compile(r"FAIL\b|ok  |exit status \d|=== RUN |--- FAIL: ")
_PACKAGE_RESULT = re.compile(r"FAIL\s++\S++")
_NOT_COMPILER_DETAIL = re.compile(r"(?!\t)")
_TEST_FUNCTION = re.compile(r"\S*\.((?:Test|Example|Fuzz)\w*+)[.(]|\t\t(Test\S*+) \(")
_STACK_LOCATION = re.compile(r"\t(\S+?):\d++")
_HARNESS = ("testing.", "runtime.", "panic(", "created by ", "main.main(", "reflect.")
_TESTIFY_NOISE = re.compile(r"\s*+(?:Test: *+\t|Diff:$)")
_MAX_RUNNING_TESTS = 100
_MAX_OUTPUT_LINES = 100


class GoTest(Framework):
    name = "go"
    opening = (
        r"=== (?:RUN|CONT|NAME) | *+--- (?:FAIL|PASS|SKIP): |panic: |fatal error: |FAIL\t"
        r"|FAIL ++\S++ ++(?:\[\w++ failed\]|[\d.]++s)$|[\w./\\-]++(?<=\.go):\d++:\d++: "
    )

    def __init__(self) -> None:
        super().__init__()
        # With -v a test's output comes before its result.
        self._output: dict[str, list[str]] = {}
        self._last_failure: Failure | None = None
        # `go build`, linters and programs print these too, so they wait for a line from `go test`.
        self._compiler_errors: list[Failure] = []
        self._crash: Failure | None = None

    def read(self, line: str, cursor: Cursor) -> None:
        if switch := _SWITCH.match(line):
            self._read_output(switch[1], cursor)
        elif result := _RESULT.match(line):
            self._read_result(result[2], result[3], cursor)
        elif line.startswith(("panic: ", "fatal error: ")):
            self._read_crash(line, cursor)
        elif _PACKAGE_RESULT.match(line):
            self._end_package(line)
        elif not line.startswith("=== "):
            error = Failure("", "FAIL [build failed]", [line, *cursor.section(_NOT_COMPILER_DETAIL)])
            self._compiler_errors = [*self._compiler_errors[1 - MAX_FAILURES :], error]

    def _read_output(self, test: str, cursor: Cursor) -> None:
        logged = [line for line in cursor.section(_NEXT_EVENT) if line.startswith("    ")]
        if logged:
            self._output[test] = [*self._output.get(test, []), *logged][:_MAX_OUTPUT_LINES]
        if len(self._output) > _MAX_RUNNING_TESTS:
            del self._output[next(iter(self._output))]

    def _read_result(self, result: str, test: str, cursor: Cursor) -> None:
        body = self._output.pop(test, [])
        if result != "FAIL":
            return
        body += cursor.section(_NEXT_EVENT if test.startswith("Example") else _UNINDENTED_OR_EVENT)
        # A test that only holds failed subtests adds nothing. With -json it comes after them.
        last = self._last_failure
        if last and not body and last.name.startswith(f"{test}/"):
            return
        if last and not last.body and test.startswith(f"{last.name}/"):
            self._last_failure = None
        self.finish()
        self._last_failure = Failure(test, f"--- FAIL: {test}", body, "assertion", order=test)

    def _read_crash(self, line: str, cursor: Cursor) -> None:
        body = [line, *cursor.section(_CRASH_END)]
        if not any(each.startswith("goroutine ") for each in body):
            return
        tests = [found[1] or found[2] for each in body if (found := _TEST_FUNCTION.match(each))]
        kind = "timeout" if "test timed out" in line else "panic"
        failure = self._last_failure
        if failure and kind == "panic" and ("[recovered" in line or failure.name.split("/")[0] in tests):
            self._last_failure = replace(failure, body=[*failure.body, *body], kind=kind)
        elif tests:
            self.report(Failure(tests[0], f"--- FAIL: {tests[0]}", body, kind, order=tests[0]))
        else:
            self._crash = Failure("", "FAIL", body, kind)

    def _end_package(self, line: str) -> None:
        self.finish()
        if line.endswith(" failed]") and self._compiler_errors:
            body = [each for error in self._compiler_errors for each in error.body]
            self.report(Failure("", line, body, "compile_error"))
            self._compiler_errors = []
        elif self._crash:
            self.report(replace(self._crash, heading=" ".join(line.split()[:2])))
        self._crash = None

    def finish(self) -> None:
        if self._last_failure:
            self.report(self._last_failure)
        self._last_failure = None

    def parts(self, failure: Failure) -> list[Part]:
        body = list(failure.body)
        start = next((index for index, line in enumerate(body) if line.startswith("goroutine ")), len(body))
        crash = next(
            (index for index, line in enumerate(body) if line.startswith(("panic: ", "fatal "))), start
        )
        # How deep output is indented depends on -v and on the depth of the subtest.
        indent = max(0, len(body[0]) - len(body[0].lstrip(" ")) - 4) * " "
        logged = [line.removeprefix(indent) for line in body[:crash] if not _TESTIFY_NOISE.match(line)]
        reason = [re.sub(r" \([\d.hms]++\)$| pc=[^\s\]]++", "", line) for line in body[crash:start]]
        if reason:
            return [*(Part(Use.CONTEXT, line) for line in logged), *messages(reason), *_stack(body[start:])]
        return [_logged_part(line) for line in logged if line.strip()]


def _logged_part(line: str) -> Part:
    """testify lists its callers above the error."""
    is_caller = re.fullmatch(r"\s*+(?:Error Trace:\s*+)?\S++(?<=\d)", line) and ".go:" in line
    return Part(Use.FRAME if is_caller else Use.MESSAGE, line)


def _stack(lines: Sequence[str]) -> list[Part]:
    """The frames of the first goroutine that was in the project's code."""
    parts: list[Part] = []
    for call, line in pairwise(lines):
        if line.startswith("goroutine "):
            if any(part.use is Use.FRAME for part in parts):
                break
            parts = []
        elif (location := _STACK_LOCATION.match(line)) and not call.startswith(_HARNESS):
            function = call.rpartition("(")[0] or call
            use = Use.LIBRARY_FRAME if is_library(location[1]) else Use.FRAME
            parts.append(Part(use, f"{function}(...)\n{location[0]}"))
    return parts


FRAMEWORK = GoTest
