"""CTest, for tests whose own output has no known layout."""

import re

from curation.logs.ctest_lines import BOUNDARY
from curation.logs.cursor import Cursor
from curation.logs.framework import Failure, index_of
from curation.logs.frameworks._native import CRASH, NativeFramework

_FAILED = re.compile(
    r"[^:]*+: (.*?\S) \.*+ *+(?:[A-Z][a-z ]++)?\*\*\*((?:Failed|Timeout|Exception).*?)(?:(?<! ) ++[\d.]++ sec)?$"
)
_LISTED = re.compile(r"\s++\d++ - (.+) \((?!Not Run|Disabled|Skipped)([^()]++)\)")
_END = re.compile(BOUNDARY)
_ERROR = re.compile(rf"{CRASH.pattern}|\b(?:[Ee]rror|ERROR|FAIL(?:ED|URE)?|[Ff]ailed|[Ff]ailure)\b(?!: 0|s)")
_LINES_ABOVE_ERROR = 3
_LAST_LINES = 15


class CTest(NativeFramework):
    name = "ctest"
    opening = r" *+(?:\d++/\d++ )?Test ++#\d++: .*\*\*\*|The following tests FAILED:$"
    is_fallback = True

    def read(self, line: str, cursor: Cursor) -> None:
        if failed := _FAILED.match(line):
            # The output stays unread, since another layout may fit it.
            lines = [each for each in cursor.peek(_END) if each]
            error = index_of(lines, _ERROR.search, default=len(lines))
            start = error - _LINES_ABOVE_ERROR if error < len(lines) else error - _LAST_LINES
            self._fail(failed[1], failed[2], lines[max(start, 0) :])
        while listed := cursor.take_if(_LISTED):
            self._fail(listed[1], listed[2], [])

    def _fail(self, name: str, verdict: str, output: list[str]) -> None:
        if all(name != failure.name for failure in self.failures):
            verdict = " ".join(verdict.split()).removesuffix(":")
            kind = "" if verdict.startswith("Failed") else "timeout" if verdict == "Timeout" else "panic"
            self.report(Failure(name, f"{name} ***{verdict}", output, kind))


FRAMEWORK = CTest
