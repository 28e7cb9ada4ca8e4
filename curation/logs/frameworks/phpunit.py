"""PHPUnit, also with `--testdox`."""

import re

from curation.logs.cursor import Cursor, abridged
from curation.logs.framework import Failure
from curation.logs.frameworks._plain import PlainFramework

# JUnit 4 has the same headings, but neither `::` in its names nor PHP's files.
_NUMBERED = re.compile(r"\d++\) ([\w\\]++::.+|\S+\.phpt|[A-Z]\w*+\\[\w\\]++(?::.+)?)$")
_NOT_BLANK = re.compile(r".")
_END = re.compile(r"\d++\) \S|--$|(?:FAILURES|ERRORS|WARNINGS)!|Tests: \d|There (?:was|were) \d")
# PowerShell garbles the signs of output that it redirects.
_CROSS = r" (?:✘|[ΓÔ]£ÿ) "
_GUTTER = re.compile(r"   (?:[│├┐┴╵┊]|[ΓÔ][öò].) ?(.*)")
_DATA = re.compile(r"(with data set (?:#\d++|\"[^\"]*+\")) \(.*")


class PhpUnit(PlainFramework):
    name = "phpunit"
    opening = rf"There (?:was 1|were \d++) (?:error|failure)s?:$|{_CROSS}\S"
    frame_line = re.compile(r"(?:phar://|phpvfscomposer://|[A-Za-z]:)?[^\s:]++:\d++$|#\d++ ")
    harness = re.compile(r"vendor[\\/](?:phpunit|bin)[\\/]|^phar:")
    filler = re.compile(r"@@ @@$")

    def read(self, line: str, cursor: Cursor) -> None:
        if line.startswith(" "):
            self._read_testdox(line.split(maxsplit=1)[1], cursor)
            return
        kind = "assertion" if "failure" in line else ""
        cursor.skip(_NOT_BLANK)
        while not self.has_enough and (numbered := cursor.take_if(_NUMBERED)):
            name = _DATA.sub(r"\1", numbered[1])
            self.report(Failure(name, f"Failed: {numbered[1]}", cursor.section(_END), kind))

    def _read_testdox(self, name: str, cursor: Cursor) -> None:
        details = iter(lambda: cursor.take_if(_GUTTER), None)
        if body := abridged(detail[1] for detail in details):
            self.report(Failure(name, f"Failed: {name}", body))


FRAMEWORK = PhpUnit
