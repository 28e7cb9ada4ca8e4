"""Requests that outlast a server's bad moments."""

import time
from collections.abc import Callable
from typing import TypeVar

import httpx2

from curation.core.errors import ServiceError
from curation.core.progress import notice

Result = TypeVar("Result")

MAX_ATTEMPTS = 7
# A limit that resets hourly is worth waiting for; a longer wait is a mistake of the server's.
_LONGEST_WAIT = 3_700
_WORTH_TELLING = 10


class TransientError(Exception):
    """An attempt failed in a way that another may not. `wait` is what the server asked for, if it did."""

    def __init__(self, cause: str, wait: float | None = None, first_wait: float = 1):
        super().__init__(cause)
        self.wait = wait
        self.first_wait = first_wait


def retrying(attempt: Callable[[], Result], service: str, attempts: int = MAX_ATTEMPTS) -> Result:
    """Call until it neither raises TransientError nor loses its connection, backing off exponentially."""
    failures = 0
    while True:
        try:
            return attempt()
        except httpx2.RequestError as error:
            failure = TransientError(f"{type(error).__name__}: {error}".rstrip(": "))
        except TransientError as error:
            failure = error
        wait = failure.first_wait * 2**failures if failure.wait is None else failure.wait
        failures += 1
        if failures >= attempts or wait > _LONGEST_WAIT:
            raise ServiceError(f"{service} failed {failures} times ({failure})", fix="Try again later.")
        if wait >= _WORTH_TELLING:
            notice(f"{service}: {failure}; waiting {wait:.0f} s")
        pause(wait)


def pause(seconds: float) -> None:
    time.sleep(seconds)


def retry_after(value: str | None) -> float | None:
    return float(value) if value and value.isdigit() else None


def raise_if_transient(response: httpx2.Response) -> None:
    if response.status_code in (408, 429) or response.status_code >= 500:
        raise TransientError(f"HTTP {response.status_code}", retry_after(response.headers.get("retry-after")))
