"""The statistics of a spot check: what to read, and the largest set of bands whose precision then reaches a bar.

A band holds candidates of which the judge and the miner predict the same. Its readings correct that prediction.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

# The chance that a set which misses the bar is admitted, over all the sets that are tried.
_RISK = 0.05
# The share of that which goes to all the bands that the judge lets stand. The smaller sets divide the rest.
_MAIN_SHARE = 0.7
_MOST_BANDS = 3
_LEAST_BAND_SIZE = 30
# What the judge doubts is seldom admitted, so less of it is read.
_SHARE_OF_DOUBTED = 0.4
# The larger draws that are considered, as multiples of the present one.
_LARGER_DRAWS = [1.1**step for step in range(1, 25)]


class Prediction(NamedTuple):
    promise: float
    # The judge has rejected or corrected the candidate.
    is_doubted: bool


def stratify(predictions: Sequence[Prediction], readings: int) -> list[tuple[list[int], int]]:
    """Returns the positions in each band, the likeliest band first, and how many of them to read.

    There are up to three bands by promise, and one of what the judge doubts.
    """
    promises = sorted((each.promise for each in predictions if not each.is_doubted), reverse=True)
    count = min(_MOST_BANDS, len(promises) // _LEAST_BAND_SIZE)
    # Candidates of equal promise stay together.
    floors = [promises[len(promises) * number // count - 1] for number in range(1, count)]
    bands = defaultdict(list)
    for position, each in enumerate(predictions):
        bands[_MOST_BANDS if each.is_doubted else sum(each.promise < floor for floor in floors)].append(
            position
        )
    weights = {
        key: len(band) * (_SHARE_OF_DOUBTED if key == _MOST_BANDS else 1) for key, band in bands.items()
    }
    drawn = dict.fromkeys(sorted(bands), 0)
    # Each reading goes to the band that is furthest below its share, so a larger draw takes none away.
    for _ in range(min(readings, len(predictions))):
        drawn[
            min(
                (key for key in drawn if drawn[key] < len(bands[key])),
                key=lambda key: drawn[key] / weights[key],
            )
        ] += 1
    return [(bands[key], number) for key, number in drawn.items()]


@dataclass(frozen=True, kw_only=True)
class BandCounts:
    size: int
    # Drawn at random, and all settled. `wrong` of them were not right as proposed.
    read: float
    wrong: float
    # Of all that auditors have settled, drawn or not: those that enter, and the undrawn ones that were wrong.
    accepted: float
    known_wrong: int = 0
    # Those that would enter unread.
    unread: float
    # The judge has rejected or corrected them.
    is_doubted: bool = False


@dataclass(frozen=True)
class Estimate:
    """The precision of the first `bands` bands, without what auditors have rejected."""

    bands: int
    value: float
    low: float
    high: float
    passes: bool


def estimates(bands: Sequence[BandCounts], bar: float) -> Iterator[Estimate]:
    """Yields one for the first band, the first two, and so on."""
    main = sum(not band.is_doubted for band in bands) or len(bands)
    main_risk = _RISK * _MAIN_SHARE if main > 1 else _RISK
    may_go_on = True
    for count in range(1, len(bands) + 1):
        estimate = _estimate(
            bands[:count], main_risk if count >= main else (_RISK - main_risk) / (main - 1), bar
        )
        # The bands that passed must not carry in one that the judge and the readings both speak against.
        added = bands[count - 1]
        may_go_on &= count <= main or not added.unread or added.wrong <= (1 - bar) * added.read
        # A larger set is tried only once the main one has passed, and so adds no risk.
        yield estimate if may_go_on else replace(estimate, passes=False)
        may_go_on &= count < main or estimate.passes


def largest_passing(bands: Sequence[BandCounts], bar: float) -> int:
    """Counts the bands to admit."""
    return max((each.bands for each in estimates(bands, bar) if each.passes), default=0)


def more_to_read(bands: Sequence[BandCounts], bar: float) -> int | None:
    """How many further readings would admit more bands, if they went as those so far did."""
    admitted = largest_passing(bands, bar)
    read = sum(band.read for band in bands)
    for times in _LARGER_DRAWS:
        larger = [_read_on(band, times) for band in bands]
        passing = largest_passing(larger, bar)
        if passing > admitted and sum(band.unread for band in larger[admitted:passing]) >= 1:
            return round(sum(band.read for band in larger) - read)
    return None


def _read_on(band: BandCounts, times: float) -> BandCounts:
    more = min(band.read * (times - 1), band.unread)
    wrong = more * band.wrong / band.read if band.read else 0
    return replace(
        band,
        read=band.read + more,
        wrong=band.wrong + wrong,
        accepted=band.accepted + more - wrong,
        unread=band.unread - more,
    )


def _estimate(bands: Sequence[BandCounts], risk: float, bar: float) -> Estimate:
    unread = sum(band.unread for band in bands)
    entering = unread + sum(band.accepted for band in bands)
    open_bands = [band for band in bands if band.unread]
    if not open_bands:
        return Estimate(len(bands), 1, 1, 1, passes=True)
    if not all(band.read for band in open_bands):
        return Estimate(len(bands), 0, 0, 1, passes=False)
    undrawn = sum(band.size - band.read for band in open_bands)
    # Each reading stands for so many undrawn candidates. Unequal weights leave fewer readings' worth (Kish).
    weights = [(band.size - band.read) / band.read for band in open_bands]
    worth = undrawn**2 / sum(band.read * weight**2 for band, weight in zip(open_bands, weights, strict=True))
    rate = sum(band.wrong * weight for band, weight in zip(open_bands, weights, strict=True)) / undrawn
    wrong, right = worth * rate, worth * (1 - rate)
    # With one band, these are the exact hypergeometric bounds on how many of the undrawn are wrong.
    most = _quantile(1 - risk, round(undrawn), wrong + 1, right) if rate < 1 else undrawn
    fewest = _quantile(risk, round(undrawn), wrong, right + 1) if rate > 0 else 0
    found = sum(band.known_wrong for band in open_bands)

    def precision(wrong_undrawn: float) -> float:
        return 1 - min(max(float(wrong_undrawn) - found, 0), unread) / entering

    # The accepted ones must not make up for unread ones that are themselves thought to miss the bar.
    passes = precision(most) >= bar and 1 - rate >= bar
    return Estimate(len(bands), precision(rate * undrawn), precision(most), precision(fewest), passes)


def _quantile(share: float, trials: int, alpha: float, beta: float) -> int:
    """Of the beta-binomial distribution. scipy's own `ppf` is too slow for `more_to_read`."""
    hits = np.arange(trials + 1)
    ways = -special.betaln(hits + 1, trials - hits + 1)
    chances = special.softmax(ways + special.betaln(hits + alpha, trials - hits + beta))
    return int(np.searchsorted(chances.cumsum(), share))
