"""Fitting failures into a number of characters, giving up the least telling lines first."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from curation.logs.framework import Failure, Part, Use

MAX_ERRORS = 5
_MAX_HEADINGS_PER_ERROR = 3
_MAX_LINE_CHARS = 300
# Room for a name, an error and two frames.
_MIN_SHARE = 600
# No single line, and not the headings together, may take more than a third of an error's room.
_SHARES_OF_ROOM = 3
_GAP = "    ..."
_MORE = "\n\n(more failures left out)"
# The rank of the first, second, ... part of each use in one exception. Later ones are never shown.
_RANKS = {
    Use.MESSAGE: (0, 2, *[4] * 6, *[7] * 22),
    Use.FRAME: (1, 2, 3, 5, 5, 5, *[8] * 10),
    Use.FAILING_SOURCE: (3, 5, *[8] * 10),
    Use.LIBRARY_FRAME: (6, 9),
    Use.CONTEXT: (9,) * 8,
}
# In a chain of exceptions, the one raised and the root cause come before those between them.
_MID_CHAIN_PENALTY = 4
_OUTERMOST_FRAME_RANK = 3


@dataclass
class Error:
    """One error, with each test that it failed."""

    parts: list[Part]
    tests: list[Failure] = field(default_factory=list)


@dataclass(frozen=True)
class FittedText:
    """A text that fits, with the test names and the parts that it shows."""

    text: str
    names: list[str]
    parts: list[Part]


def _clip(line: str, limit: int) -> str:
    return line if len(line) <= limit else line[: limit - 1] + "…"


def _exceptions(parts: Sequence[Part], innermost_last: bool) -> list[list[int]]:
    """Indices by exception: its message from the top, then its frames from the innermost."""
    runs = [list(run) for _, run in groupby(range(len(parts)), lambda index: parts[index].use is Use.MESSAGE)]
    exceptions: list[list[int]] = []
    for run in reversed(runs) if innermost_last else runs:
        is_message = parts[run[0]].use is Use.MESSAGE
        if is_message or not exceptions:
            exceptions.append([])
        if innermost_last and not is_message:
            run.reverse()
        exceptions[-1] += run
    return exceptions


def _by_importance(parts: Sequence[Part], innermost_last: bool) -> list[int]:
    """The indices of the parts that may be shown, the most telling first."""
    exceptions = _exceptions(parts, innermost_last)
    with_message = [indices for indices in exceptions if parts[indices[0]].use is Use.MESSAGE]
    ranks: dict[int, int] = {}
    for indices in exceptions:
        penalty = _MID_CHAIN_PENALTY if indices in with_message[1:-1] else 0
        seen: Counter[Use] = Counter()
        for index in indices:
            use = parts[index].use
            if seen[use] < len(_RANKS[use]):
                ranks[index] = _RANKS[use][seen[use]] + penalty
            seen[use] += 1
        frames = [index for index in indices if parts[index].use is Use.FRAME]
        if frames:
            # The outermost frame is the test's own line.
            outermost = frames[-1]
            rank = _OUTERMOST_FRAME_RANK + penalty
            ranks[outermost] = min(rank, ranks.get(outermost, rank))
    return sorted(ranks, key=ranks.__getitem__)


def _lines(texts: Sequence[str], chosen: Sequence[int]) -> Iterator[str]:
    previous = -1
    for index in sorted(chosen):
        if index > previous + 1:
            yield _GAP
        yield texts[index]
        previous = index


def _fit(error: Error, room: int, innermost_last: bool) -> FittedText:
    """As much of one error as fits in `room` characters."""
    share = room // _SHARES_OF_ROOM
    width = max(1, min(_MAX_LINE_CHARS, share))
    tests = error.tests[:_MAX_HEADINGS_PER_ERROR]
    while len(tests) > 1 and sum(len(test.heading) for test in tests) > share:
        tests.pop()
    headings = [_clip(test.heading, width) for test in tests]
    texts = ["\n".join(_clip(line, width) for line in part.text.split("\n")) for part in error.parts]
    chosen: list[int] = []
    for index in _by_importance(error.parts, innermost_last):
        if len("\n".join([*headings, *_lines(texts, [*chosen, index])])) <= room:
            chosen.append(index)
    shown = [Part(error.parts[index].use, texts[index]) for index in sorted(chosen)]
    text = "\n".join([*headings, *_lines(texts, chosen)])
    return FittedText(text, [test.name for test in tests], shown)


def lay_out(errors: Sequence[Error], limit: int, *, innermost_last: bool, has_more: bool) -> FittedText:
    """The first errors in equal shares. What a short one leaves goes to the longer ones."""
    shown = errors[: max(1, min(MAX_ERRORS, limit // _MIN_SHARE))]
    note = _MORE if limit >= _MIN_SHARE else ""
    room = limit - len(note) - len("\n\n") * (len(shown) - 1)
    wanted = [len(_fit(error, room, innermost_last).text) for error in shown]
    fitted: dict[int, FittedText] = {}
    for index in sorted(range(len(shown)), key=wanted.__getitem__):
        fitted[index] = _fit(shown[index], room // (len(shown) - len(fitted)), innermost_last)
        room -= len(fitted[index].text)
    layouts = [fitted[index] for index in range(len(shown))]
    names = [name for layout in layouts for name in layout.names]
    text = "\n\n".join(layout.text for layout in layouts)
    if has_more or len(names) < sum(len(error.tests) for error in errors):
        text += note
    return FittedText(text, names, [part for layout in layouts for part in layout.parts])
