"""Shortening the diff in an assertion's message to the lines that differ and their neighbours."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import groupby

from curation.logs.framework import Part, Use

# How many unchanged lines stay on either side of a difference.
_CONTEXT_LINES = 1
# A diff with no more unchanged lines than this is shown whole.
_SHORT_DIFF_LINES = 8
# The gutter is what stands before the sign on every line of one diff: indentation, and pytest's `E`.
_GUTTER = re.compile(r"E?\s*+")
# Not rules, arrows, or the `+  where` by which pytest explains an expression.
_PLUS_OR_MINUS = re.compile(r"(?![-+]{3}|->|\+ {2,}+(?:where|and) )[-+]")
# pretty_assertions has angle brackets for signs, and says so in a heading.
_ANGLE_HEADING = "Diff < left / right >"
_ANGLE = re.compile(r"[<>]")
# snapbox prints a line's number on each side that has it, and then the sign.
_NUMBERED_CHANGED = re.compile(r"\s*+\d++ ++[-+](?: |$)")
_NUMBERED_UNCHANGED = re.compile(r"\s*+\d++ ++\d++ \|(?: |$)")


class _Line(Enum):
    CHANGED = auto()
    UNCHANGED = auto()
    NOT_IN_DIFF = auto()


def fold_diffs(parts: Sequence[Part]) -> list[Part]:
    """The parts, with `...` in the place of each long run of a diff's unchanged lines."""
    folded: list[Part] = []
    for use, group in groupby(parts, key=lambda part: part.use):
        if use is Use.MESSAGE:
            message = [part.text for part in group]
            folded += [Part(use, line) for line in _fold_message(message)]
        else:
            folded += group
    return folded


def _fold_message(lines: Sequence[str]) -> Iterator[str]:
    classified = zip(_classify(lines), lines, strict=True)
    for is_diff, group in groupby(classified, key=lambda pair: pair[0] is not _Line.NOT_IN_DIFF):
        block = list(group)
        kinds = [kind for kind, _ in block]
        if is_diff and _Line.CHANGED in kinds and kinds.count(_Line.UNCHANGED) > _SHORT_DIFF_LINES:
            yield from _fold_diff(block)
        else:
            yield from (line for _, line in block)


def _fold_diff(diff: Sequence[tuple[_Line, str]]) -> Iterator[str]:
    def is_near_change(index: int) -> bool:
        nearby = diff[max(index - _CONTEXT_LINES, 0) : index + _CONTEXT_LINES + 1]
        return any(kind is _Line.CHANGED for kind, _ in nearby)

    for is_shown, indices in groupby(range(len(diff)), key=is_near_change):
        lines = [diff[index][1] for index in indices]
        if is_shown or len(lines) == 1:
            yield from lines
        else:
            yield _gutter(lines[0]) + "..."


def _classify(lines: Sequence[str]) -> list[_Line]:
    if any(map(_NUMBERED_UNCHANGED.match, lines)) and any(map(_NUMBERED_CHANGED.match, lines)):
        return [_numbered_kind(line) for line in lines]
    has_angles = any(_ANGLE_HEADING in line for line in lines)
    sign = _ANGLE if has_angles else _PLUS_OR_MINUS
    signed = [index for index, line in enumerate(lines) if sign.match(line, len(_gutter(line)))]
    kinds = [_Line.NOT_IN_DIFF] * len(lines)
    # Leftmost signs first: an unchanged line may start with a dash of its own, further right.
    for start in sorted(signed, key=lambda index: len(_gutter(lines[index]))):
        if kinds[start] is not _Line.NOT_IN_DIFF:
            continue
        gutter = _gutter(lines[start])
        for direction in (range(start, len(lines)), reversed(range(start))):
            for index in direction:
                kind = _kind_beside(gutter, lines[index])
                if kind is _Line.NOT_IN_DIFF or kinds[index] is not _Line.NOT_IN_DIFF:
                    break
                kinds[index] = kind
    return kinds


def _kind_beside(gutter: str, line: str) -> _Line:
    """What the line is in a diff that has this gutter."""
    if not line.startswith(gutter):
        return _Line.NOT_IN_DIFF
    rest = line.removeprefix(gutter)
    if rest.startswith(("-", "+", "?", "<", ">")):
        return _Line.CHANGED
    return _Line.UNCHANGED if rest[:1].isspace() else _Line.NOT_IN_DIFF


def _numbered_kind(line: str) -> _Line:
    if _NUMBERED_UNCHANGED.match(line):
        return _Line.UNCHANGED
    return _Line.CHANGED if _NUMBERED_CHANGED.match(line) else _Line.NOT_IN_DIFF


def _gutter(line: str) -> str:
    match = _GUTTER.match(line)
    return match[0] if match else ""
