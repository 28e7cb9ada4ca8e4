"""The interpreter's own traceback format."""

import re
from collections.abc import Sequence

from curation.logs.framework import Part, Use, frame_part

FILE_LINE = re.compile(r'([ |]*+)File "([^"]++)", line \d')
_RUNNER_FRAME = re.compile(r'[ |]*+File "(?:site-packages/(?:_pytest|pluggy|nose)|lib/python/unittest)/')
_EXCEPTION = re.compile(r"[ |]*+[\w.<>]++(?::|$)")
CARETS = re.compile(r"(?:E )?[\s|]*+[~^]++$")
CHAINING = ("During handling of the above", "The above exception was the direct")


def traceback_parts(lines: Sequence[str]) -> list[Part]:
    """Each frame with its first source line, and the messages, without the test runner's frames."""
    parts: list[Part] = []
    source_indent = None
    in_frames = False
    for line in lines:
        if not line.strip() or CARETS.match(line):
            continue
        if frame := FILE_LINE.match(line):
            parts.append(frame_part(frame[2], line))
            source_indent = frame[1] + "  "
            in_frames = True
        elif source_indent and line.startswith(source_indent):
            if "\n" not in parts[-1].text:
                parts[-1] = Part(parts[-1].use, f"{parts[-1].text}\n{line}")
        # Until the exception is named, anything else is output that got in between.
        elif not in_frames or _EXCEPTION.match(line):
            source_indent = None
            in_frames = line.endswith("(most recent call last):")
            is_context = in_frames or line.startswith(CHAINING)
            parts.append(Part(Use.CONTEXT if is_context else Use.MESSAGE, line))
    return [part for part in parts if not _RUNNER_FRAME.match(part.text)]
