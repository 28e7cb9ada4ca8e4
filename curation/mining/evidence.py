"""What a sample's `metadata.evidence` holds."""

from typing import NamedTuple, TypedDict


class Signal(NamedTuple):
    """An observation that speaks for a sample's gold."""

    holds: bool
    # What it adds to the strength if it holds.
    weight: float


class Evidence(TypedDict):
    """Why the gold is believed. A miner may record further keys beside these."""

    # The method that found the gold.
    source: str
    # The names of the signals that hold.
    signals: list[str]
    # From 0 to 1. Candidates are ordered by it.
    strength: float
