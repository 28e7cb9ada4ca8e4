"""Takes colour codes out of what tests print, except where they are the very thing that a test compares."""

import re

from curation.environments.failures import COLOUR, without_colour

# How tools introduce the two sides of a comparison.
_LABEL = re.compile(
    rf"^(?:{COLOUR.pattern}|[\sE\d])*[-+](?![-+])|\b(?:expected|actual|wanted|want|got|left|right|received|but was)\b:?",
    re.IGNORECASE,
)
_LINES_APART = 40


def readable(output: str) -> str:
    """Returns the output without its colours. Two values that differ in nothing else show theirs as `\\x1b[31m`."""
    if "\x1b" not in output:
        return output
    lines = output.split("\n")
    telling = set()
    latest: dict[str, tuple[int, list[str]]] = {}
    for number, line in enumerate(lines):
        for value in _values(line):
            text = without_colour(value).strip(" \t,:")
            codes = COLOUR.findall(value)
            earlier, earlier_codes = latest.get(text, (number, codes))
            if text and codes != earlier_codes and number - earlier <= _LINES_APART:
                telling |= {earlier, number}
            latest[text] = number, codes
    return "\n".join(
        line.replace("\x1b", "\\x1b") if number in telling else without_colour(line)
        for number, line in enumerate(lines)
    )


def _values(line: str) -> list[str]:
    """Returns what follows each label. A line whose label is coloured is the tool's own painting."""
    label = _LABEL.search(line)
    return _LABEL.split(line)[1:] if label and "\x1b" not in line[: label.end()] else []
