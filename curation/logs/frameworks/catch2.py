"""Catch2, versions 2 and 3."""

import re
from itertools import pairwise

from curation.logs.ctest_lines import BOUNDARY
from curation.logs.cursor import Cursor
from curation.logs.framework import Failure
from curation.logs.frameworks._native import NativeFramework

_RULE = re.compile(r"-{79}$")
_DOTS = re.compile(r"\.{79}$")
_END = re.compile(rf"-{{79}}$|={{79}}$|{BOUNDARY}")
_RESULT = re.compile(r"(?:^|[\d)]: )(FAILED|PASSED|SKIPPED|warning|FAILED - but was ok):$")
_MAX_TITLE_LINES = 12
_KINDS = {"due to a fatal error condition:": "panic", "due to unexpected exception": "exception"}


class Catch2(NativeFramework):
    name = "catch2"
    opening = _RULE.pattern

    def __init__(self) -> None:
        super().__init__()
        self._title: list[str] = []

    def read(self, line: str, cursor: Cursor) -> None:
        # Between two rules stand the test and its sections. Below them come its place and a row of dots.
        lines = cursor.peek(_END, _MAX_TITLE_LINES)
        title, self._title = self._title, lines
        if not (title and any(map(_DOTS.match, lines))):
            return
        self._title = []
        cursor.skip(_DOTS)
        if body := _failed_assertions(cursor.section(_END)):
            name = " ".join(each.strip() for each in title)
            kind = next((_KINDS[sign] for sign in _KINDS if sign in "".join(body[:3])), "assertion")
            self.report(Failure(name, f"FAILED: {name}", body, kind))


def _failed_assertions(lines: list[str]) -> list[str]:
    """The lines without what the test printed first, its warnings and the assertions that held."""
    kept: list[str] = []
    is_failed = False
    for above, line in pairwise(["", *lines]):
        if result := _RESULT.search(line):
            is_failed = result[1] == "FAILED"
            if line == "FAILED:":
                kept.append(above)
        if is_failed:
            kept.append(line)
    return kept


FRAMEWORK = Catch2
