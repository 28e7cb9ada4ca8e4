"""CTest's own lines, between which the output of other test tools stands."""

import re
from collections.abc import Iterable, Iterator

_RESULT = r" *+(?:\d++/\d++ )?Test ++#(\d++): "
BOUNDARY = rf"{_RESULT}| *+Start ++\d++: |\d++% tests passed|test \d++$"
_ENDED = re.compile(_RESULT)
_NUMBERED = re.compile(r"(\d{1,6}+):(?: |$)(.*)")
_PREAMBLE = ("Test command: ", "Working Directory: ", "Test timeout computed", "Environment variables:")
_MAX_HELD_LINES = 5000


class VerboseOutput:
    """Turns what `ctest -V` prints into what `--output-on-failure` does: a test's output below its result.

    Tests that run at once mix their lines, so each one's are held until it ends.
    """

    def __init__(self) -> None:
        self._held: dict[str, list[str]] = {}
        self._count = 0

    def is_in(self, block: str) -> bool:
        return bool(self._held) or f": {_PREAMBLE[0]}" in block

    def regrouped(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            numbered = _NUMBERED.match(line)
            if numbered and numbered[2].startswith(_PREAMBLE):
                self._held.setdefault(numbered[1], [])
            elif numbered and numbered[1] in self._held:
                self._held[numbered[1]].append(numbered[2])
                self._count += 1
                if self._count > _MAX_HELD_LINES:
                    yield from self.rest()
            else:
                yield line
                if ended := _ENDED.match(line):
                    output = self._held.pop(ended[1], [])
                    self._count -= len(output)
                    yield from output

    def rest(self) -> Iterator[str]:
        """Give up the lines that are held."""
        for output in self._held.values():
            yield from output
            output.clear()
        self._count = 0
