"""Node's own test runner, as its spec reporter sums up."""

import re

from curation.logs.cursor import Cursor
from curation.logs.framework import Failure, Framework, Part
from curation.logs.frameworks._javascript import stack_parts

_HEADING = re.compile(r"✖ (.*?)(?: \([\d.]++ms\))?$")
_NOT_INDENTED = re.compile(r"\S")
_FRAME_WITH_PROPERTIES = re.compile(r"\s++at .* \{$")


class NodeTest(Framework):
    name = "node_test"
    opening = r"✖ failing tests:$"

    def read(self, line: str, cursor: Cursor) -> None:
        cursor.skip(_NOT_INDENTED)
        while not self.has_enough and (first := cursor.take()) is not None:
            if first.startswith("test at "):
                continue
            heading = _HEADING.match(first)
            if not heading:
                cursor.put_back(first)
                return
            body = _without_properties(list(cursor.section(_NOT_INDENTED)))
            self.report(Failure(heading[1], f"✖ {heading[1]}", body))

    def parts(self, failure: Failure) -> list[Part]:
        return stack_parts(failure.body)


def _without_properties(lines: list[str]) -> list[str]:
    """After its last frame Node prints an error's fields, which repeat the message."""
    for index, line in enumerate(lines):
        if _FRAME_WITH_PROPERTIES.match(line):
            return lines[: index + 1]
    return lines


FRAMEWORK = NodeTest
