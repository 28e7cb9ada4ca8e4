"""The sets of samples on which the page compares the systems: all, each task, each slice, and each group."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from curation.reports.leaderboard import Board, Leaderboard, Standing
from curation.reports.page.entries import Entry
from curation.samples.sample import Sample
from curation.samples.task import tasks
from curation.scoring.metrics import TOP_FILES
from curation.scoring.records import SampleResult
from curation.scoring.run import OVERALL, Run
from curation.scoring.slices import PROVEN
from curation.scoring.tagging import HARD

_ABOUT_SLICE = {
    HARD: "Samples whose files are not among the biggest or most changed, and that no name points to.",
    PROVEN: "Samples whose files were shown to be needed by running tests, a build or a type check.",
}
_BREAKDOWNS: dict[str, Callable[[Sample], str]] = {
    "repository": lambda sample: sample.repo,
    "language": lambda sample: sample.language,
}


@dataclass(frozen=True)
class Section:
    # Names it in links.
    key: str
    title: str
    # What its samples ask, or how they were chosen.
    description: str
    board: Board


def sections_of(
    entries: Sequence[Entry], fair_runs: Mapping[str, Run], hard: set[str], proven: set[str]
) -> list[Section]:
    """Returns those under the conditions of most systems first. On the page, a system's source is its label."""
    runs = {entry.label: entry.run for entry in entries}
    whole = Leaderboard.of(runs).beside(fair_runs)
    sliced = whole.with_slice(runs, HARD, hard).with_slice(runs, PROVEN, proven)
    boards = [board for board in sliced.boards if board.compared]
    families = defaultdict(list)
    for board in boards:
        families[board.conditions.protocol, board.conditions.profile].append(board)
    sections: list[Section] = []
    for number, family in enumerate(sorted(families.values(), key=lambda family: -len(family[0].standings))):
        suffix = f"-{number}" if number else ""
        protocol, profile, _, _ = family[0].conditions
        is_beside = sections and protocol != sections[0].board.conditions.protocol
        note = f" (protocol {protocol})" if is_beside else f" ({profile} corpus)" if number else ""
        sections += [
            Section(key + suffix, title + note, about, board) for key, title, about, board in _titled(family)
        ]
    return sections


def breakdowns_of(
    entries: Sequence[Entry], samples: Sequence[Sample], profile: str
) -> dict[str, list[Section]]:
    """Returns a section for each repository and for each language, where there are several."""
    runs = {entry.label: entry.run for entry in entries if entry.run.profile == profile}
    breakdowns = {}
    for name, value_of in _BREAKDOWNS.items():
        groups = defaultdict(set)
        for sample in filter(lambda sample: sample.gold_files, samples):
            groups[value_of(sample)].add(sample.id)
        if len(groups) > 1:
            breakdowns[name] = [
                Section(value, value, "", board)
                for value, ids in sorted(groups.items())
                for board in Leaderboard([]).with_slice(runs, name, ids).boards[:1]
            ]
    return breakdowns


def _titled(boards: Sequence[Board]) -> Iterator[tuple[str, str, str, Board]]:
    overall, *others = boards
    of_tasks = [board for board in others if not board.conditions.slice]
    if len(of_tasks) > 1:
        yield "all", "All tasks", "Every sample, whatever its task.", overall
    for board in of_tasks:
        task = board.conditions.task
        yield task, task, tasks()[task].question, board
    for board in others:
        if board.conditions.task == OVERALL and board.scores.samples < overall.scores.samples:
            name = board.conditions.slice
            yield name, f"{name.title()} samples", _ABOUT_SLICE[name], board


def first_gold_rank(row: SampleResult) -> int:
    """Returns 0 where no gold file was ranked."""
    return min(filter(None, row.get("gold_ranks", {}).values()), default=0)


def hits(standing: Standing) -> list[float]:
    """Returns, for k from 1 on, the share of samples with a needed file among the first k."""
    ranks = [first_gold_rank(row) for row in standing.details if "MRR" in row["metrics"]]
    return [fmean(0 < rank <= k for rank in ranks) for k in range(1, TOP_FILES + 1)]


def unfiltered_mrr(standing: Standing) -> float | None:
    """Returns what an outside system's answers score as it gave them, where the protocol took files out."""
    rows = [row for row in standing.details if "MRR" in row["metrics"]]
    if "protocol" not in standing.row or not any("ranked_files" in row for row in rows):
        return None
    scores = []
    for row in rows:
        paths = dict.fromkeys(
            hit if isinstance(hit, str) else hit["path"] for hit in row.get("ranked_files", ())
        )
        scores.append(next((1 / rank for rank, path in enumerate(paths, 1) if path in row["gold_files"]), 0))
    return fmean(scores)
