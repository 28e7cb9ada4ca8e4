"""Jest."""

import re
from dataclasses import replace

from curation.logs.cursor import Cursor
from curation.logs.framework import Failure, Part
from curation.logs.frameworks._javascript import JavaScriptFramework, loading_kind

_FILE = re.compile(r" ?(FAIL|PASS) .*?(\S++)(?: \([^()]*+\))?$")
_END = re.compile(r" {0,3}\S")
_NOT_A_TEST = re.compile(r"Console$|Validation |Deprecation |Cannot log after|process\.exit called|Invalid ")
_SUITE = "Test suite failed to run"
_DETAILS = "    Details:"


class Jest(JavaScriptFramework):
    name = "jest"
    opening = r"  ● \S| ?(?:FAIL|PASS) (?!.* [>\[] ).*\.[cm]?[jt]sx?(?: \([^()]*+\))?$"

    def __init__(self) -> None:
        super().__init__()
        self._file = ""
        self._file_passed = False

    def read(self, line: str, cursor: Cursor) -> None:
        if file := _FILE.match(line):
            self._file = file[2].replace("\\", "/")
            self._file_passed = file[1] == "PASS"
            return
        title = line.removeprefix("  ● ")
        body = cursor.section(_END)
        # Other tools use the bullet too, but not with a blank line and an indented error below it.
        if self._file_passed or _NOT_A_TEST.match(title) or not any(body) or body[0]:
            return
        heading = f"FAIL {self._file} ● {title}" if self._file else f"● {title}"
        if title == _SUITE:
            self.report(Failure(self._file, heading, body, loading_kind(body), order=self._file))
        else:
            self.report(Failure(title, heading, body, order=self._file))

    def parts(self, failure: Failure) -> list[Part]:
        # A page of general advice comes before a syntax error.
        if _DETAILS in failure.body:
            details = failure.body.index(_DETAILS)
            if any("Jest encountered an unexpected token" in line for line in failure.body[:details]):
                failure = replace(failure, body=failure.body[details + 1 :])
        return super().parts(failure)


FRAMEWORK = Jest
