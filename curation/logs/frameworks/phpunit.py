"""PHPUnit."""

import re

from curation.logs.cursor import Cursor
from curation.logs.framework import Failure
from curation.logs.frameworks._plain import PlainFramework

# JUnit 4 has the same headings, but neither `::` in its names nor PHP's files.
_NUMBERED = re.compile(r"\d++\) ([\w\\]++::.+|\S+\.phpt|[A-Z]\w*+\\[\w\\]++(?::.+)?)$")
_NOT_BLANK = re.compile(r".")
_END = re.compile(r"\d++\) \S|--$|(?:FAILURES|ERRORS|WARNINGS)!|Tests: \d|There (?:was|were) \d")
_DATA = re.compile(r"(with data set (?:#\d++|\"[^\"]*+\")) \(.*")


class PhpUnit(PlainFramework):
    name = "phpunit"
    opening = r"There (?:was 1|were \d++) (?:error|failure)s?:$"
    frame_line = re.compile(r"(?:phar://|phpvfscomposer://|[A-Za-z]:)?[^\s:]++:\d++$")
    harness = re.compile(r"vendor[\\/](?:phpunit|bin)[\\/]|^phar:")
    filler = re.compile(r"@@ @@$")

    def read(self, line: str, cursor: Cursor) -> None:
        kind = "assertion" if "failure" in line else ""
        cursor.skip(_NOT_BLANK)
        while not self.has_enough and (numbered := cursor.take_if(_NUMBERED)):
            name = _DATA.sub(r"\1", numbered[1])
            self.report(Failure(name, f"Failed: {numbered[1]}", cursor.section(_END), kind))


FRAMEWORK = PhpUnit
