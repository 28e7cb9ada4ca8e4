"""Simulates spot checks: how often the admitted set meets its bar, and how much it holds."""

import random
from statistics import fmean, quantiles
from typing import NamedTuple

from curation.audit.stratified import BandCounts, Prediction, largest_passing, stratify
from tools.tables import table

TRIALS = 1_000


class Setting(NamedTuple):
    name: str
    # The share of candidates that is right.
    precision: float
    # The chance that the judge accepts a right candidate, and a wrong one. None where there is no judge.
    judge: tuple[float, float] | None
    # By how much a right candidate's strength is the greater, on average.
    strength_tells: float = 0
    bar: float = 0.9
    size: int = 1_000
    readings: int = 100


# Most put the set that is tried first just under the bar, which is where a check fails most often.
SETTINGS = [
    Setting("a good judge", 0.85, (0.9, 0.1)),
    Setting("a good judge, and poor candidates", 0.48, (0.9, 0.1), strength_tells=0.1),
    Setting("a poor judge", 0.85, (0.6, 0.42), strength_tells=0.02),
    Setting("a judge that accepts all", 0.89, (1, 1)),
    Setting("a judge that prefers the wrong", 0.93, (0.55, 0.9), strength_tells=-0.1),
    Setting("no judge, and a telling strength", 0.8, None, strength_tells=0.4),
    Setting("no judge, and 300 readings", 0.8, None, strength_tells=0.4, readings=300),
    Setting("no judge, and an idle strength", 0.885, None),
]


def trial(setting, seed):
    """Returns how many samples enter, and the share of them that is right."""
    chance = random.Random(seed)
    is_right = [chance.random() < setting.precision for _ in range(setting.size)]
    predictions = [
        Prediction(
            promise=chance.uniform(0.1, 0.6) + setting.strength_tells * right,
            is_doubted=bool(setting.judge) and chance.random() >= setting.judge[not right],
        )
        for right in is_right
    ]
    counts, unread = [], []
    for positions, read in stratify(predictions, setting.readings):
        right = sum(is_right[position] for position in positions[:read])
        unread.append([is_right[position] for position in positions[read:]])
        counts.append(
            BandCounts(
                size=len(positions),
                read=read,
                wrong=read - right,
                accepted=right,
                unread=len(positions) - read,
                is_doubted=predictions[positions[0]].is_doubted,
            )
        )
    admitted = [right for band in unread[: largest_passing(counts, setting.bar)] for right in band]
    entering = admitted + [True] * sum(band.accepted for band in counts)
    return len(entering), fmean(entering)


def measure(_):
    rows = []
    for setting in SETTINGS:
        sizes, precisions = zip(*(trial(setting, seed) for seed in range(TRIALS)), strict=True)
        meets = fmean(precision >= setting.bar for precision in precisions)
        least = quantiles(sizes, n=20)[0]
        rows.append(
            [setting.name, f"{setting.precision:.1%}", f"{meets:.1%}", f"{fmean(sizes):.0f}", f"{least:.0f}"]
        )
    header = [
        "With",
        "Right candidates",
        "The admitted set meets the bar",
        "Its mean size",
        "Its size in 95 of 100, at least",
    ]
    return {"spot-checks": table(header, rows)}
