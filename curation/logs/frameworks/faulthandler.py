"""The dump that Python prints when the interpreter dies in a test, after which no runner reports anything."""

import re

from curation.logs.cursor import Cursor
from curation.logs.framework import Failure, Framework, Part, frame_part, messages

_CAUSE = re.compile(r"(?:Fatal Python error|Windows fatal exception): .*")
_END = re.compile(
    r"(?!$|(?:Current thread|Thread|Stack) |  File |  <no Python frame>|  Garbage-|Python runtime state)"
)
_FRAME = re.compile(r'  File "([^"]++)", line \d++ in (\S++)$')
_RUNNER = re.compile(r"(?:_pytest|pluggy|unittest|pytest|xdist|execnet)/|runpy|bin/pytest")


class Faulthandler(Framework):
    name = "faulthandler"
    # The runner has left its line of dots open.
    opening = r"(?=[^:]*+:).{0,300}?(?:Fatal Python error|Windows fatal exception): "

    def read(self, line: str, cursor: Cursor) -> None:
        cause = _CAUSE.search(line)
        for stack in re.split(r"\n(?=\S)", "\n".join(cursor.section(_END))):
            frames = list(filter(None, map(_FRAME.match, stack.split("\n"))))
            tests = [frame[2] for frame in frames if frame[2].startswith("test")]
            if cause and tests:
                body = [cause[0], *(frame[0] for frame in frames)]
                self.report(Failure(tests[-1], f"CRASHED {tests[-1]}", body, "panic"))
                return

    def parts(self, failure: Failure) -> list[Part]:
        cause, *lines = failure.body
        frames = filter(None, map(_FRAME.match, lines))
        parts = [frame_part(frame[1], frame[0]) for frame in frames if not _RUNNER.search(frame[1])]
        return [*messages([cause]), *parts]


FRAMEWORK = Faulthandler
