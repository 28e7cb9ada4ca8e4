"""What a miner is, the registry of miners, and how they weigh their evidence."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import cast

from curation.checks.gates import Drop
from curation.core.errors import UsageError
from curation.core.plugins import discover
from curation.mining.analysis import ChangeAnalysis
from curation.mining.change import Extra
from curation.mining.evidence import Evidence
from curation.samples.sample import Sample

Outcomes = Iterator[Sample | Drop]


@dataclass(frozen=True)
class Miner:
    """Turns changes into samples of one task. A module of `curation.mining.miners` defines one as `MINER`."""

    task: str
    # Yields the samples that one change gives, and a drop for each that it fails to give.
    mine: Callable[[ChangeAnalysis], Outcomes]
    # What a source must supply.
    needs: tuple[Extra, ...] = ()
    # What it uses too, where the source supplies it.
    wants: tuple[Extra, ...] = ()
    # Its candidates may lack a query until `arb reproduce` has run their tests.
    needs_proof: bool = False
    # False where the answer is only part of what differs between base and fix.
    spans_from_fix: bool = True


@cache
def miners() -> dict[str, Miner]:
    """Every miner, by the name of its task."""
    return {miner.task: miner for miner in discover("curation.mining.miners", "MINER")}


def miner_for(task: str) -> Miner:
    if task not in miners():
        raise UsageError(f"there is no miner for {task!r}", fix=f"Use one of {', '.join(miners())}.")
    return miners()[task]


def score_evidence(
    source: str, base: float, signals: Mapping[str, tuple[bool, float]], **details: object
) -> Evidence:
    """Evidence whose strength is `base` plus the weights of the signals that hold. `details` are recorded with it."""
    weights = {name: weight for name, (holds, weight) in signals.items() if holds}
    strength = round(base + sum(weights.values()), 2)
    evidence = Evidence(source=source, signals=sorted(weights), strength=strength)
    return cast(Evidence, {**evidence, **details})
