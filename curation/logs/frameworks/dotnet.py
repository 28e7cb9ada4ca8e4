"""`dotnet test` with xUnit, NUnit or MSTest, and the console runners of the first two."""

import re

from curation.logs.cursor import Cursor
from curation.logs.framework import Failure, index_of
from curation.logs.frameworks._plain import PlainFramework

_XUNIT = r"\[xUnit\.net [\d:.]++\]"
_HEADINGS = (
    r" *+(?:Failed|X) ++(\w.*?)(?: \[[<\d][^\[\]]*+\])?$",  # VSTest
    r" *+failed (\w.*) \(\d[\dhms ]*+\)$",  # Microsoft.Testing.Platform
    rf"(?:{_XUNIT})? ++(\S.*) \[FAIL\]$",
    r"\d++\) (?:Failed|Error|SetUp Error|TearDown Error) : (\S.*)",  # NUnit
)
_HEADING = re.compile("|".join(_HEADINGS))
_PREFIX = re.compile(rf"^{_XUNIT}")
_ERROR_MESSAGE = re.compile(r" *+Error Message:$")
_END = re.compile(
    rf" *+(?:Failed|X) ++\w.*\]$|Failed   \S|{'|'.join(_HEADINGS[1:])}"
    rf"|(?:{_XUNIT})? *+(?:(?:Passed|Skipped|passed|skipped|[√!]) |(?:Failed|Passed)! |Finished: |Output:$"
    r"|Standard (?:Output|Error|output|error)|Test [Rr]un |Total tests:|Results File:|Run Settings|=== TEST)"
)
_FRAME = re.compile(r"\s*+(?:\S++ )?at [^\s(]++ ?\(")
_SHORT_FRAME = re.compile(r"\s*+\S+\.[cf]s\(\d++,\d++\): at ")


class DotnetTest(PlainFramework):
    name = "dotnet"
    opening = _HEADING.pattern
    frame_line = re.compile(f"{_FRAME.pattern}|{_SHORT_FRAME.pattern}")
    harness = re.compile(
        r"at (?:System|Xunit|NUnit|Microsoft\.VisualStudio|FluentAssertions|InvokeStub_\w++)\."
    )
    filler = re.compile(r"\s*+(?:Stack Trace:$|--- End of |\d++\) ++at )")

    def read(self, line: str, cursor: Cursor) -> None:
        heading = _HEADING.match(line)
        if heading is None or (heading[1] and not cursor.take_if(_ERROR_MESSAGE)):
            return
        name = next(filter(None, heading.groups()))
        is_vstest = bool(heading[1])
        lines = cursor.section(_END) if is_vstest else cursor.peek(_END)
        if _PREFIX.match(line):
            lines = lines[: index_of(lines, lambda each: not _PREFIX.match(each), default=len(lines))]
        body = [_PREFIX.sub("", each) for each in lines]
        frames = [index for index, each in enumerate(body) if self.frame_line.match(each)]
        if frames or is_vstest:
            self.report(Failure(name, f"Failed {name}", body[: frames[-1] + 1] if frames else body))


FRAMEWORK = DotnetTest
