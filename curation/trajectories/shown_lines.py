"""Which lines of a file an output shows.

They are found by their text and not from the command. So they are right after a pipe, a pattern or a cut in the
output, and they are the base commit's line numbers even after the agent has edited the file.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

# What `nl`, `grep -n` and file viewers put before a line, perhaps one after the other.
_LINE_NUMBERS = re.compile(r"(?:\s*+(?:Line |L)?\d++(?:[:\t→|-]|$)){1,2}")
# Shorter lines, such as `else:`, are in any file and in any output.
_TELLING_CHARS = 6


def shown_ranges(output: Sequence[str], file_text: str) -> list[tuple[int, int]] | None:
    """The runs of lines, counted from 1. None if none is shown, and empty if those shown could be several."""
    lines = [line.strip() for line in file_text.split("\n")]
    places = defaultdict(list)
    for index, line in enumerate(lines):
        places[line].append(index)
    shown = []
    stated = []
    for line in output:
        prefix = _LINE_NUMBERS.match(line) if line.strip() not in places else None
        shown.append(line[prefix.end() if prefix else 0 :].strip())
        stated.append(int(re.findall(r"\d+", prefix[0])[-1][:9]) - 1 if prefix else None)

    found: set[int] = set()
    is_shown = False
    for position, text in enumerate(shown):
        if len(text) < _TELLING_CHARS or text not in places:
            continue
        is_shown = True
        candidates = [place for place in places[text] if place == stated[position]] or places[text]
        if len(candidates) == 1 and candidates[0] not in found:
            found |= _run_around(shown, position, lines, candidates[0])
    return _ranges(sorted(found)) if is_shown else None


def _run_around(shown: Sequence[str], position: int, lines: Sequence[str], place: int) -> set[int]:
    """The places of the lines that output and file have in common on both sides of one line."""
    run = {place}
    for direction in (-1, 1):
        offset = direction
        while (
            0 <= position + offset < len(shown)
            and 0 <= place + offset < len(lines)
            and shown[position + offset] == lines[place + offset]
        ):
            run.add(place + offset)
            offset += direction
    # Blank lines at either end may be the output's own.
    filled = [index for index in run if lines[index]]
    return set(range(min(filled), max(filled) + 1))


def _ranges(places: Sequence[int]) -> list[tuple[int, int]]:
    ranges: list[tuple[int, int]] = []
    for place in places:
        if ranges and ranges[-1][1] == place:
            ranges[-1] = (ranges[-1][0], place + 1)
        else:
            ranges.append((place + 1, place + 1))
    return ranges
