"""GitHub's REST API, one request at a time."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import httpx2
import zstandard

from curation.core.errors import ServiceError
from curation.core.files import atomic_writer
from curation.core.http import TransientError, raise_if_transient, retry_after, retrying

PUBLIC_API = "https://api.github.com"
PER_PAGE = 100
# Later versions drop `merge_commit_sha`.
_API_VERSION = "2022-11-28"
_SECONDARY_LIMIT_WAIT = 60
_MAX_REDIRECTS = 5
_NO_LOG = {410: "log_expired", 404: "log_expired", 401: "log_needs_token", 403: "log_needs_token"}


class GoneError(ServiceError):
    """It was deleted, or has expired."""


class GitHub:
    def __init__(self) -> None:
        self._api = httpx2.URL(os.environ.get("GITHUB_API_URL", PUBLIC_API).rstrip("/") + "/")
        self._token = os.environ.get("GITHUB_TOKEN", "").strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise ServiceError("GITHUB_TOKEN holds characters that no token has", fix="Set it again.")
        self._http = httpx2.Client(timeout=60, headers={"User-Agent": "arb"})
        self.requests = 0

    def get(self, url: str, *, etag: str | None = None) -> httpx2.Response:
        """An answer with valid JSON, or 304 where the ETag still holds."""

        def attempt() -> httpx2.Response:
            with closing(self._open(url, etag)) as response:
                response.read()
            if response.status_code == httpx2.codes.OK:
                try:
                    response.json()
                except ValueError:
                    raise TransientError("the answer is not JSON") from None
            elif response.status_code != httpx2.codes.NOT_MODIFIED:
                raise _refusal(response)
            return response

        return retrying(attempt, "GitHub")

    def items(self, url: str, key: str | None = None) -> Iterator[Any]:
        """Every item of a paged list."""
        page: str | None = url
        while page:
            response = self.get(page)
            yield from response.json()[key] if key else response.json()
            page = next_page(response)

    def save_log(self, url: str, path: Path) -> str:
        """Stream a job's log into a compressed file. Returns why there is none, or the empty string."""

        def attempt() -> str:
            with closing(self._open(url, None)) as response:
                if response.status_code != httpx2.codes.OK:
                    # The link that GitHub redirects to lasts a minute; asking again gives a new one.
                    if not self._is_api(response.url):
                        raise TransientError(f"the log's host answered {response.status_code}")
                    if response.status_code in _NO_LOG:
                        return _NO_LOG[response.status_code]
                    raise _refusal(response)
                with (
                    atomic_writer(path) as file,
                    zstandard.ZstdCompressor().stream_writer(file, closefd=False) as packed,
                ):
                    for block in response.iter_bytes():
                        packed.write(block)
            return ""

        return retrying(attempt, "GitHub")

    def _open(self, url: str, etag: str | None) -> httpx2.Response:
        target = self._api.join(url)
        for _ in range(_MAX_REDIRECTS):
            headers = {"If-None-Match": etag} if etag else {}
            if self._is_api(target):
                self.requests += 1
                headers |= {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": _API_VERSION}
                headers |= {"Authorization": f"Bearer {self._token}"} if self._token else {}
            response = self._http.send(self._http.build_request("GET", target, headers=headers), stream=True)
            if response.status_code == httpx2.codes.OK:
                return response
            response.read()
            if not response.has_redirect_location:
                _raise_if_limited(response)
                raise_if_transient(response)
                return response
            target = target.join(response.headers["location"])
        raise ServiceError(f"GitHub redirects {url} in a loop")

    def _is_api(self, url: httpx2.URL) -> bool:
        """The token goes to the API and nowhere else, whatever a redirect or a Link header says."""
        return (url.scheme, url.netloc) == (self._api.scheme, self._api.netloc) and url.path.startswith(
            self._api.path
        )


def next_page(response: httpx2.Response) -> str | None:
    return response.links.get("next", {}).get("url")


def _raise_if_limited(response: httpx2.Response) -> None:
    if response.status_code not in (httpx2.codes.FORBIDDEN, httpx2.codes.TOO_MANY_REQUESTS):
        return
    wait, reset = (
        retry_after(response.headers.get("retry-after")),
        response.headers.get("x-ratelimit-reset", ""),
    )
    if wait is None and response.headers.get("x-ratelimit-remaining") == "0" and reset.isdigit():
        hint = "" if "authorization" in response.request.headers else " (GITHUB_TOKEN would raise it)"
        raise TransientError(f"the hourly rate limit is used up{hint}", max(int(reset) - time.time(), 0) + 1)
    if (
        wait is not None
        or response.status_code == httpx2.codes.TOO_MANY_REQUESTS
        or "rate limit" in response.text.lower()
    ):
        raise TransientError("a secondary rate limit", wait, _SECONDARY_LIMIT_WAIT)


def _refusal(response: httpx2.Response) -> ServiceError:
    message = response.reason_phrase
    with suppress(ValueError, KeyError, TypeError):
        message = str(response.json()["message"])[:200]
    fix = "Check the name, and that GITHUB_TOKEN is valid and may read the repository."
    kind = GoneError if response.status_code in (httpx2.codes.NOT_FOUND, httpx2.codes.GONE) else ServiceError
    return kind(f"GitHub answered {response.status_code} for {response.url.path}: {message}", fix=fix)
