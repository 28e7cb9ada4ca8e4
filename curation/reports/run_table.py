"""One run as a terminal shows it: its means, and then its cost, its failures, and the paths that it got wrong."""

from collections import Counter
from collections.abc import Iterator

from curation.core.errors import some
from curation.core.table import Table
from curation.reports.leaderboard import coverage, extra_columns, ineligible_gold_caution
from curation.reports.units import cost_sentence
from curation.scoring.run import FAILED, Run, by_task

_PATHS_SHOWN = 8
# The metric that each column shows.
_HEADLINE = {
    "R@5": "Recall@5",
    "R@10": "Recall@10",
    "R@20": "Recall@20",
    "MRR": "MRR",
    "Gold@8k": "gold_coverage@8k",
}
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
    columns = _HEADLINE | extra_columns(list(run.metrics.values()))
    details = by_task(run.details)
    rows = [
        (task, coverage(details[task]), *map(means.get, columns.values()))
        for task, means in run.metrics.items()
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


def run_notes(run: Run) -> Iterator[str]:
    if run.gold_ineligible:
        yield ineligible_gold_caution(len(run.gold_ineligible))
    if sentence := cost_sentence(run.cost):
        yield sentence
    causes = Counter(row["failure"] for row in run.with_status(FAILED) if "failure" in row)
    if causes:
        counted = [f"{cause} ({count})" for cause, count in causes.most_common()]
        yield f"Failed on {causes.total()} of {len(run.details)} samples, which score zero: {some(counted)}"
    yield from _wrong_paths(run)
    for reason, count in run.skipped.items():
        yield f"Skipped {count}: {reason}"
    if "no_gold" in run.skipped:
        yield "`arb eval-selective` scores samples that have no gold."
    for problem, ids in run.about.get("problems", {}).items():
        # The wrong paths themselves have been listed.
        if ids and problem != "paths_not_in_snapshot":
            yield f"{problem.replace('_', ' ')}: {len(ids)} ({some(ids)})"
    if cutoff := run.about.get("mrr_cutoff"):
        yield f"The run stops at {cutoff} files, so its MRR is MRR@{cutoff}: a lower bound."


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
        "Paths not in the corpus (with the repository at hand, arb could tell whether they exist)": unknown,
    }
    for kind, paths in kinds.items():
        if paths:
            yield f"{kind}: {some((path for path, _ in paths.most_common()), _PATHS_SHOWN)}"
