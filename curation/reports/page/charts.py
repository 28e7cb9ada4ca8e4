"""Where the marks of the page's pictures go. The template draws them as SVG."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from curation.reports import units
from curation.reports.leaderboard import Board, Standing
from curation.reports.page.entries import Entry
from curation.reports.page.labels import Box, Labels
from curation.reports.page.sections import hits
from curation.scoring.metrics import TOP_FILES
from curation.scoring.run import MISSING
from curation.scoring.selective.cases import cases_of
from curation.scoring.selective.sweep import sweep

# The plotting area within a picture of 400 by 280.
_LEFT = 40
_RIGHT = 390
_TOP = 12
_BOTTOM = 238
_MAX_LABEL_CHARS = 24


@dataclass(frozen=True)
class Tick:
    position: float
    text: str


@dataclass(frozen=True)
class Mark:
    """A system's dot with its interval, or a line across the picture for one whose cost is not known."""

    label: str
    x: float | None
    y: float
    y_low: float
    y_high: float
    text: str
    text_x: float
    text_y: float


@dataclass(frozen=True)
class CostChart:
    title: str
    x_label: str
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    marks: list[Mark]


@dataclass(frozen=True)
class LineChart:
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    # Each system's label, and its line as SVG points.
    lines: list[tuple[str, str]]


def cost_charts(board: Board) -> list[CostChart]:
    """One for each cost that was measured."""
    charts = [
        _cost_chart(
            board,
            lambda standing: standing.cost.get("latency_median_seconds"),
            units.seconds,
            title="Accuracy against speed",
            x_label="Time for one search (median)",
        ),
        _cost_chart(
            board,
            lambda standing: standing.cost.get("output_tokens_median"),
            units.count,
            title="Accuracy against tokens",
            x_label="Tokens that an agent must read (median)",
        ),
    ]
    return [chart for chart in charts if chart]


def recall_chart(board: Board) -> LineChart:
    def x_of(k: int) -> float:
        return _x_of((k - 1) / (TOP_FILES - 1))

    lines = []
    for standing in reversed(board.compared):
        points = [f"{x_of(k)},{_y_of(share)}" for k, share in enumerate(hits(standing), 1)]
        lines.append((standing.source, " ".join(points)))
    return LineChart([Tick(x_of(k), str(k)) for k in (1, 5, 10, 15, 20)], _ticks(_y_of), lines)


def risk_chart(entries: Sequence[Entry]) -> LineChart | None:
    """Risk against coverage. None unless some samples have no gold, and some system says how sure it is."""
    lines = []
    for entry in reversed(entries):
        cases = cases_of([row for row in entry.run.details if row.get("status") != MISSING])
        if cases and not all(case.has_gold for case in cases):
            tallies = [point.tally for point in sweep(cases) if point.tally.returned]
            points = [f"{_x_of(each.coverage)},{_y_of(each.risk)}" for each in tallies]
            lines.append((entry.label, " ".join(points)))
    return LineChart(_ticks(_x_of), _ticks(_y_of), lines) if lines else None


def _cost_chart(
    board: Board,
    cost_of: Callable[[Standing], float | None],
    written: Callable[[float], str],
    *,
    title: str,
    x_label: str,
) -> CostChart | None:
    compared = board.compared
    costs = {standing.source: math.log10(cost) for standing in compared if (cost := cost_of(standing))}
    if not costs:
        return None
    lowest = math.floor(min(costs.values()) - 0.05)
    highest = math.ceil(max(costs.values()) + 0.05)

    def x_of(power: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT - 20) * (power - lowest) / (highest - lowest), 1)

    measured = [(standing, x_of(costs[standing.source])) for standing in compared if standing.source in costs]
    dots = [(x, _y_of(standing.mrr.mean)) for standing, x in measured]
    labels = Labels(Box(left=_LEFT, right=_RIGHT, top=0, bottom=_BOTTOM), dots)
    marks = [_mark(standing, x, labels) for standing, x in measured]
    unmeasured = [standing for standing in compared if standing.source not in costs]
    for is_control in (False, True):
        of_kind = [standing for standing in unmeasured if standing.is_control == is_control]
        if of_kind:
            marks.append(_mark(max(of_kind, key=lambda standing: standing.mrr.mean), None, labels))
    x_ticks = [Tick(x_of(power), written(10.0**power)) for power in range(lowest, highest + 1)]
    return CostChart(title, x_label, x_ticks, _ticks(_y_of, ".2f"), marks)


def _mark(standing: Standing, x: float | None, labels: Labels) -> Mark:
    text = (standing.source + (" (control)" if standing.is_control else ""))[:_MAX_LABEL_CHARS]
    y = _y_of(standing.mrr.mean)
    label = labels.place_above_line(text, y) if x is None else labels.place_beside_dot(text, x, y)
    low, high = standing.mrr.interval or (standing.mrr.mean, standing.mrr.mean)
    return Mark(
        standing.source, x, y, _y_of(low), _y_of(high), text, round(label.left, 1), round(label.baseline, 1)
    )


def _ticks(position_of: Callable[[float], float], form: str = ".0%") -> list[Tick]:
    return [Tick(position_of(level / 4), format(level / 4, form)) for level in range(5)]


def _x_of(share: float) -> float:
    return round(_LEFT + (_RIGHT - _LEFT) * share, 1)


def _y_of(share: float) -> float:
    return round(_BOTTOM - (_BOTTOM - _TOP) * share, 1)
