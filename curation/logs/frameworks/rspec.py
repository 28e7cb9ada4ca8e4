"""RSpec."""

import re

from curation.logs.cursor import Cursor
from curation.logs.framework import Failure
from curation.logs.frameworks._ruby import RubyFramework

_NUMBERED = re.compile(r" {1,4}+\d++\) (.+)")
_NOT_BLANK = re.compile(r".")
_END = re.compile(
    r" {1,4}+\d++\) |Finished in |Failed examples:|Deprecation Warnings:|Top \d++ slowest|\d++ examples?, "
    r"|An error occurred |No examples found|Run options:|Pending:|Randomized with "
)
_NOT_LOADED = re.compile(r"(?:Load|Syntax|Name)Error:$")
_OWN_LINE = re.compile(r"\s*+(?:Failure/Error:|# \S++:in |Got \d++ failure)")


class RSpec(RubyFramework):
    name = "rspec"
    opening = r"Failures:$|An error occurred (?:while loading \S|in an? `\w++\(:\w++\)` hook)"

    def read(self, line: str, cursor: Cursor) -> None:
        if line != "Failures:":
            body = cursor.section(_END)
            kind = "compile_error" if any(map(_NOT_LOADED.match, body)) else "exception"
            self._confirm(Failure("", line, body, kind))
            return
        cursor.skip(_NOT_BLANK)
        while not self.has_enough and (numbered := cursor.take_if(_NUMBERED)):
            self._confirm(Failure(numbered[1], f"Failure: {numbered[1]}", cursor.section(_END)))

    def kind_of(self, error: str) -> str:
        # The failing source comes first, and only an exception puts a class's name below it.
        below = error.partition("\n")[2].strip()
        return super().kind_of(below) if re.fullmatch(r"[A-Z][\w:]*+(?<=:)", below) else "assertion"

    def _confirm(self, failure: Failure) -> None:
        """Report it unless it is from another runner that has the same headings."""
        if any(map(_OWN_LINE.match, failure.body)):
            self.report(failure)


FRAMEWORK = RSpec
