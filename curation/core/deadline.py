"""Stopping work that takes too long."""

import math
import re
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from curation.core.errors import UsageError

_SECONDS_IN = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
_PART = re.compile(r"(\d{1,6}(?:\.\d+)?) ?(d|h|m|s)(?:ays?|ours?|rs?|inutes?|ins?|econds?|ecs?)? ?")
_deadline = ContextVar("deadline", default=math.inf)


class OutOfTime(BaseException):
    """No Exception, so that code which catches every error lets it through, as it does Ctrl-C."""


class DeadlineExceeded(BaseException):
    """The time that `deadline` allowed is up."""


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Has `check_deadline` raise in the block once the time is up. Unlike `time_limit`, it works in any thread."""
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def check_deadline() -> None:
    if time.monotonic() > _deadline.get():
        raise DeadlineExceeded


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Raise OutOfTime in the block once the time is up. Only the main thread can be interrupted."""
    if seconds is None or threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(*_: object) -> None:
        raise OutOfTime

    earlier = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)


def parse_duration(typed: str) -> float:
    """The seconds of `2h`, `10m` or `1h30m`."""
    text = typed.strip().lower()
    seconds = sum(float(number) * _SECONDS_IN[unit] for number, unit in _PART.findall(text))
    if _PART.sub("", text) or not seconds:
        raise UsageError(f"{typed!r} is not a length of time", fix="Write it as 2h, 10m, 1h30m or 45s.")
    return seconds
