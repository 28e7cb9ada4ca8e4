"""GitHub's API, one request at a time."""

import time
from collections.abc import Mapping
from contextlib import closing, suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any

import httpx2
import zstandard
from httpx2 import codes

from curation.checks.reasons import Reason
from curation.core.errors import ServiceError
from curation.core.files import atomic_writer
from curation.core.http import (
    MAX_ATTEMPTS,
    OverloadError,
    TransientError,
    raise_if_transient,
    retry_after,
    retrying,
)
from curation.core.jsonl import Json
from curation.mining.sources.github.address import Address

# Later versions drop `merge_commit_sha`.
_API_VERSION = "2022-11-28"
_SECONDARY_LIMIT_WAIT = 60
_MAX_REDIRECTS = 5
_MAX_MESSAGE_CHARS = 200
_GONE = (codes.NOT_FOUND, codes.GONE)
_PASSING_QUERY_ERRORS = ("INTERNAL", "SERVICE_UNAVAILABLE", "RESOURCE_LIMITS_EXCEEDED")
_DENIED = (codes.UNAUTHORIZED, codes.FORBIDDEN)


class GoneError(ServiceError):
    """What was asked for has been deleted, or has expired."""


class CappedError(ServiceError):
    """A list has more items than GitHub pages through."""


class GitHub:
    """A client for one API. It waits out rate limits and retries passing faults."""

    def __init__(self, address: Address):
        self._api = httpx2.URL(address.url.rstrip("/") + "/")
        self._token = address.token
        if not (self._token.isascii() and self._token.isprintable()):
            raise ServiceError(
                f"{address.token_name} holds characters that no token has", fix="Set it again."
            )
        self._http = httpx2.Client(timeout=60, headers={"User-Agent": "arb"})

    @property
    def has_token(self) -> bool:
        return bool(self._token)

    def get(self, url: str, *, etag: str | None = None, attempts: int = MAX_ATTEMPTS) -> httpx2.Response:
        """An answer with valid JSON, or 304 where the ETag still holds."""

        def attempt() -> httpx2.Response:
            with closing(self._open(url, etag)) as response:
                response.read()
            if response.status_code != codes.NOT_MODIFIED:
                _json_of(response)
            return response

        return retrying(attempt, "GitHub", attempts)

    def graphql(self, query: str, variables: Mapping[str, str]) -> Json:
        """The `data` of the answer, in which whatever was not found is null. It needs a token."""
        # An Enterprise server has REST at /api/v3, and GraphQL at /api/graphql.
        url = self._api.join("../graphql" if self._api.path.endswith("/v3/") else "graphql")
        headers = {"Authorization": f"Bearer {self._token}"}

        def attempt() -> Json:
            response = self._http.post(url, json={"query": query, "variables": variables}, headers=headers)
            _raise_if_limited(response)
            raise_if_transient(response)
            return _data_of(response)

        return retrying(attempt, "GitHub")

    def save_log(self, url: str, path: Path) -> Reason | None:
        """Stream a job's log into a compressed file. Returns None, or why there is no log."""

        def attempt() -> Reason | None:
            with closing(self._open(url)) as response:
                if response.status_code == codes.OK:
                    with atomic_writer(path) as file, zstandard.open(file, "wb", closefd=False) as compressed:
                        for block in response.iter_bytes():
                            compressed.write(block)
                    return None
                if response.status_code in _GONE:
                    return Reason.LOG_EXPIRED if self._is_api(response.url) else Reason.LOG_MISSING
                # The link that GitHub redirects to lasts a minute; asking again gives a new one.
                if not self._is_api(response.url):
                    raise OverloadError(f"the log's host answered {response.status_code}")
                if response.status_code in _DENIED:
                    return Reason.LOG_NEEDS_TOKEN
                raise _refusal(response)

        return retrying(attempt, "GitHub")

    def _open(self, url: str, etag: str | None = None) -> httpx2.Response:
        """Follow redirects to an answer. The body of a 200 is left unread, to be streamed."""
        target = self._api.join(url)
        for _ in range(_MAX_REDIRECTS):
            request = self._http.build_request("GET", target, headers=self._headers(target, etag))
            response = self._http.send(request, stream=True)
            if response.status_code == codes.OK:
                return response
            response.read()
            if not response.has_redirect_location:
                _raise_if_limited(response)
                raise_if_transient(response)
                return response
            target = target.join(response.headers["location"])
        raise ServiceError(f"GitHub redirects {url} in a loop")

    def _headers(self, url: httpx2.URL, etag: str | None) -> dict[str, str]:
        """A request's headers. The token goes to the API alone, whatever a redirect or a Link header says."""
        headers = {}
        if etag:
            headers["If-None-Match"] = etag
        if self._is_api(url):
            headers["Accept"] = "application/vnd.github+json"
            headers["X-GitHub-Api-Version"] = _API_VERSION
            if self._token:
                headers["Authorization"] = f"Bearer {self._token}"
        return headers

    def _is_api(self, url: httpx2.URL) -> bool:
        same_server = url.scheme == self._api.scheme and url.netloc == self._api.netloc
        return same_server and url.path.startswith(self._api.path)


