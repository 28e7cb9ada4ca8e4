"""GoogleTest."""

import re

from curation.logs.ctest_lines import BOUNDARY
from curation.logs.cursor import Cursor
from curation.logs.framework import Failure, index_of
from curation.logs.frameworks._native import CRASH, NativeFramework

_RUN = re.compile(r" *+\[ RUN {6}\] (\S++)")
# A verdict continues a line that the test left open.
_END = re.compile(
    rf" *+\[(?: RUN {{6}}|-{{10}}|={{10}})\]|.*\[(?: {{7}}OK |  FAILED  |  SKIPPED )\]|{BOUNDARY}"
)
_FAILED = re.compile(r".*\[  FAILED  \] ([^\s,]++)")
_VERDICT = re.compile(r".*\[(?: {7}OK |  SKIPPED )\]")
_PLACE = re.compile(r"(?:(?::\d++|unknown file): Failure$|(?:\(\d++\)|unknown file): error: )")


class GoogleTest(NativeFramework):
    name = "googletest"
    # With `--gtest_brief`, nothing announces a test.
    opening = r" *+\[ RUN {6}\] \S|(?:[^\s:]++:\d++|unknown file): Failure$"
    filler = re.compile(r"Stack trace:$|\.\.\. Google Test internal")

    def read(self, line: str, cursor: Cursor) -> None:
        run = _RUN.match(line)
        lines = cursor.section(_END) if run else [line, *cursor.section(_END)]
        if cursor.take_if(_VERDICT):
            return
        failed = cursor.take_if(_FAILED)
        # What the test printed comes first. One that crashed has no verdict.
        crash = index_of(lines, CRASH.search, default=len(lines))
        start = index_of(lines, _PLACE.search, default=crash)
        named = run or failed
        if named and (failed or start < len(lines)):
            kind = "panic" if not failed and start == crash else ""
            self.report(Failure(named[1], f"[  FAILED  ] {named[1]}", lines[start:] or lines, kind))

    def kind_of(self, error: str) -> str:
        return "exception" if re.search(r"(?:C\+\+|SEH) exception", error) else "assertion"


FRAMEWORK = GoogleTest
