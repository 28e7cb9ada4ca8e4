"""unittest, and the runners that print as it does: Django's and nose."""

import re

from curation.logs.cursor import Cursor
from curation.logs.framework import Failure, Framework, Part, index_of
from curation.logs.frameworks._python import traceback_parts

_HEADING = re.compile(r"(?:FAIL|ERROR)(?: \[[\d.]++s\])?: (\S.*)")
_RULE = re.compile(r"-{70}$")
_END = re.compile(r"={70}$|-{70}$|-++ >> begin captured|Std(?:out|err):$|Ran \d++ tests? in ")
_TRACEBACK = re.compile(r'[ +]*+(?:Exception Group )?Traceback \(|  File "')
_METHOD = re.compile(r"(\S++) \(([\w.]++)\)")
_MAX_DOCSTRING_LINES = 3


class Unittest(Framework):
    name = "unittest"
    opening = r"={70}$"
    innermost_frame_last = True

    def read(self, line: str, cursor: Cursor) -> None:
        heading = cursor.take_if(_HEADING)
        # The test's docstring stands between the heading and the rule.
        if heading and any(_RULE.match(cursor.take() or "") for _ in range(_MAX_DOCSTRING_LINES + 1)):
            title = heading[1]
            kind = "compile_error" if "loader._FailedTest" in title else ""
            label = "FAIL" if heading[0].startswith("FAIL") else "ERROR"
            self.report(Failure(_dotted_name(title), f"{label}: {title}", cursor.section(_END), kind))

    def parts(self, failure: Failure) -> list[Part]:
        # Buffered output of the tests can land above the traceback.
        start = index_of(failure.body, _TRACEBACK.match, default=0)
        return traceback_parts(failure.body[start:])


def _dotted_name(title: str) -> str:
    match = _METHOD.match(title)
    if not match:
        return title
    method, owner = match.groups()
    if "loader._FailedTest" in owner:
        return method
    # Python 3.11 began to repeat the method inside the brackets.
    return owner if owner.endswith(f".{method}") else f"{owner}.{method}"


FRAMEWORK = Unittest
