"""Minitest, also as Rails and minitest-reporters print it, and test-unit."""

import re

from curation.logs.cursor import Cursor
from curation.logs.framework import Failure
from curation.logs.frameworks._ruby import RubyFramework

_ABOVE_NAME = r" *+(?:\d++\) )?(?:Failure|Error):$| ?(?:FAIL|ERROR)\[\""
_NAME = re.compile(
    r" ?(?P<name>[^\s#][^#]*+(?<! )#.+?|test[^#(]*+#[\w:]++|test.+?\([A-Z][\w:]*+\))"
    r"(?: \[(?P<place>\S+:\d++)\]:|:| \([\d.]++s\))?$"
)
_WITH_NAME = (
    r"(?:Failure|Error): (test.*?\([A-Z][^()]*+\))(?::|$)(.*)"
    r"| ?(?:FAIL|ERROR) ([A-Z][\w:]*+#.+) \([\d.]++s\)$"
    r"|  (test_.*?[^ ]) *+(?:FAIL|ERROR) \([\d.]++s\)$"
)
_NAMED = re.compile(_WITH_NAME)
_END = re.compile(
    rf"{_ABOVE_NAME}|{_WITH_NAME}| *+(?:\d++\) )?Skipped:$|\d++ (?:runs|tests), |Finished in |={{30}}"
    r"|[.EFS]++$|  test_.* (?:PASS|SKIP) \(| *+\d++/\d++: \["
)


class Minitest(RubyFramework):
    name = "minitest"
    opening = rf"{_ABOVE_NAME}|{_WITH_NAME}"

    def read(self, line: str, cursor: Cursor) -> None:
        if named := _NAMED.match(line):
            name = named[1] or named[3] or named[4]
            first, last = (named[2] or "").strip(), ""
        elif below := cursor.take_if(_NAME):
            name = below["name"]
            first, last = "", below["place"] or ""
        else:
            return
        is_assertion = re.match(r"[\s\d)]*+F|.* FAIL \(", line)
        heading = f"{'Failure' if is_assertion else 'Error'}: {name}"
        body = [first, *cursor.section(_END), last]
        self.report(Failure(name, heading, body, "assertion" if is_assertion else ""))


FRAMEWORK = Minitest
