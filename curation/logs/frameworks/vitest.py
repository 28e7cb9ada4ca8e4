"""Vitest."""

import re

from curation.logs.cursor import Cursor
from curation.logs.framework import MAX_FAILURES, Failure
from curation.logs.frameworks._javascript import JavaScriptFramework, loading_kind

_HEADING = re.compile(r" FAIL  (?:\|[^|]*+\| | \S++  )?(.+?)( \[ \S++ \])?$")
_END = re.compile(r"⎯| FAIL  | *+Test Files ")
_UNHANDLED = re.compile(r"⎯++ (Unhandled Rejection|Uncaught Exception) ⎯")


class Vitest(JavaScriptFramework):
    name = "vitest"
    opening = r" FAIL  .* [>\[] |⎯++ (?:Unhandled Rejection|Uncaught Exception) ⎯"

    def __init__(self) -> None:
        super().__init__()
        # Tests with the same error are listed together above it.
        self._headings: list[re.Match[str]] = []

    def read(self, line: str, cursor: Cursor) -> None:
        body = cursor.section(_END)
        if unhandled := _UNHANDLED.match(line):
            self.report(Failure("", unhandled[1], body, order="~"))
        elif (heading := _HEADING.match(line)) and len(self._headings) < MAX_FAILURES:
            self._headings.append(heading)
        if any(body):
            for heading in self._headings:
                name, is_whole_file = heading.groups()
                kind = loading_kind(body) if is_whole_file else ""
                file = name.partition(" > ")[0]
                self.report(Failure(name, f"FAIL {name}", body, kind, order=file))
            self._headings = []


FRAMEWORK = Vitest
