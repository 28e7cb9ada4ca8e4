"""What a module in `frameworks` provides: finding failures, and saying what each line of one is."""

import bisect
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import ClassVar

from curation.logs.cursor import Cursor
from curation.logs.frames import is_library

# Far more than an excerpt shows, since failures that repeat one error take a line each.
MAX_FAILURES = 30
# Past this many, more failures would not change what a reader learns.
_ENOUGH_FAILURES = 2000
# Where no exception is named, this much of a message stands for the name.
_OPENING_CHARS = 30
_TIMEOUT = re.compile(r"(?i)timed ?out\b|timeout(?:exception|error|expired| of \d| >| \(>)|exceeded timeout")
_ASSERTION = re.compile(
    r"(?i)assert|comparisonfailure|multiplefailures"
    r"|\bexpect(?:ed\b|\()|\.verification\.|Failed: |not satisfied"
)
_EXCEPTION_NAME = re.compile(
    r"(?:E\s)?\s*+(?:Uncaught |=> )?[\w.$]++(?:(?<=\wError)|(?<=Exception)|(?<=Warning))"
)


@dataclass(frozen=True)
class Failure:
    """A failure as the log has it."""

    # The test's name. Empty for a compiler's error.
    name: str
    heading: str
    body: Sequence[str]
    # Empty where the message decides.
    kind: str = ""
    # What to sort by, for tools that report in the order in which parallel tests finish.
    order: str = ""


class Use(Enum):
    """What a line of a failure is, which decides how soon it is left out for lack of room."""

    MESSAGE = auto()
    FRAME = auto()
    LIBRARY_FRAME = auto()
    FAILING_SOURCE = auto()
    CONTEXT = auto()


@dataclass(frozen=True)
class Part:
    """One or more lines that are kept or dropped together."""

    use: Use
    text: str


def index_of(lines: Sequence[str], is_wanted: Callable[[str], object], *, default: int) -> int:
    """The index of the first wanted line."""
    return next((index for index, line in enumerate(lines) if is_wanted(line)), default)


def frame_part(path: str, text: str) -> Part:
    """The part that shows a frame in the file at `path`."""
    return Part(Use.LIBRARY_FRAME if is_library(path) else Use.FRAME, text)


def messages(lines: Iterable[str]) -> list[Part]:
    """The lines that are not blank, as parts of a message."""
    return [Part(Use.MESSAGE, line) for line in lines if line.strip()]


class Framework(ABC):
    """A reader of one tool's output. One instance reads one log."""

    name: ClassVar[str]
    # Matched at the start of every line, as one branch of a larger pattern: no named groups or flags.
    opening: ClassVar[str]
    innermost_frame_last: ClassVar[bool] = False
    # Whether it counts only where no test tool explains a failure.
    is_fallback: ClassVar[bool] = False

    def __init__(self) -> None:
        self.failures: list[Failure] = []
        self.reported = 0

    @property
    def has_enough(self) -> bool:
        return self.reported >= _ENOUGH_FAILURES

    @abstractmethod
    def read(self, line: str, cursor: Cursor) -> None:
        """Consume what belongs to a line that `opening` matched, and report the failures in it."""

    @abstractmethod
    def parts(self, failure: Failure) -> list[Part]:
        """The lines worth showing of a failure that has been scrubbed."""

    def finish(self) -> None:  # noqa: B027
        """Report what had to wait for the end of the log."""

    def kind_of(self, error: str) -> str:
        """`assertion`, `timeout` or `exception`, by the first lines of the error's message."""
        exception = _EXCEPTION_NAME.match(error)
        name = exception[0] if exception else error[:_OPENING_CHARS]
        if _ASSERTION.search(name):
            return "assertion"
        if _TIMEOUT.search(error):
            return "timeout"
        return "assertion" if not exception and _ASSERTION.search(error) else "exception"

    def report(self, failure: Failure) -> None:
        """Keep the failure if it is among the first, and no repeat from a retry or a summary."""
        self.reported += 1
        if all((kept.heading, kept.order) != (failure.heading, failure.order) for kept in self.failures):
            bisect.insort(self.failures, failure, key=lambda kept: kept.order)
            del self.failures[MAX_FAILURES:]
