"""A position in a log that frameworks take turns to advance."""

import re
from collections import deque
from collections.abc import Iterable, Iterator

_STEP_BOUNDARIES = ("##[group]Run ", "##[error]", "Post job cleanup.")
_GROUP_MARKERS = ("##[", "::group::", "::endgroup::")
_KEPT_CHARS_PER_END = 40_000
# What a line costs beyond its text, so that blank ones are bounded too.
_LINE_OVERHEAD = 20


class Cursor:
    def __init__(self, lines: Iterable[str]):
        self._lines = iter(lines)
        self._held: str | None = None

    def __iter__(self) -> Iterator[str]:
        """Each line that nobody else has consumed."""
        for line in self._lines:
            yield line
            while self._held is not None:
                line, self._held = self._held, None
                yield line

    def take(self) -> str | None:
        """The next line of the current CI step."""
        line, self._held = self._held, None
        if line is None:
            line = next(self._lines, None)
        while line is not None and line.startswith(_GROUP_MARKERS):
            if line.startswith(_STEP_BOUNDARIES):
                self._held = line
                return None
            line = next(self._lines, None)
        return line

    def put_back(self, line: str) -> None:
        self._held = line

    def until(self, end: re.Pattern[str]) -> Iterator[str]:
        """Lines up to the first that `end` matches, which stays unread, or to the end of the CI step."""
        while (line := self.take()) is not None:
            if end.match(line):
                self._held = line
                return
            yield line

    def skip(self, end: re.Pattern[str]) -> None:
        deque(self.until(end), maxlen=0)

    def section(self, end: re.Pattern[str]) -> list[str]:
        return both_ends(self.until(end))


def both_ends(lines: Iterable[str]) -> list[str]:
    """The lines, without the middle if they are very many."""
    head: list[str] = []
    tail: deque[str] = deque()
    head_size = tail_size = 0
    for line in lines:
        if head_size < _KEPT_CHARS_PER_END:
            head.append(line)
            head_size += len(line) + _LINE_OVERHEAD
            continue
        tail.append(line)
        tail_size += len(line) + _LINE_OVERHEAD
        while tail_size > _KEPT_CHARS_PER_END:
            tail_size -= len(tail.popleft()) + _LINE_OVERHEAD
    return [*head, *tail]
