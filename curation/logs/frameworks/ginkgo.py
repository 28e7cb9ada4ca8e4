"""Ginkgo, versions 1 and 2. `go test` then fails the one test that holds the suite, which says nothing."""

import re
from itertools import takewhile

from curation.logs.cursor import Cursor
from curation.logs.framework import Failure, Framework, Part, Use, frame_part

_END = re.compile(r"-{30}$|Summarizing \d|Ran \d++ of \d++ Specs")
_LOCATION = re.compile(r"\s*+(?:In \[\w++\] at: )?(\S+\.go):\d++(?: \+0x\w++)?$")
_TIME = re.compile(r" @ \d\d/\d\d/\d\d [\d:.]++(?: \([^()]*+\))?$")
_VERDICT = re.compile(r"\s*+\[(?:FAILED|PANICKED|TIMEDOUT)\] ")
_NODE = re.compile(r"\[(?:It|(?:Just)?(?:Before|After)(?:Each|All|Suite))\] ?")


class Ginkgo(Framework):
    name = "ginkgo"
    opening = r"(?:•!? ?|\[\w++Suite\] )(?:\[(?:FAILED|PANICKED|TIMEDOUT)\]|Failure |Panic |\.\.\. Timeout ).*\[[\d.]++ sec"

    def read(self, line: str, cursor: Cursor) -> None:
        lines = [_TIME.sub("", each) for each in cursor.section(_END)]
        # Each container of the spec has a line or a part of one, with its place below it.
        title = list(takewhile(bool, lines))
        name = " ".join(_NODE.sub("", each).strip() for each in title if not _LOCATION.match(each))
        body = lines[len(title) :]
        # Version 2 tells a timeline first, and the verdict last.
        verdicts = [index for index, each in enumerate(body) if _VERDICT.match(each)]
        kind = "panic" if "panic" in line.lower() else "timeout" if "time" in line.lower() else "assertion"
        self.report(Failure(name, f"[FAILED] {name}", body[max(verdicts, default=0) :], kind))

    def parts(self, failure: Failure) -> list[Part]:
        parts = []
        for line in filter(str.strip, failure.body):
            if location := _LOCATION.match(line):
                parts.append(frame_part(location[1], line))
            else:
                parts.append(Part(Use.MESSAGE, line))
        return parts


FRAMEWORK = Ginkgo
