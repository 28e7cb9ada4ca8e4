"""go test and gotestsum: plain and verbose output, subtests, testify, panics, timeouts and build failures."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from curation.logs.cursor import Cursor, abridged
from curation.logs.framework import (
    MAX_FAILURES,
    Failure,
    Framework,
    Part,
    Use,
    frame_part,
    index_of,
    messages,
)
from curation.logs.frameworks.ginkgo import Ginkgo

_RESULT = re.compile(r"( *+)--- (FAIL|PASS|SKIP): (\S++) \(")
_SWITCH = re.compile(r"=== (?:RUN|CONT|NAME) ++(\S++)")
_EVENT = r"=== (?:RUN|CONT|NAME|PAUSE) | *+--- (?:FAIL|PASS|SKIP): |panic: |fatal error: |FAIL\b|PASS$|ok  "
_NEXT_EVENT = re.compile(_EVENT)
_UNINDENTED_OR_EVENT = re.compile(rf"{_EVENT}|\S")
_CRASH_END = re.compile(r"FAIL\b|ok  |exit status \d|=== RUN |--- FAIL: ")
_GOTESTSUM = re.compile(r"=== FAIL: \S++ ([^\s(]\S*+) \(")
_GOTESTSUM_END = re.compile(r"=== |DONE \d")
_PACKAGE_RESULT = re.compile(r"FAIL\s++\S++")
_NOT_COMPILER_DETAIL = re.compile(r"(?!\t)")
# Not the harness's own `testing.(*F).Fuzz`.
_TEST_FUNCTION = re.compile(r"(?!testing\.)\S*\.((?:Test|Example|Fuzz)\w*+)[.(]|\t\t(Test\S*+) \(")
_STACK_LOCATION = re.compile(r"\t(\S+?):\d++")
_HARNESS = ("testing.", "runtime.", "panic(", "created by ", "main.main(", "reflect.")
_VOLATILE_IN_CRASH = re.compile(r" \([\d.hms]++\)$| pc=[^\s\]]++")
_TESTIFY_NOISE = re.compile(r"\s*+(?:Test: *+\t|Diff:$)")
_GINKGO_FAILURE = re.compile(Ginkgo.opening)
_MAX_RUNNING_TESTS = 100
_MESSAGE_INDENT = " " * 4
# `go test` does not end a line that the program left open, so its own lines can start in the middle of one.
# A line with a message's indent is a message, whatever it quotes.
_OPEN_LINE = rf"(?!{_MESSAGE_INDENT}).+"
_WHOLE_EVENT = (
    r"--- (?:FAIL|PASS|SKIP): \S++ \([\d.]++s\)$|=== (?:RUN|CONT|NAME|PAUSE) ++(?:Test|Example|Fuzz)\S*+$"
    r"|panic: test timed out after \S++$"
)
_GLUED = re.compile(rf"{_OPEN_LINE}?((?:{_WHOLE_EVENT})|{_MESSAGE_INDENT}[^\s:]++(?<=\.go):\d++:(?: .*)?$)")
# Every line of every log is tried, so a quick look ahead rules out most of them.
_GLUED_OPENING = rf"(?=[^=]*+(?:=|(?<=\ds\))|(?<=\ds))){_OPEN_LINE}(?:{_WHOLE_EVENT})"


class GoTest(Framework):
    name = "go"
    opening = (
        r"=== (?:RUN|CONT|NAME) | *+--- (?:FAIL|PASS|SKIP): |panic: |fatal error: |FAIL\t"
        r"|FAIL ++\S++ ++(?:\[\w++ failed\]|[\d.]++s)$|[\w./\\-]++(?<=\.go):\d++:\d++: "
        rf"|=== FAIL: |{_GLUED_OPENING}"
    )

    def __init__(self) -> None:
        super().__init__()
        # With -v a test's output comes before its result.
        self._output: dict[str, list[str]] = {}
        self._last_failure: Failure | None = None
        # `go build`, linters and programs print these too, so they wait for a line from `go test`.
        self._compiler_errors: deque[list[str]] = deque(maxlen=MAX_FAILURES)
        self._crash: Failure | None = None

    def read(self, line: str, cursor: Cursor) -> None:
        line = _without_open_output(line)
        if summed_up := _GOTESTSUM.match(line):
            self._read_gotestsum(summed_up[1], cursor)
        elif switch := _SWITCH.match(line):
            self._read_output(switch[1], cursor)
        elif result := _RESULT.match(line):
            self._read_result(result[2], result[3], cursor)
        elif line.startswith(("panic: ", "fatal error: ")):
            self._read_crash(line, cursor)
        elif _PACKAGE_RESULT.match(line):
            self._end_package(line)
        elif not (_NEXT_EVENT.match(line) or line.startswith("=== ")):
            self._compiler_errors.append([line, *cursor.section(_NOT_COMPILER_DETAIL)])

    def _read_output(self, test: str, cursor: Cursor) -> None:
        logged = abridged(_logged_lines(cursor))
        if logged:
            self._output[test] = abridged([*self._output.get(test, []), *logged])
        if len(self._output) > _MAX_RUNNING_TESTS:
            oldest = next(iter(self._output))
            del self._output[oldest]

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
        self._last_failure = _failure(test, body, "assertion")

    def _read_gotestsum(self, test: str, cursor: Cursor) -> None:
        body = [line for line in cursor.section(_GOTESTSUM_END) if line and not _RESULT.match(line)]
        self.finish()
        # A test that only holds failed subtests comes after them.
        if body or not any(failure.name.startswith(f"{test}/") for failure in self.failures):
            is_crash = any(line.startswith("goroutine ") for line in body)
            self.report(_failure(test, body, "panic" if is_crash else "assertion"))

    def _read_crash(self, line: str, cursor: Cursor) -> None:
        body = [line, *cursor.section(_CRASH_END)]
        if not any(each.startswith("goroutine ") for each in body):
            return
        tests = [found[1] or found[2] for found in map(_TEST_FUNCTION.match, body) if found]
        kind = "timeout" if "test timed out" in line else "panic"
        failure = self._last_failure
        if failure and kind == "panic" and ("[recovered" in line or failure.name.split("/")[0] in tests):
            self._last_failure = replace(failure, body=[*failure.body, *body], kind=kind)
        elif tests:
            self.report(_failure(tests[0], body, kind))
        else:
            self._crash = Failure("", "FAIL", body, kind)

    def _end_package(self, line: str) -> None:
        self.finish()
        if line.endswith(" failed]") and self._compiler_errors:
            body = [each for error in self._compiler_errors for each in error]
            self.report(Failure("", line, body, "compile_error"))
            self._compiler_errors.clear()
        elif self._crash:
            verdict, package, *_ = line.split()
            self.report(replace(self._crash, heading=f"{verdict} {package}"))
        self._crash = None

    def finish(self) -> None:
        if self._last_failure:
            self.report(self._last_failure)
        self._last_failure = None

    def parts(self, failure: Failure) -> list[Part]:
        body = failure.body
        stack_start = index_of(body, lambda line: line.startswith("goroutine "), default=len(body))
        crash_start = index_of(body, lambda line: line.startswith(("panic: ", "fatal ")), default=stack_start)
        # How deep output is indented depends on -v and on the depth of the subtest.
        first_indent = body[0].removesuffix(body[0].lstrip(" "))
        extra_indent = first_indent[len(_MESSAGE_INDENT) :]
        logged = [
            line.removeprefix(extra_indent) for line in body[:crash_start] if not _TESTIFY_NOISE.match(line)
        ]
        reason = [_VOLATILE_IN_CRASH.sub("", line) for line in body[crash_start:stack_start]]
        if reason:
            context = [Part(Use.CONTEXT, line) for line in logged]
            return [*context, *messages(reason), *_stack(body[stack_start:])]
        return [_logged_part(line) for line in logged if line.strip()]


def _failure(test: str, body: Sequence[str], kind: str) -> Failure:
    return Failure(test, f"--- FAIL: {test}", body, kind, order=test)


def _without_open_output(line: str) -> str:
    """The line from where `go test` began to write, if the program's output stands before that."""
    if _NEXT_EVENT.match(line):
        return line
    glued = _GLUED.match(line)
    return glued[1] if glued else line


def _logged_lines(cursor: Cursor) -> Iterator[str]:
    """What a running test logs up to the next event, without what the program prints."""
    while (line := cursor.take()) is not None:
        line = _without_open_output(line)
        # A Ginkgo suite reports its failures while the one test that holds it is running.
        if _NEXT_EVENT.match(line) or _GINKGO_FAILURE.match(line):
            cursor.put_back(line)
            return
        if line.startswith(_MESSAGE_INDENT):
            yield line


def _logged_part(line: str) -> Part:
    """A line that a test logged, as a frame if it is one of the callers that testify lists above the error."""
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
            parts.append(frame_part(location[1], f"{function}(...)\n{location[0]}"))
    return parts


FRAMEWORK = GoTest
