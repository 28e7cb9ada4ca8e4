"""A leaderboard as plain tables, for the terminal and for Markdown."""

from collections.abc import Iterator

from curation.core.table import Table
from curation.corpus.manifest import PUBLISHED_PROFILE
from curation.reports import markdown
from curation.reports.leaderboard import Leaderboard, Standing
from curation.reports.units import COST_HEADERS, COST_LEGEND, cost_cells
from curation.scoring.rules import PUBLISHED
from curation.scoring.run import OVERALL
from curation.scoring.slices import PROVEN
from curation.scoring.tagging import HARD


def tables(
    leaderboard: Leaderboard, *, without_repeats: bool = False, with_intervals: bool = False
) -> Iterator[Table]:
    """Yields a table for each board. `without_repeats` leaves out `overall` where there is only one task."""
    conditions = [board.conditions for board in leaderboard.boards]
    has_one_task = len({each.task for each in conditions} - {OVERALL}) == 1
    for board in leaderboard.boards:
        protocol, profile, slice_name, task = board.conditions
        if without_repeats and has_one_task and task == OVERALL:
            continue
        notes = [f"protocol {protocol}"] if any(each.protocol != PUBLISHED for each in conditions) else []
        if any(each.profile != PUBLISHED_PROFILE for each in conditions):
            notes.append(f"profile {profile}")
        if slice_name:
            notes.append(f"{slice_name} samples")
        has_costs = any(standing.cost for standing in board.standings)
        rows = [
            [
                _name(standing),
                standing.row["candidate_filter"],
                coverage(standing),
                *(metric_cell(standing, key) for key in board.columns.values()),
                *([_interval(standing)] if with_intervals else ()),
                *(cost_cells(standing.cost) if has_costs else ()),
            ]
            for standing in board.standings
        ]
        headers = [
            "Model",
            "Candidate",
            "Samples",
            *board.columns,
            *(["95% interval of MRR"] if with_intervals else ()),
        ]
        headers += COST_HEADERS if has_costs else ()
        yield Table(f"{task} ({', '.join(notes)})" if notes else task, headers, rows)


def overview(leaderboard: Leaderboard) -> Table:
    """Returns one table of each system's MRR on each task, under the conditions of the first board."""
    first = leaderboard.boards[0]
    boards = {board.conditions: board for board in leaderboard.boards}
    shown = {
        each.task: board for each, board in boards.items() if each._replace(task=OVERALL) == first.conditions
    }
    if hard := boards.get(first.conditions._replace(slice=HARD)):
        shown[HARD] = hard
    if proven := boards.get(first.conditions._replace(slice=PROVEN)):
        shown[PROVEN] = proven
    mrrs = {
        (header, each.source): each.metric("MRR")
        for header, board in shown.items()
        for each in board.standings
    }
    has_costs = any(standing.cost for standing in first.standings)
    rows = [
        [
            _name(standing),
            coverage(standing),
            *(mrrs.get((header, standing.source)) for header in shown),
            *(cost_cells(standing.cost) if has_costs else ()),
        ]
        for standing in first.standings
    ]
    notes = ["MRR is 1 where a needed file always comes first, and 0.5 where it comes second."]
    if any(standing.is_control for standing in first.standings):
        notes.append("A control only guesses, by file names, sizes or history.")
    if hard:
        hard_count = max(standing.row["samples"] for standing in hard.standings)
        notes.append(f"`hard` is the MRR on the samples that no such guess answers: {hard_count} of them.")
    if proven:
        proven_count = max(standing.row["samples"] for standing in proven.standings)
        notes.append(
            f"`proven` is the MRR on the samples whose gold running code has shown: {proven_count} of them."
        )
    if has_costs:
        notes.append(COST_LEGEND)
    notes.append("The report says which differences could be chance, and which tool to pick.")
    headers = ["System", "Samples", *shown, *(COST_HEADERS if has_costs else ())]
    return Table(f"MRR (protocol {first.conditions.protocol})", headers, rows, "\n".join(notes))


def as_markdown(leaderboard: Leaderboard) -> str:
    cautions = [f"> {markdown.prose(caution)}\n" for caution in leaderboard.cautions]
    return "\n".join(["# Model Leaderboard\n", *cautions, *map(markdown.section, tables(leaderboard))])


def coverage(standing: Standing) -> int | str | None:
    """Says how many samples a run has, as in `60 of 180` where it lacks some."""
    row = standing.row
    return (
        f"{row['samples'] - row['missing']} of {row['samples']}" if "missing" in row else row.get("samples")
    )


def metric_cell(standing: Standing, metric: str) -> float | str | None:
    """Returns a metric's mean, with the number of its samples where only some have it."""
    count = standing.row.get("samples_with", {}).get(metric)
    return f"{standing.metric(metric):.3f} (n={count})" if count else standing.metric(metric)


def _interval(standing: Standing) -> str | None:
    interval = standing.mrr.interval
    return f"{interval[0]:.3f} to {interval[1]:.3f}" if interval else None


def _name(standing: Standing) -> str:
    mark = "control" if standing.is_control else standing.advantages and f"set apart: {standing.advantages}"
    return standing.row["model_label"] + (f" ({mark})" if mark else "")
