"""What a shortcut is: a way to a sample's gold that takes no search."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

from curation.core.plugins import discover
from curation.retrieval.protocol import Request

# A shortcut that orders all files answers a sample when gold is among this many.
TOP = 5


@dataclass(frozen=True, kw_only=True)
class Shortcut:
    """A module of `curation.scoring.shortcuts` defines one as `SHORTCUT`."""

    name: str
    # Completes "A gold file is ...".
    meaning: str
    # The files that it points to. It is asked under the fair protocol, and may use no ranked retriever.
    files: Callable[[Request], Iterable[str]]
    # How many changes it wants in `request.history`.
    history_depth: int = 0


@cache
def shortcuts() -> dict[str, Shortcut]:
    """Every shortcut, by name."""
    return {shortcut.name: shortcut for shortcut in discover("curation.scoring.shortcuts", "SHORTCUT")}
