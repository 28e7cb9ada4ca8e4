"""Runs as a terminal shows them: one with its means, costs and failures, or several compared."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from curation.core.errors import some
from curation.core.table import Table
from curation.reports.leaderboard import Leaderboard
from curation.reports.leaderboard_tables import coverage, metric_cell
from curation.reports.units import cost_sentence
from curation.scoring.run import ENOUGH_PULL_REQUESTS, FAILED, Run, too_few_to_tell
from curation.scoring.statistics import SIGNIFICANCE_LEVEL, Comparison

_PATHS_SHOWN = 8
_LEGEND = (
    "MRR is 1 where a gold file always comes first, and 0.5 where it comes second.\n"
    "R@5 is the share of gold files in the top 5, and Gold@8k the share in the first 8,000 characters."
)
# For the columns that only some runs have.
_EXTRA_LEGEND = {
    "Acc@5": "Acc@5 is the share of samples with all their gold in the top 5.",
    "Lines@8k": "Lines@8k is the share of gold lines in the first 8,000 tokens.",
}


def run_table(run: Run) -> Table:
    boards = Leaderboard.of({run.label: run}).boards
    columns = boards[0].columns
    rows = [
        (board.conditions.task, coverage(standing), *(metric_cell(standing, key) for key in columns.values()))
        for board in boards
        for standing in board.standings
    ]
    conditions = [run.about["candidate_filter"]]
    if "protocol" in run.about:
        conditions.append(f"protocol {run.protocol}")
    if run.about.get("slice"):
        conditions.append(f"{run.about['slice']} samples")
    legend = [_LEGEND, *(meaning for header, meaning in _EXTRA_LEGEND.items() if header in columns)]
    return Table(
        f"{run.label} ({', '.join(conditions)})", ("Task", "Samples", *columns), rows, "\n".join(legend)
    )


def comparison_table(rows: Sequence[Comparison], runs: Mapping[str, Run]) -> Table:
    cells = [
        [
            row["a"],
            row["b"],
            row["metric"],
            row["difference"],
            row["interval"],
            row["p_holm"],
            "too few to tell" if row["too_few"] else row["significant"],
        ]
        for row in rows
    ]
    notes = [
        f"{rows[0]['samples']} samples from {rows[0]['pull_requests']} pull requests.",
        "p is how often chance alone gives such a gap, corrected for the number of rows.",
        f"Real means that p is under {SIGNIFICANCE_LEVEL}, over {ENOUGH_PULL_REQUESTS} pull requests or more.",
        *Leaderboard.of({name: run.summary() for name, run in runs.items()}).cautions,
    ]
    return Table(
        "", ("A", "B", "Metric", "A - B", "95% interval", "p (Holm)", "Real"), cells, "\n".join(notes)
    )


def run_notes(run: Run) -> Iterator[str]:
    yield from Leaderboard.of({run.label: run.summary()}).cautions
    if too_few_to_tell(run.details):
        yield f"These samples are too few to tell systems apart: that takes {ENOUGH_PULL_REQUESTS} pull requests or more."
    if sentence := cost_sentence(run.cost):
        yield sentence
    causes = Counter(row["failure"] for row in run.with_status(FAILED) if "failure" in row)
    if causes:
        counted = [f"{cause} ({count})" for cause, count in causes.most_common()]
        yield f"The causes of the failures: {some(counted)}"
    yield from _wrong_paths(run)
    if "no_gold" in run.skipped:
        yield "`arb eval-selective` scores samples that have no gold."
    for problem, ids in run.about.get("problems", {}).items():
        # The wrong paths themselves have been listed.
        if ids and problem != "paths_not_in_snapshot":
            yield f"{problem.replace('_', ' ')}: {len(ids)} ({some(ids)})"


def _wrong_paths(run: Run) -> Iterator[str]:
    absent: Counter[str] = Counter()
    left_out: Counter[str] = Counter()
    unknown: Counter[str] = Counter()
    for row in run.details:
        for path in row.get("paths_not_in_snapshot", ()):
            if "paths_left_out" not in row:
                unknown[path] += 1
            elif path in row["paths_left_out"]:
                left_out[path] += 1
            else:
                absent[path] += 1
    kinds = {
        "Paths that do not exist at the base commit": absent,
        "Paths that exist, but that the corpus leaves out": left_out,
        "Paths not in the corpus (with a clone of the repository, arb could tell whether they exist)": unknown,
    }
    for kind, paths in kinds.items():
        if paths:
            yield f"{kind}: {some((path for path, _ in paths.most_common()), _PATHS_SHOWN)}"
