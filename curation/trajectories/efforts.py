"""What many agents' logs come to."""

from collections.abc import Iterable, Sequence
from statistics import median

from msgspec import Struct

from curation.trajectories.metrics import Effort


class EffortSummary(Struct, frozen=True, kw_only=True):
    logs: int
    # In how many the agent read any gold file, and in how many it read one that it then left as it was.
    read_gold: int
    read_gold_but_did_not_edit_it: int
    # Medians, over the logs in which it read one.
    turns_to_first_gold: float | None
    context_tokens_to_first_gold: float | None
    billed_tokens_to_first_gold: float | None
    commands: int
    commands_not_understood: int


def summarise_efforts(efforts: Sequence[Effort]) -> EffortSummary:
    return EffortSummary(
        logs=len(efforts),
        read_gold=sum(bool(effort.gold_read) for effort in efforts),
        read_gold_but_did_not_edit_it=sum(bool(effort.gold_read_but_not_edited) for effort in efforts),
        turns_to_first_gold=_median(effort.turns_to_first_gold for effort in efforts),
        context_tokens_to_first_gold=_median(effort.context_tokens_to_first_gold for effort in efforts),
        billed_tokens_to_first_gold=_median(effort.billed_tokens_to_first_gold for effort in efforts),
        commands=sum(effort.commands for effort in efforts),
        commands_not_understood=sum(effort.commands_not_understood for effort in efforts),
    )


def _median(values: Iterable[int | None]) -> float | None:
    known = [value for value in values if value is not None]
    return median(known) if known else None
