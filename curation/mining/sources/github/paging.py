"""Pages of a list. One that GitHub cannot make in time is asked for in smaller pieces."""

from collections.abc import Iterator
from dataclasses import dataclass

import httpx2

from curation.core.http import UnavailableError
from curation.mining.sources.github.client import GitHub

PER_PAGE = 100
# Each divides the one before, so that a smaller page can start where a larger one did.
_SMALLER = {PER_PAGE: 25, 25: 5, 5: 1}
_ATTEMPTS_AT_A_PIECE = 3


@dataclass(frozen=True, kw_only=True)
class Page:
    items: list[object]
    next_url: str | None
    etag: str | None
    # The list may go on, although no page follows.
    may_be_cut: bool = False
    # The item before these could not be had.
    follows_a_gap: bool = False


def get_page(github: GitHub, url: str, items_key: str | None, *, etag: str | None = None) -> Page | None:
    """Returns None where the ETag still holds. `items_key` holds the items where a page is an object."""
    asked, follows_a_gap = httpx2.URL(url), False
    while True:
        size, number = _size_and_number(asked)
        try:
            if size == PER_PAGE:
                response = github.get(str(asked), etag=etag)
            else:
                response = github.get(str(asked), attempts=_ATTEMPTS_AT_A_PIECE)
            break
        except UnavailableError:
            if size in _SMALLER:
                asked = _resized(asked, _SMALLER[size])
            elif follows_a_gap or _has_cursor(asked):
                # Two items in a row are no fault of theirs.
                raise
            else:
                asked, follows_a_gap = asked.copy_set_param("page", number + 1), True
    if response.status_code == httpx2.codes.NOT_MODIFIED:
        return None
    body = response.json()
    items = list(body[items_key] if items_key else body)
    following = response.links.get("next", {}).get("url")
    total = body.get("total_count") if items_key else None
    is_short_of_total = isinstance(total, int) and number > 1 and total > number * size
    return Page(
        items=items,
        next_url=str(_as_large_as_fits(httpx2.URL(following))) if following else None,
        etag=response.headers.get("etag"),
        may_be_cut=not following and (len(items) == size or is_short_of_total),
        follows_a_gap=follows_a_gap,
    )


def all_items(github: GitHub, url: str, items_key: str | None = None) -> Iterator[object]:
    """Every item of a short list."""
    following: str | None = str(httpx2.URL(url).copy_set_param("per_page", PER_PAGE))
    while following and (page := get_page(github, following, items_key)):
        if page.follows_a_gap:
            raise UnavailableError(
                f"GitHub fails on an item of {httpx2.URL(url).path}", fix="Try again later."
            )
        yield from page.items
        following = page.next_url


def _size_and_number(url: httpx2.URL) -> tuple[int, int]:
    return int(url.params.get("per_page", PER_PAGE)), int(url.params.get("page", 1))


def _has_cursor(url: httpx2.URL) -> bool:
    return "after" in url.params or "before" in url.params


def _resized(url: httpx2.URL, size: int) -> httpx2.URL:
    """The page of that size which starts at the same item."""
    old_size, number = _size_and_number(url)
    return url.copy_merge_params({"per_page": size, "page": (number - 1) * old_size // size + 1})


def _as_large_as_fits(url: httpx2.URL) -> httpx2.URL:
    size, number = _size_and_number(url)
    larger = [each for each in _SMALLER if each > size and (number - 1) * size % each == 0]
    return _resized(url, larger[0]) if larger else url
