"""How the systems stand on each set of samples: all, each task, and the hard ones."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass

from curation.reports.leaderboard import extra_columns
from curation.reports.page.entries import Entry
from curation.samples.sample import Sample, tasks_of
from curation.scoring.costs import summarise_costs
from curation.scoring.metrics import TOP_FILES
from curation.scoring.panel import Estimate, Panel
from curation.scoring.records import CostSummary, Means, SampleResult
from curation.scoring.run import FAILED, means

_BREAKDOWNS: dict[str, Callable[[Sample], str]] = {
    "task": lambda sample: sample.task.name,
    "repository": lambda sample: sample.repo,
    "language": lambda sample: sample.language,
}


@dataclass(frozen=True)
class Standing:
    """One system on one set of samples."""

    entry: Entry
    mrr: Estimate
    # From 1. None where it lacks some of the samples, and so is compared with nobody.
    group: int | None
    samples: int
    failed: int
    # For k from 1 on: the share of samples with a needed file among the first k.
    hits: list[float]
    means: Means
    cost: CostSummary


@dataclass(frozen=True)
class Board:
    # Names it in links.
    key: str
    title: str
    # What its samples ask, or how they were chosen.
    description: str
    samples: int
    pull_requests: int
    # By group, then by MRR.
    standings: list[Standing]
    # The metric that each further column shows, by its header.
    columns: dict[str, str]
    # The labels of the best outside tool and of those that cannot be told from it.
    leading_tools: list[str]


@dataclass(frozen=True)
class BreakdownRow:
    value: str
    samples: int
    # One for each system. None where it has no result on some of these samples.
    cells: list[Estimate | None]

    @property
    def best(self) -> float:
        return max((cell.mean for cell in self.cells if cell), default=0)


@dataclass(frozen=True)
class Breakdown:
    """MRR by task, by repository or by language."""

    by: str
    entries: list[Entry]
    rows: list[BreakdownRow]


def boards_of(entries: Sequence[Entry], samples: Sequence[Sample], hard: Set[str]) -> list[Board]:
    """Scores on different corpus profiles never share a board."""
    boards = []
    for number, on_profile in enumerate(_by_profile(entries)):
        answerable = _scored(samples, on_profile)
        note = f" ({on_profile[0].run.profile} corpus)" if number else ""
        suffix = f"-{number}" if number else ""
        for key, title, description, chosen in _scopes(answerable, hard):
            boards.append(_board(key + suffix, title + note, description, on_profile, chosen))
    return boards


def breakdowns_of(entries: Sequence[Entry], samples: Sequence[Sample]) -> list[Breakdown]:
    breakdowns = []
    for on_profile in _by_profile(entries):
        for name, value_of in _BREAKDOWNS.items():
            groups = defaultdict(list)
            for sample in _scored(samples, on_profile):
                groups[value_of(sample)].append(sample)
            rows = [_breakdown_row(value, group, on_profile) for value, group in sorted(groups.items())]
            if rows:
                breakdowns.append(Breakdown(name, on_profile, rows))
    return breakdowns


def _by_profile(entries: Sequence[Entry]) -> list[list[Entry]]:
    """The profile with the most systems first."""
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.run.profile].append(entry)
    return sorted(groups.values(), key=lambda group: -len(group))


def _scored(samples: Sequence[Sample], entries: Sequence[Entry]) -> list[Sample]:
    """Those that have gold, and were not skipped."""
    return [
        sample
        for sample in samples
        if sample.gold_files and any(sample.id in entry.rows for entry in entries)
    ]


def _scopes(samples: Sequence[Sample], hard: Set[str]) -> Iterator[tuple[str, str, str, Sequence[Sample]]]:
    tasks = tasks_of(samples)
    if len(tasks) > 1:
        yield "all", "All tasks", "Every sample, whatever its task.", samples
    for task in tasks:
        yield task.name, task.name, task.question, [sample for sample in samples if sample.task is task]
    hard_samples = [sample for sample in samples if sample.id in hard]
    if 0 < len(hard_samples) < len(samples):
        description = (
            "Samples whose files are not among the biggest or most changed, and that no name points to."
        )
        yield "hard", "Hard samples", description, hard_samples


def _rows_on(entry: Entry, samples: Sequence[Sample]) -> list[SampleResult]:
    return [entry.rows[sample.id] for sample in samples if sample.id in entry.rows]


def _complete(entries: Sequence[Entry], samples: Sequence[Sample]) -> dict[str, list[SampleResult]]:
    """The rows of each system that has a result on all the samples."""
    rows = {entry.label: _rows_on(entry, samples) for entry in entries}
    return {label: own for label, own in rows.items() if len(own) == len(samples)}


def _board(
    key: str, title: str, description: str, entries: Sequence[Entry], samples: Sequence[Sample]
) -> Board:
    complete = _complete(entries, samples)
    estimates = {}
    group_of = {}
    tool_groups = []
    if complete:
        panel = Panel(complete)
        estimates = panel.estimates()
        group_of = {label: number for number, group in enumerate(panel.groups(), 1) for label in group}
        tool_groups = panel.groups(among={entry.label for entry in entries if entry.is_outside})
    standings = []
    for entry in entries:
        rows = _rows_on(entry, samples)
        if rows:
            standing = Standing(
                entry=entry,
                mrr=estimates.get(entry.label) or Panel({entry.label: rows}).estimates()[entry.label],
                group=group_of.get(entry.label),
                samples=len(rows),
                failed=sum(row.get("status") == FAILED for row in rows),
                hits=_hits(rows),
                means=means(rows),
                cost=summarise_costs(rows),
            )
            standings.append(standing)
    standings.sort(key=lambda standing: (standing.group or len(entries) + 1, -standing.mrr.mean))
    pull_requests = len({sample.change for sample in samples})
    columns = extra_columns([standing.means for standing in standings])
    leading_tools = tool_groups[0] if tool_groups else []
    return Board(key, title, description, len(samples), pull_requests, standings, columns, leading_tools)


def _hits(rows: Sequence[SampleResult]) -> list[float]:
    ranks = [first_gold_rank(row) for row in rows]
    return [sum(0 < rank <= k for rank in ranks) / len(rows) for k in range(1, TOP_FILES + 1)]


def first_gold_rank(row: SampleResult) -> int:
    """0 where no gold file was ranked."""
    return min(filter(None, row.get("gold_ranks", {}).values()), default=0)


def _breakdown_row(value: str, samples: Sequence[Sample], entries: Sequence[Entry]) -> BreakdownRow:
    complete = _complete(entries, samples)
    estimates = Panel(complete).estimates() if complete else {}
    return BreakdownRow(value, len(samples), [estimates.get(entry.label) for entry in entries])
