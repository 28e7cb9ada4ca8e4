"""What a board comes to, in words: the best system, whether its lead is real, and what it costs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from curation.reports import units
from curation.reports.page.boards import Board, Standing

# With fewer pull requests, only a system that wins nearly every one can be told from a dozen others.
ENOUGH_PULL_REQUESTS = 20
_NAMED = 4
# Timings vary from run to run, so a smaller difference is no reason to give up any accuracy.
_MUCH_FASTER = 2


class Certainty(StrEnum):
    """Its value is what the page says."""

    CLEAR = "clear lead"
    TIED = "no clear lead"
    TOO_FEW = "too few samples to tell"
    CONTROL_WINS = "a control beats every system"


@dataclass(frozen=True)
class Conclusion:
    best: Standing
    certainty: Certainty
    sentences: list[str]
    # Where someone has added tools: the one to pick among those, and why.
    pick: Standing | None = None
    pick_reason: str = ""


def answer_of(board: Board) -> Conclusion | None:
    """None where no system has a result on all the samples."""
    compared = [standing for standing in board.standings if standing.group]
    compared.sort(key=lambda standing: -standing.mrr.mean)
    systems = [standing for standing in compared if not standing.entry.is_control]
    if not systems:
        return None
    best = systems[0]
    certainty, judgement = _certainty(board, best, compared)
    sentences = [_accuracy(best), judgement, _cost(best)]
    tools = [standing for standing in systems if standing.entry.is_outside]
    if not tools or (tools[0] is best and certainty is Certainty.CLEAR):
        return Conclusion(best, certainty, sentences)
    pick, reason = _pick(board, tools, compared)
    return Conclusion(best, certainty, sentences, pick, reason)


def _accuracy(standing: Standing) -> str:
    first, *_, fifth = standing.hits[:5]
    return (
        f"It puts a needed file first in {first:.0%} of the samples, and among the first five in {fifth:.0%}."
    )


def _cost(standing: Standing) -> str:
    unmeasured = (
        "Its cost was not measured."
        if standing.entry.is_outside
        else "It is one of arb's own searches, which are not timed."
    )
    return units.cost_sentence(standing.cost) or unmeasured


def _certainty(board: Board, best: Standing, compared: Sequence[Standing]) -> tuple[Certainty, str]:
    leader = compared[0]
    if leader.entry.is_control and leader.mrr.mean > best.mrr.mean:
        doubt = (
            " There are also too few samples to be sure."
            if board.pull_requests < ENOUGH_PULL_REQUESTS
            else ""
        )
        return Certainty.CONTROL_WINS, (
            f"But the control {leader.entry.label}, which only lists {leader.entry.meaning}, does better. "
            f"Either these samples are too easy to guess, or the systems are weak.{doubt}"
        )
    rivals = [standing for standing in compared if standing is not best and standing.group == best.group]
    level = [rival for rival in rivals if rival.mrr.mean == best.mrr.mean]
    behind = [rival for rival in rivals if rival.mrr.mean != best.mrr.mean]
    sentences = [f"It has just the same score as {_names(level)}."] if level else []
    if board.pull_requests < ENOUGH_PULL_REQUESTS and (rivals or len(compared) == 1):
        sentences.append(
            f"The samples come from only {board.pull_requests} changes, which is too few to tell whether it is "
            f"really ahead; it takes {ENOUGH_PULL_REQUESTS} or more."
        )
        return Certainty.TOO_FEW, " ".join(sentences)
    if behind:
        sentences.append(f"Its lead over {_names(behind)} could be chance.")
    if rivals:
        return Certainty.TIED, " ".join(sentences)
    return Certainty.CLEAR, "Its lead over every other system is too large to be chance."


def _pick(board: Board, tools: Sequence[Standing], compared: Sequence[Standing]) -> tuple[Standing, str]:
    """The most accurate, unless others are as good as far as the samples show: then a much faster one."""
    most_accurate = tools[0]
    equals = [tool for tool in tools if tool.entry.label in board.leading_tools]
    least_seconds = min(map(_seconds, equals))
    pick = next(tool for tool in equals if _seconds(tool) <= _MUCH_FASTER * least_seconds)
    others = [tool for tool in equals if tool is not pick]
    if len(tools) == 1:
        reason = "It is the only one."
    elif not others:
        reason = "It is clearly the most accurate of them."
    elif "latency_median_seconds" not in pick.cost:
        reason = f"It scores highest, but cannot be told from {_names(others)}, and no costs were measured."
    elif pick is most_accurate:
        reason = (
            f"It scores highest of them. Its lead over {_names(others)} could be chance, "
            "but none of those is much faster."
        )
    else:
        reason = (
            f"{most_accurate.entry.label} scores higher ({most_accurate.mrr.mean:.2f} against {pick.mrr.mean:.2f}), "
            f"but that could be chance, and it takes {_latency(most_accurate)} a search against {_latency(pick)}."
        )
    if pick is not compared[0]:
        reason += f" {_accuracy(pick)} {_cost(pick)}"
    controls = [each for each in compared if each.entry.is_control and each.mrr.mean > pick.mrr.mean]
    if controls:
        reason += f" Mind that it scores below {_names(controls)}."
    elif level := [each for each in compared if each.entry.is_control and each.group == pick.group]:
        reason += f" Mind that its lead over mere guessing, as by {_names(level[:1])}, could be chance."
    return pick, reason


def _seconds(standing: Standing) -> float:
    return standing.cost.get("latency_median_seconds", math.inf)


def _latency(standing: Standing) -> str:
    measured = standing.cost.get("latency_median_seconds")
    return "an unknown time" if measured is None else units.seconds(measured)


def _names(standings: Sequence[Standing]) -> str:
    names = [standing.entry.name for standing in standings]
    if len(names) > _NAMED:
        names[_NAMED - 1 :] = [f"{len(names) - _NAMED + 1} others"]
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last
