"""The chances that the comment miner reckons with. `make tune` fits their weights to labelled answers."""

import math
from collections.abc import Mapping
from functools import cache

import msgspec

from curation.core.resources import resource

WEIGHTS_FILE = resource("mining", "review_weights.json")
# What holds of a file or a sample, by name. Most are 1 or 0.
Features = Mapping[str, float]


class ReviewWeights(msgspec.Struct, frozen=True, kw_only=True):
    """Three logistic models. Each has a weight for each feature, and one called `bias`."""

    # That a thread caused a file's edit, by their links alone.
    alone: dict[str, float]
    # The same, once that is known of the other threads and the other files.
    together: dict[str, float]
    # That a sample's gold is right, complete and findable.
    sample: dict[str, float]


@cache
def fitted_weights() -> ReviewWeights:
    return msgspec.json.decode(WEIGHTS_FILE.read_bytes(), type=ReviewWeights)


def log_odds(weights: Mapping[str, float], features: Features) -> float:
    return weights["bias"] + sum(weights.get(name, 0) * value for name, value in features.items())


def chance(odds: float) -> float:
    """From log odds."""
    return (1 + math.tanh(odds / 2)) / 2
