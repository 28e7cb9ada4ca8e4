"""The lines of one test in a source file, told by indentation, which serves every language alike."""

import re
from collections.abc import Sequence

_CLOSER = re.compile(r"\s*[)\]}]")


def block_at(lines: Sequence[str], start: int) -> Sequence[str]:
    """Returns the line, the decorators above it, and all that is indented below it."""
    block = block_range(lines, start)
    return lines[block.start : block.stop]


def block_range(lines: Sequence[str], start: int) -> range:
    depth = _depth(lines[start])
    first = start
    for number in range(start - 1, -1, -1):
        line = lines[number]
        # An annotated method can be one line long.
        is_decorator = line.lstrip().startswith(("@", "#[")) and not line.rstrip().endswith(("}", ";"))
        if _depth(line) == depth and is_decorator:
            first = number
        elif not line.strip() or (_depth(line) <= depth and not _CLOSER.match(line)):
            break
    end = start + 1
    for number in range(start + 1, len(lines)):
        line = lines[number]
        if not line.strip():
            continue
        if _depth(line) == depth and _CLOSER.match(line):
            end = number + 1
            if not line.rstrip().endswith((":", "{")):
                break
        elif _depth(line) > depth or _goes_on(line) or _is_inside_string(lines[start:number]):
            end = number + 1
        else:
            break
    return range(first, end)


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def _goes_on(line: str) -> bool:
    """Whether the line is a brace on a line of its own, or one of C's preprocessor, which stay at the margin."""
    return line.strip() == "{" or re.match(r"#\s*(?:if|ifdef|ifndef|else|elif|endif)\b", line) is not None


def _is_inside_string(lines: Sequence[str]) -> bool:
    """Whether the lines end inside a string. Expected output is often written there, at the left margin."""
    text = "\n".join(lines).replace('\\"', "")
    return any(text.count(quote) % 2 for quote in ('"', "`", "'''"))
