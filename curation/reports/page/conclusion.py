"""What a board comes to, in words: the best system, how far it leads, and which one to pick."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from curation.reports import units
from curation.reports.leaderboard import Board, Standing
from curation.scoring.run import ENOUGH_PULL_REQUESTS

# Timings vary from run to run, so a smaller difference is no reason to give up any accuracy.
_MUCH_FASTER = 2
# A faster system is as good as the best only where the samples rule out that it is further behind than this.
_NEGLIGIBLE_GAP = 0.05


@dataclass(frozen=True)
class Pick:
    # None where no system can be recommended.
    standing: Standing | None
    reason: str


def systems_of(board: Board) -> list[Standing]:
    """Returns the compared systems without the controls, best first."""
    return [standing for standing in board.compared if not standing.is_control]


def headline(board: Board) -> str:
    """Says in one sentence which system scores highest, by how much, and whether that could be chance."""
    if not (systems := systems_of(board)):
        return "Only controls were scored."
    best, *others = systems
    start = f"{best.source} scores highest, at {best.mrr.mean:.2f}"
    if control := _control_beating(board, best):
        return (
            f"{start}, but the control {control.source}, which only guesses, reaches {control.mrr.mean:.2f}."
        )
    if not others:
        return f"{best.source} is the only system, and scores {best.mrr.mean:.2f}."
    second = others[0]
    if second.mrr.mean == best.mrr.mean:
        return f"{best.source} and {second.source} share the highest score, {best.mrr.mean:.2f}."
    lead = (
        f"its lead of {best.mrr.mean - second.mrr.mean:.2f} over {second.source}, at {second.mrr.mean:.2f},"
    )
    level = [other for other in others if board.groups[other.source] == board.groups[best.source]]
    if board.scores.is_too_few:
        return f"{start}; {lead} rests on too few samples to tell."
    if second in level:
        return f"{start}; {lead} could be chance."
    doubt = f", though that over {_names(level)} could be" if level else ""
    return f"{start}; {lead} is too large to be chance{doubt}."


def pick(board: Board) -> Pick:
    """Picks the most accurate system, or a much faster one that the samples show to be as accurate."""
    if board.scores.is_too_few:
        count = board.scores.pull_requests
        return Pick(
            None,
            f"These are too few samples to tell: they come from {count} changes, and it takes {ENOUGH_PULL_REQUESTS}.",
        )
    systems = systems_of(board)
    best = systems[0]
    if _mostly_fails(best):
        return Pick(
            None, f"Even {best.source}, which scores highest, gave no answer on half of the samples or more."
        )
    if control := _control_beating(board, best):
        return Pick(None, f"No system beats the control {control.source}, which only guesses.")
    if faster := [each for each in systems if _is_as_good_and_faster(board, each, best)]:
        chosen = min(faster, key=_seconds)
        return Pick(
            chosen,
            f"It is within {_NEGLIGIBLE_GAP} of the best score ({chosen.mrr.mean:.2f} against {best.source}'s "
            f"{best.mrr.mean:.2f}), and takes {units.seconds(_seconds(chosen))} a search "
            f"against {units.seconds(_seconds(best))}.",
        )
    level = [
        each
        for each in board.compared
        if each is not best and board.groups[each.source] <= board.groups[best.source]
    ]
    if level:
        return Pick(best, f"It scores highest, though its lead over {_names(level)} could be chance.")
    return Pick(best, "It is clearly the most accurate.")


def _is_as_good_and_faster(board: Board, system: Standing, best: Standing) -> bool:
    is_faster = _MUCH_FASTER * _seconds(system) < _seconds(best) < math.inf
    if not is_faster or system.unanswered > best.unanswered or _control_beating(board, system):
        return False
    _, largest_gap = board.scores.estimate(best.source, minus=system.source).interval or (0, math.inf)
    ahead = [other for other in board.compared if other.mrr.mean > system.mrr.mean]
    # Uncorrected, since here a false finding costs less than a missed one.
    is_beaten = any(
        board.scores.is_significant(board.scores.p_value(other.source, system.source)) for other in ahead
    )
    return largest_gap <= _NEGLIGIBLE_GAP and not is_beaten


def _control_beating(board: Board, system: Standing) -> Standing | None:
    return next(
        (each for each in board.compared if each.is_control and each.mrr.mean >= system.mrr.mean), None
    )


def _mostly_fails(system: Standing) -> bool:
    return 2 * system.unanswered >= len(system.details)


def _seconds(standing: Standing) -> float:
    return standing.cost.get("latency_median_seconds", math.inf)


def _names(standings: Sequence[Standing]) -> str:
    *first, last = [f"{each.source} (control)" if each.is_control else each.source for each in standings]
    return f"{', '.join(first)} and {last}" if first else last
