"""Node's own test runner, as its spec reporter sums up."""

import re

from curation.logs.cursor import Cursor
from curation.logs.framework import Failure, index_of
from curation.logs.frameworks._javascript import JavaScriptFramework

_HEADING = re.compile(r"✖ (.*?)(?: \([\d.]++ms\))?$")
_NOT_INDENTED = re.compile(r"\S")
_FRAME_WITH_PROPERTIES = re.compile(r"\s++at .* \{$")


class NodeTest(JavaScriptFramework):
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
            body = cursor.section(_NOT_INDENTED)
            # After its last frame Node prints an error's fields, which repeat the message.
            last_frame = index_of(body, _FRAME_WITH_PROPERTIES.match, default=len(body))
            self.report(Failure(heading[1], f"✖ {heading[1]}", body[: last_frame + 1]))


FRAMEWORK = NodeTest
