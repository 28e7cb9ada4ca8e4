"""JUnit as Ant's formatters and the console launcher print it."""

import re

from curation.logs.cursor import Cursor
from curation.logs.framework import Failure, index_of
from curation.logs.frameworks._jvm import JvmFramework, read_trace

_ANT_CASE = re.compile(r"Testcase: ([^\s(]++)(?:\(([\w.$]++)\))?")
_ANT_VERDICT = re.compile(r"\t(?:FAILED|Caused an ERROR)$")
_ANT_LAUNCHER = re.compile(r"Test: (.+?) took \d[^:]{0,40} FAILED")
_CONSOLE = re.compile(r"  JUnit \w++:(.+)")
_END = re.compile(r"Test(?:case|suite)?: |  JUnit \w++:|Test run finished|BUILD FAILED")
_EXCEPTION = re.compile(r"\s*+(?:=> )?(?>(?:[a-z]\w*+\.)+)[A-Z][\w$]*+(?::|$)")


class JUnit(JvmFramework):
    name = "junit"
    opening = r"Testcase: \S|Test: .* FAILED|  JUnit (?:Jupiter|Vintage):\S"

    def read(self, line: str, cursor: Cursor) -> None:
        name = _failed_test(line, cursor)
        if not name:
            return
        body = read_trace(cursor, _END)
        # Above the exception come a copy of its message or the test's source.
        start = index_of(body, _EXCEPTION.match, default=len(body))
        if start < len(body):
            self.report(Failure(name, f"{name} FAILED", body[start:]))


def _failed_test(line: str, cursor: Cursor) -> str | None:
    """The name of the test, if the line or the one below it says that it failed."""
    if console := _CONSOLE.match(line):
        return console[1].replace(":", ".")
    if launcher := _ANT_LAUNCHER.match(line):
        return launcher[1]
    case = _ANT_CASE.match(line)
    if not case:
        return None
    verdict = line if _ANT_VERDICT.search(line) else cursor.take()
    if verdict and not _ANT_VERDICT.search(verdict):
        cursor.put_back(verdict)
        return None
    return f"{case[2]}.{case[1]}" if case[2] else case[1]


FRAMEWORK = JUnit
