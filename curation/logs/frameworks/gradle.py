"""Gradle: its own test log, the test-logger plugin's, and tests that do not compile."""

import re

from curation.logs.cursor import Cursor
from curation.logs.framework import Failure
from curation.logs.frameworks._jvm import JvmFramework, is_test_source, read_trace

_TEST = re.compile(r"\s*+(?:Test )?(?>(?:Gradle Test [^>]*+> )*)(.+) FAILED(?: \([\dms. ]++\))?$")
_END = re.compile(r"\S|\s*+\S.* (?:FAILED|PASSED|SKIPPED|STARTED)\b")
_THROWN = re.compile(
    r"\s++(?:(?>(?:[\w$]++\.)+)[A-Z]|Condition |Expected |Assertion failed|Too (?:few|many) )"
)
_NOT_COMPILER_DETAIL = re.compile(r"\S|$")


class GradleOutput(JvmFramework):
    name = "gradle"
    opening = (
        r"(?! *+test |> Task |BUILD |Testcase: ).*+(?<= FAILED)| ++Test .+ FAILED \([\dms. ]++\)$"
        r"|(?:[A-Z]:)?[^\s:]++(?<=\.java):\d++: error: |e: \S+\.kt:"
    )

    def read(self, line: str, cursor: Cursor) -> None:
        if test := _TEST.match(line):
            body = read_trace(cursor, _END)
            # Many tools end a line with this word, but not above an exception.
            first_line = next(filter(None, body), "")
            if _THROWN.match(first_line):
                self.report(Failure(test[1], f"{test[1]} FAILED", body))
        elif is_test_source(line):
            self.report(Failure("", line, cursor.section(_NOT_COMPILER_DETAIL), "compile_error"))


FRAMEWORK = GradleOutput
