"""Mocha."""

import re

from curation.logs.cursor import Cursor
from curation.logs.framework import Failure, index_of
from curation.logs.frameworks._javascript import JavaScriptFramework

_NUMBERED = re.compile(r"  \d++\)(?: |$)(.*)")
_NOT_BLANK = re.compile(r".")
_NEXT_OR_OUTSIDE = re.compile(r"  \d++\)(?: |$)|npm |error Command|[=-]{10}|##|  \d++ passing")
_FRAME = re.compile(r"\s++at ")
_MAX_TITLE_LINES = 12


class Mocha(JavaScriptFramework):
    name = "mocha"
    opening = r"  \d++ failing$"

    def read(self, line: str, cursor: Cursor) -> None:
        cursor.skip(_NOT_BLANK)
        while not self.has_enough and (numbered := cursor.take_if(_NUMBERED)):
            lines = [numbered[1], *cursor.section(_NEXT_OR_OUTSIDE)]
            # Each enclosing suite has a line of its own, even without a title, and the test's ends in a colon.
            length = index_of(lines[:_MAX_TITLE_LINES], lambda each: each.endswith(":"), default=0) + 1
            name = " ".join(each.strip() for each in lines[:length] if each).removesuffix(":").strip()
            self.report(Failure(name, f"failing: {name}", _until_dedent(lines[length:])))


def _until_dedent(lines: list[str]) -> list[str]:
    """The lines before another program's, which reach the left margin after a frame or two blank lines."""
    is_over = False
    for index, line in enumerate(lines):
        if is_over and line[:1].strip():
            return lines[:index]
        is_second_blank = index > 1 and not line and not lines[index - 1]
        if is_second_blank or _FRAME.match(line):
            is_over = True
    return lines


FRAMEWORK = Mocha
