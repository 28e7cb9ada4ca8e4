"""Failures that are a message and, on lines of their own, a stack's frames."""

import re
from typing import ClassVar

from curation.logs.frames import find_frames
from curation.logs.framework import Failure, Framework, Part, Use, frame_part

_NEVER = re.compile("(?!)")


class PlainFramework(Framework):
    # How a line that holds only a frame starts.
    frame_line: ClassVar[re.Pattern[str]] = _NEVER
    # Found in the frames of the runner and the runtime, which are left out.
    harness: ClassVar[re.Pattern[str]] = _NEVER
    # How the other lines start that are left out.
    filler: ClassVar[re.Pattern[str]] = _NEVER

    def parts(self, failure: Failure) -> list[Part]:
        parts = []
        for line in failure.body:
            if not line.strip() or self.filler.match(line):
                continue
            if not self.frame_line.match(line):
                parts.append(Part(Use.MESSAGE, line))
            elif not self.harness.search(line):
                frames = find_frames(line)
                parts.append(frame_part(frames[0].path if frames else "", line))
        return parts