def _json_of(response: httpx2.Response) -> Any:
    """The body of an answer. Raises unless it has status 200 and is JSON."""
    if response.status_code != codes.OK:
        raise _refusal(response)
    try:
        return response.json()
    except ValueError:
        raise TransientError("the answer is not JSON") from None


def _data_of(response: httpx2.Response) -> Json:
    """The `data` of a GraphQL answer. Errors and rate limits come with status 200 too, and are raised."""
    body = _json_of(response)
    for error in body.get("errors") or ():
        message = str(error.get("message"))[:_MAX_MESSAGE_CHARS]
        if str(error.get("type")).startswith("RATE_LIMIT") or "rate limit" in message.lower():
            raise _limit_error(response)
        if message.startswith("Something went wrong") or error.get("type") in _PASSING_QUERY_ERRORS:
            raise OverloadError(message)
        if error.get("type") != "NOT_FOUND":
            raise ServiceError(f"GitHub refused a query: {message}")
    return dict(body.get("data") or {})


def _raise_if_limited(response: httpx2.Response) -> None:
    if response.status_code not in (codes.FORBIDDEN, codes.TOO_MANY_REQUESTS):
        return
    limit = _limit_error(response)
    says_limit = response.status_code == codes.TOO_MANY_REQUESTS or "rate limit" in response.text.lower()
    if limit.wait is not None or says_limit:
        raise limit


def _limit_error(response: httpx2.Response) -> TransientError:
    """The rate limit that an answer stands for, with the time to wait if the answer gives one."""
    wait = retry_after(response.headers.get("retry-after"))
    reset_at = response.headers.get("x-ratelimit-reset", "")
    used_up = response.headers.get("x-ratelimit-remaining") == "0"
    if wait is None and used_up and reset_at.isdigit():
        hint = "" if "authorization" in response.request.headers else " (GITHUB_TOKEN would raise it)"
        until_reset = max(int(reset_at) - time.time(), 0)
        return TransientError(f"the hourly rate limit is used up{hint}", until_reset + 1)
    return TransientError("a secondary rate limit", wait, _SECONDARY_LIMIT_WAIT)


def _refusal(response: httpx2.Response) -> ServiceError:
    message = response.reason_phrase
    with suppress(ValueError, KeyError, TypeError):
        message = str(response.json()["message"])[:_MAX_MESSAGE_CHARS]
    error_type: type[ServiceError] = GoneError if response.status_code in _GONE else ServiceError
    if response.status_code == HTTPStatus.UNPROCESSABLE_ENTITY:
        error_type = CappedError
    return error_type(
        f"GitHub answered {response.status_code} for {response.url.path}: {message}",
        fix="Check the name, and that GITHUB_TOKEN, or GH_ENTERPRISE_TOKEN for another host, may read the repository.",
    )
