"""Storing a long list, newest first: resumable, on a rerun only what is new, and past the end at which GitHub cuts it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

import httpx2
from msgspec import UNSET, Struct, UnsetType, structs

from curation.core.progress import notice, progress
from curation.core.records import from_json, to_json
from curation.mining.change import timestamp
from curation.mining.sources.github.client import CappedError, GitHub
from curation.mining.sources.github.paging import PER_PAGE, Page, get_page
from curation.mining.sources.github.raw import RawAnswers
from curation.mining.sources.github.records import Listed
from curation.samples.dates import parse_time


@dataclass(frozen=True)
class Listing:
    """A paged list that comes newest first."""

    # What its items are stored under.
    kind: str
    path: str
    # The time that it is sorted by.
    sorted_by: str
    # The key that holds the items, where a page is an object.
    items_key: str | None = None
    # For how long an item can still change without moving to the front.
    changes_for: timedelta | None = None
    takes_since: bool = True

    def keyed(self, items: Iterable[object]) -> dict[tuple[str, object], object]:
        """The items under the keys that `RawAnswers.save` takes."""
        return {(self.kind, from_json(Listed, item).id): item for item in items}


class _Position(Struct, frozen=True, kw_only=True):
    """Where a walk through a listing stands. Times are ISO 8601 text, and the empty one is before all."""

    # The next page; None after the last.
    url: str | None
    # How far back items were asked for.
    floor: str
    # How far back this walk must go: the floor, or where an earlier walk began.
    stop: str
    # How far back the next walk must go.
    newest: str = ""
    # The first page's ETag.
    etag: str | None = None
    # How far back it has come.
    oldest: str = ""
    # Past the cut, it rises from `stop` to meet that, and has come so far. Unset while it goes back.
    risen_to: str | UnsetType = UNSET
    # Items from before this time may be lacking.
    whole_from: str = ""


class _WalkState(Struct, frozen=True, kw_only=True):
    """What is stored about a listing: the last walk that ended, and one that was interrupted."""

    # Every item from `floor` to `newest` is stored.
    floor: str | UnsetType = UNSET
    newest: str | UnsetType = UNSET
    etag: str | UnsetType | None = UNSET
    pending: _Position | UnsetType = UNSET

    def reaches(self, floor: str) -> bool:
        """Whether a walk has ended that went back at least this far."""
        return self.floor is not UNSET and self.floor <= floor


class Walk:
    def __init__(self, github: GitHub, raw: RawAnswers, root: str, listing: Listing):
        self._github = github
        self._raw = raw
        self._listing = listing
        self._first_page = f"{root}/{listing.path}&per_page={PER_PAGE}"
        self._state = raw.get("walk", listing.kind, _WalkState) or _WalkState()

    def back_to(self, floor: str) -> None:
        """Page back to where the last whole walk began, or to the floor if that is further."""
        if self._state.pending is not UNSET and self._state.pending.floor == floor:
            # Finish the interrupted walk, and then fetch what is new since it began.
            self._go_on_from(self._state.pending)
        stop = floor
        if self._state.reaches(floor):
            stop = self._state.newest or ""
            if self._listing.changes_for and (newest := parse_time(stop)):
                stop = max(timestamp(newest - self._listing.changes_for), floor)
        self._go_on_from(_Position(url=self._first_page, floor=floor, stop=stop))

    def _go_on_from(self, position: _Position) -> None:
        """Store each page together with the position after it."""
        listing = self._listing
        only_new = self._state.reaches(position.floor)
        with progress(f"Listing {listing.kind}s"):
            while position.url:
                first_page_tells_all = (
                    only_new and not listing.changes_for and position.url == self._first_page
                )
                etag = self._state.etag if first_page_tells_all else None
                try:
                    page = get_page(self._github, position.url, listing.items_key, etag=etag or None)
                except CappedError:
                    if not position.oldest:
                        raise
                    page = Page(items=[], next_url=None, etag=None, may_be_cut=True)
                if page is None:
                    return
                position = self._after(page, position)
                if position.url:
                    self._state = structs.replace(self._state, pending=position)
                else:
                    floor = position.whole_from or (self._state.floor if only_new else position.floor)
                    self._state = _WalkState(floor=floor, newest=position.newest, etag=position.etag)
                self._raw.save(listing.keyed(page.items) | {("walk", listing.kind): to_json(self._state)})
        if position.whole_from:
            notice(
                f"GitHub did not give every {listing.kind} from before {position.whole_from}. A rerun asks again."
            )

    def _after(self, page: Page, position: _Position) -> _Position:
        items = from_json(list[Listed], page.items)
        times = [getattr(item, self._listing.sorted_by) or "" for item in items]
        if position.url == self._first_page:
            position = structs.replace(position, newest=max(times, default=position.stop), etag=page.etag)
        if unfinished := [
            time for time, item in zip(times, items, strict=True) if item.status != "completed"
        ]:
            # The next walk must come back for a run that had not ended.
            position = structs.replace(position, newest=min(position.newest, *unfinished), etag=None)
        if page.follows_a_gap:
            position = _with_a_gap(position)
        if position.risen_to is UNSET:
            position = structs.replace(position, oldest=times[-1] if times else position.oldest)
            is_done = bool(times) and times[-1] < position.stop
        else:
            position = structs.replace(position, risen_to=max([position.risen_to, *times]))
            is_done = bool(times) and times[-1] > position.oldest
        if is_done or not page.may_be_cut:
            return structs.replace(position, url=None if is_done else page.next_url)
        return self._past_the_cut(position)

    def _past_the_cut(self, position: _Position) -> _Position:
        """Runs can be asked for up to a time. Other lists can only be turned round, and some then start at a time."""
        if self._listing.sorted_by == "created_at":
            window = {"created": f"<={position.oldest}"}
        else:
            position = structs.replace(position, risen_to=position.risen_to or position.stop)
            window = {"direction": "asc", **({"since": position.risen_to} if position.risen_to else {})}
        current = httpx2.URL(position.url or "").params
        is_stuck = all(current.get(name) == value for name, value in window.items())
        if is_stuck or (not self._listing.takes_since and current.get("direction") == "asc"):
            return structs.replace(_with_a_gap(position), url=None)
        return structs.replace(position, url=str(httpx2.URL(self._first_page).copy_merge_params(window)))


def _with_a_gap(position: _Position) -> _Position:
    return structs.replace(position, whole_from=position.whole_from or position.oldest or position.newest)
