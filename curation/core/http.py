"""Retrying requests that fail for a passing reason."""

import time
from collections.abc import Callable
from http import HTTPStatus
from typing import NoReturn, TypeVar

import httpx2
import tenacity

from curation.core.errors import ServiceError
from curation.core.progress import notice

Result = TypeVar("Result")

MAX_ATTEMPTS = 7
# A limit that resets hourly is worth waiting for; a longer wait is a mistake of the server's.
_LONGEST_WAIT_SECONDS = 3_700
_ANNOUNCED_WAIT_SECONDS = 10


class TransientError(Exception):
    """An attempt failed in a way that another may not.

    `wait` is the seconds that the server asked for. Without it, waits start at `first_wait` and double.
    """

    def __init__(self, cause: str, wait: float | None = None, first_wait: float = 1):
        super().__init__(cause)
        self.wait = wait
        self.first_wait = first_wait


class OverloadError(TransientError):
    """The server broke down over the request, which is no rate limit."""


class UnavailableError(ServiceError):
    """Every attempt ended so. A smaller request may do better."""


def retrying(attempt: Callable[[], Result], service: str, attempts: int = MAX_ATTEMPTS) -> Result:
    """Call until it neither raises TransientError nor loses its connection, backing off exponentially."""

    def announce(state: tenacity.RetryCallState) -> None:
        if state.upcoming_sleep >= _ANNOUNCED_WAIT_SECONDS:
            notice(f"{service}: {_failure(state)}; waiting {state.upcoming_sleep:.0f} s")

    def give_up(state: tenacity.RetryCallState) -> NoReturn:
        cause = f"{service} failed {state.attempt_number} times ({_failure(state)})"
        kind = UnavailableError if isinstance(_failure(state), OverloadError) else ServiceError
        raise kind(cause, fix="Try again later.")

    retry = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type((TransientError, httpx2.RequestError)),
        wait=_seconds_to_wait,
        stop=lambda state: state.attempt_number >= attempts or state.upcoming_sleep > _LONGEST_WAIT_SECONDS,
        before_sleep=announce,
        sleep=pause,
        retry_error_callback=give_up,
    )
    return retry(attempt)


def _failure(state: tenacity.RetryCallState) -> TransientError:
    error = state.outcome.exception() if state.outcome else None
    if isinstance(error, TransientError):
        return error
    kind = TransientError if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout) else OverloadError
    return kind(f"{type(error).__name__}: {error}".rstrip(": "))


def _seconds_to_wait(state: tenacity.RetryCallState) -> float:
    failure = _failure(state)
    if failure.wait is not None:
        return failure.wait
    return tenacity.wait_exponential(multiplier=failure.first_wait)(state)


def pause(seconds: float) -> None:
    time.sleep(seconds)


def retry_after(value: str | None) -> float | None:
    """The seconds of a Retry-After header, or None if it is absent or a date."""
    return float(value) if value and value.isdigit() else None


def raise_if_transient(response: httpx2.Response) -> None:
    statuses = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
    if response.status_code in statuses or response.status_code >= HTTPStatus.INTERNAL_SERVER_ERROR:
        kind = TransientError if response.status_code == HTTPStatus.TOO_MANY_REQUESTS else OverloadError
        raise kind(f"HTTP {response.status_code}", retry_after(response.headers.get("retry-after")))
