"""A position in a log that frameworks take turns to advance."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

_STEP_BOUNDARIES = ("##[group]Run ", "##[error]", "Post job cleanup.")
_GROUP_MARKERS = ("##[", "::group::", "::endgroup::")
_KEPT_CHARS_PER_END = 40_000
_MAX_PEEKED_LINES = 2000
# What a line costs beyond its text, so that blank ones are bounded too.
_LINE_OVERHEAD = 20
# What may be a changed line of a diff, in any framework's style.
_DIFFERENCE = re.compile(r"E?\s*+(?:\d++ ++)?[-+<>]")
# More than `folding` shows, so that it still marks the gap between two differences.
_LINES_AROUND_DIFFERENCE = 2


class Cursor:
    """The unread lines of a log, with room to put some back."""

    def __init__(self, lines: Iterable[str]):
        self._lines = iter(lines)
        # The line to be read next is the last.
        self._held: list[str] = []

    def __iter__(self) -> Iterator[str]:
        """Each line that nobody else has consumed."""
        for line in self._lines:
            yield line
            while self._held:
                yield self._held.pop()

    def take(self) -> str | None:
        """The next line of the current CI step, or None at its end."""
        line = self._held.pop() if self._held else next(self._lines, None)
        while line is not None and line.startswith(_GROUP_MARKERS):
            if line.startswith(_STEP_BOUNDARIES):
                self._held.append(line)
                return None
            line = next(self._lines, None)
        return line

    def take_if(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """The pattern's match on the next line. A line that it does not match stays unread."""
        line = self.take()
        match = None if line is None else pattern.match(line)
        if line is not None and not match:
            self._held.append(line)
        return match

    def put_back(self, line: str) -> None:
        self._held.append(line)

    def until(self, end: re.Pattern[str]) -> Iterator[str]:
        """Lines up to the first that `end` matches, which stays unread, or to the end of the CI step."""
        while (line := self.take()) is not None:
            if end.match(line):
                self._held.append(line)
                return
            yield line

    def peek(self, end: re.Pattern[str], limit: int = _MAX_PEEKED_LINES) -> list[str]:
        """The first lines that `until` gives, which stay unread."""
        lines = list(islice(self.until(end), limit))
        self._held += reversed(lines)
        return lines

    def skip(self, end: re.Pattern[str]) -> None:
        deque(self.until(end), maxlen=0)

    def section(self, end: re.Pattern[str]) -> list[str]:
        """The lines that `until` gives, in bounded memory."""
        return abridged(self.until(end))


def abridged(lines: Iterable[str]) -> list[str]:
    """The lines. If they are very many, both ends, and of the middle only the differences of a diff."""
    head: list[str] = []
    head_size = 0
    middle = _Differences()
    tail: deque[str] = deque()
    tail_size = 0
    for line in lines:
        if head_size < _KEPT_CHARS_PER_END:
            head.append(line)
            head_size += _size(line)
            continue
        tail.append(line)
        tail_size += _size(line)
        while tail_size > _KEPT_CHARS_PER_END:
            oldest = tail.popleft()
            tail_size -= _size(oldest)
            middle.offer(oldest)
    return [*head, *middle.kept, *tail]


class _Differences:
    """Keeps the first changed lines that it is offered, with the lines around them."""

    def __init__(self) -> None:
        self.kept: list[str] = []
        self._kept_size = 0
        self._before: deque[str] = deque(maxlen=_LINES_AROUND_DIFFERENCE)
        self._wanted_after = 0

    def offer(self, line: str) -> None:
        if self._kept_size >= _KEPT_CHARS_PER_END:
            return
        if _DIFFERENCE.match(line):
            self._keep([*self._before, line])
            self._before.clear()
            self._wanted_after = _LINES_AROUND_DIFFERENCE
        elif self._wanted_after:
            self._keep([line])
            self._wanted_after -= 1
        else:
            self._before.append(line)

    def _keep(self, lines: list[str]) -> None:
        self.kept += lines
        self._kept_size += sum(map(_size, lines))


def _size(line: str) -> int:
    return len(line) + _LINE_OVERHEAD
