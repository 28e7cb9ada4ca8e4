"""The leaderboard: a table per task, overall first, by MRR."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Literal, NamedTuple, NotRequired, TypedDict, cast

from curation.core.errors import DataError
from curation.core.files import read_text
from curation.core.jsonl import read_json
from curation.core.records import stored_format
from curation.core.table import Table
from curation.corpus.manifest import DEFAULT_PROFILE
from curation.reports import markdown
from curation.reports.units import COST_HEADERS, COST_LEGEND, cost_cells
from curation.scoring.costs import summarise_costs
from curation.scoring.metrics import LINE_RECALL
from curation.scoring.records import CostSummary, SampleResult, Summary, label_of, profile_of, protocol_of
from curation.scoring.rules import PUBLISHED
from curation.scoring.run import (
    MISSING,
    OVERALL,
    SUMMARY_SUFFIX,
    Run,
    by_task,
    details_path,
    read_run,
    read_summary,
)
from curation.scoring.statistics import MrrSpread, mrr_spread
from curation.workspace.fields import Count

_OTHER_MODE = re.compile(r'"mode"\s*:\s*"(?:selective_|trajectory"|ranked_context)')
LEADERBOARD_MARKDOWN = "model_leaderboard.md"
LEADERBOARD_JSON = "model_leaderboard.json"
# The key of a row that each column shows.
_COLUMNS = {
    "Model": "model_label",
    "Candidate": "candidate_filter",
    "Samples": "samples",
    "R@5": "Recall@5",
    "R@10": "Recall@10",
    "R@20": "Recall@20",
    "MRR": "MRR",
    "Gold@8k": "gold_coverage@8k",
}
# These follow where a table's rows have them.
EXTRA_COLUMNS = {"Acc@5": "Acc@5", "Lines@8k": LINE_RECALL}

_ShownMeans = TypedDict(
    "_ShownMeans",
    {
        "samples": Count,
        "MRR": float | None,
        "Recall@5": float | None,
        "Recall@10": float | None,
        "Recall@20": float | None,
        "gold_coverage@8k": float | None,
    },
    total=False,
)


class LeaderboardRow(_ShownMeans, MrrSpread):
    """One system on one task. It also has every other mean of the system's summary."""

    model: str
    model_label: str
    # A task, or `overall`.
    task: str
    candidate_filter: str
    profile: str
    # Absent for the published protocol, and for all samples.
    protocol: NotRequired[str]
    slice: NotRequired[str]
    # These repeat the summary.
    mode: NotRequired[str | None]
    evaluated: NotRequired[int | None]
    skipped: NotRequired[dict[str, int]]
    mrr_cutoff: NotRequired[int | None]
    # How many of the task's samples the run lacks, if any. They count as zeros.
    missing: NotRequired[Count]
    cost: NotRequired[CostSummary]
    # The summary's file name.
    source: NotRequired[str]


@stored_format("leaderboard")
class LeaderboardFile(TypedDict):
    """model_leaderboard.json"""

    schema_version: Literal[1]
    rows: list[LeaderboardRow]
    # Kept apart, so that a reader who knows no slices does not take them for results on all samples.
    slice_rows: NotRequired[list[LeaderboardRow]]
    cautions: NotRequired[list[str]]
    row_count: NotRequired[Count]
    summary_count: NotRequired[Count]
    # `arb report-models` adds these two.
    contains_required_baselines: NotRequired[bool]
    missing_required_baselines: NotRequired[list[str]]


class _Conditions(NamedTuple):
    """What two scores must share to stand in one table."""

    protocol: str
    profile: str
    # Empty for all samples.
    slice: str

    @classmethod
    def of(cls, row: LeaderboardRow) -> "_Conditions":
        return cls(row.get("protocol", PUBLISHED), row["profile"], row.get("slice", ""))


@dataclass(frozen=True)
class Leaderboard:
    """Rows in the order in which they are shown."""

    rows: Sequence[LeaderboardRow]
    # What a reader must know before trusting the figures.
    cautions: Sequence[str] = ()

    @classmethod
    def of(
        cls, summaries: Mapping[str, Summary], runs: Mapping[str, Run], cautions: Sequence[str] = ()
    ) -> "Leaderboard":
        """Both by the summary's file name. Intervals need a run's details; a summary alone has none."""
        rows = []
        for source, summary in summaries.items():
            details = by_task(runs[source].details) if source in runs else {}
            for task in summary["metrics"]:
                rows.append(_row(source, summary, task, details.get(task, [])))
        rows.sort(key=row_order)
        return cls(rows, [*cautions, *_cautions(list(summaries.values()))])

    @classmethod
    def from_json(cls, stored: LeaderboardFile) -> "Leaderboard":
        return cls(
            sorted([*stored["rows"], *stored.get("slice_rows", [])], key=row_order),
            stored.get("cautions", []),
        )

    def to_json(self) -> LeaderboardFile:
        rows = [row for row in self.rows if "slice" not in row]
        slice_rows = [row for row in self.rows if "slice" in row]
        stored = LeaderboardFile(
            schema_version=1,
            row_count=len(rows),
            summary_count=len({row["source"] for row in self.rows}),
            cautions=list(self.cautions),
            rows=rows,
        )
        if slice_rows:
            stored["slice_rows"] = slice_rows
        return stored

    def with_slice(self, runs: Mapping[str, Run]) -> "Leaderboard":
        """With the same runs on a slice too, by the same file names."""
        summaries = {source: run.summary() for source, run in runs.items() if run.details}
        rows = [*self.rows, *Leaderboard.of(summaries, runs).rows]
        return Leaderboard(sorted(rows, key=row_order), self.cautions)

    def tables(self) -> Iterator[Table]:
        """Scores from different protocols, corpus profiles or slices never share a table."""
        names_protocols = any("protocol" in row for row in self.rows)
        names_profiles = any(row["profile"] != DEFAULT_PROFILE for row in self.rows)
        for (conditions, task), group in groupby(
            self.rows, key=lambda row: (_Conditions.of(row), row["task"])
        ):
            notes = []
            if names_protocols:
                notes.append(f"protocol {conditions.protocol}")
            if names_profiles:
                notes.append(f"profile {conditions.profile}")
            if conditions.slice:
                notes.append(f"{conditions.slice} samples")
            rows = list(group)
            columns = _COLUMNS | extra_columns(rows)
            headers = list(columns)
            cells = [[_cell(row, key) for key in columns.values()] for row in rows]
            if any("cost" in row for row in rows):
                headers += COST_HEADERS
                cells = [own + cost_cells(row.get("cost", {})) for own, row in zip(cells, rows, strict=True)]
            yield Table(f"{task} ({', '.join(notes)})" if notes else task, headers, cells)

    def without_repeats(self) -> "Leaderboard":
        """Where there is only one task, its rows say all that those of `overall` do."""
        task_rows = [row for row in self.rows if row["task"] != OVERALL]
        has_one_task = len({row["task"] for row in task_rows}) == 1
        return Leaderboard(task_rows, self.cautions) if has_one_task else self

    def overview(self) -> Table:
        """The MRR of each system on each task, for a leaderboard whose rows share their protocol and profile."""
        whole = [row for row in self.rows if "slice" not in row]
        tasks = list(dict.fromkeys(row["task"] for row in whole))
        mrr_of = {(row["source"], row["task"]): row.get("MRR") for row in whole}
        hard = [row for row in self.rows if "slice" in row and row["task"] == OVERALL]
        hard_mrr_of = {row["source"]: row.get("MRR") for row in hard}
        has_costs = any("cost" in row for row in whole)
        rows = []
        for row in (row for row in whole if row["task"] == OVERALL):
            cells = [_cell(row, "model_label"), _cell(row, "samples")]
            cells += [mrr_of.get((row["source"], task)) for task in tasks]
            if hard_mrr_of:
                cells.append(hard_mrr_of.get(row["source"]))
            if has_costs:
                cells += cost_cells(row.get("cost", {}))
            rows.append(cells)
        headers = ["System", "Samples", *tasks]
        if hard_mrr_of:
            headers.append("hard")
        if has_costs:
            headers += COST_HEADERS
        notes = ["MRR is 1 where a needed file always comes first, and 0.5 where it comes second."]
        if any(row.get("mode") == "control" for row in whole):
            notes.append("A control only guesses, by file names, sizes or history.")
        if hard_mrr_of:
            hard_count = max(row["samples"] for row in hard)
            notes.append(
                f"`hard` is the MRR on the samples that no such guess answers: {hard_count} of them."
            )
        if has_costs:
            notes.append(COST_LEGEND)
        notes.append("The report says which differences could be chance, and which tool to pick.")
        return Table(f"MRR (protocol {whole[0].get('protocol', PUBLISHED)})", headers, rows, "\n".join(notes))

    def to_markdown(self) -> str:
        parts = ["# Model Leaderboard\n"]
        parts += [f"> {markdown.plain(caution)}\n" for caution in self.cautions]
        parts += [markdown.section(table) for table in self.tables()]
        return "\n".join(parts)


def _cell(row: LeaderboardRow, key: str) -> object:
    if key == "samples" and "missing" in row:
        return f"{row['samples'] - row['missing']} of {row['samples']}"
    if key == "model_label" and row.get("mode") == "control":
        return f"{row['model_label']} (control)"
    return row.get(key)


def coverage(details: Sequence[SampleResult]) -> int | str:
    """How many samples a run has, as in `60 of 180` where it lacks some."""
    covered = sum(row.get("status") != MISSING for row in details)
    return covered if covered == len(details) else f"{covered} of {len(details)}"


def extra_columns(rows: Sequence[Mapping[str, object]]) -> dict[str, str]:
    """Those of `EXTRA_COLUMNS` for which any of the rows has a value."""
    return {header: key for header, key in EXTRA_COLUMNS.items() if any(key in row for row in rows)}


def leaderboard_of_folder(eval_dir: Path) -> Leaderboard:
    """The leaderboard of every summary in a folder."""
    paths = [path for path in sorted(eval_dir.glob(f"[!.]*{SUMMARY_SUFFIX}")) if _ranks_files(path)]
    if not paths:
        cause = f"found no *{SUMMARY_SUFFIX} files"
        raise DataError(cause, path=eval_dir, fix="Run an evaluation, or set --eval-dir.")
    runs = {path.name: read_run(path) for path in paths if details_path(path).exists()}
    return Leaderboard.of({path.name: read_summary(path) for path in paths}, runs)


def _ranks_files(summary: Path) -> bool:
    """Summaries of abstention and of trajectories have other metrics, and the former hold -Infinity."""
    return not _OTHER_MODE.search(read_text(summary))


def read_leaderboard(reports: Path) -> LeaderboardFile:
    """The leaderboard that a release wrote into its reports folder."""
    return cast(LeaderboardFile, read_json(reports / LEADERBOARD_JSON))


def _row(source: str, summary: Summary, task: str, details: Sequence[SampleResult]) -> LeaderboardRow:
    system = LeaderboardRow(
        mrr_cutoff=summary.get("mrr_cutoff"),
        model=summary.get("model") or label_of(summary),
        model_label=label_of(summary),
        mode=summary.get("mode"),
        task=task,
        candidate_filter=summary.get("candidate_filter", "all_files"),
        profile=profile_of(summary),
        evaluated=summary.get("evaluated"),
        skipped=summary.get("skipped", {}),
        source=source,
    )
    if protocol_of(summary) != PUBLISHED:
        system["protocol"] = protocol_of(summary)
    if slice_name := summary.get("slice"):
        system["slice"] = slice_name
    if missing := sum(row.get("status") == MISSING for row in details):
        system["missing"] = missing
    if cost := summarise_costs(details):
        system["cost"] = cost
    return cast(LeaderboardRow, {**summary["metrics"][task], **mrr_spread(details), **system})


def row_order(row: LeaderboardRow) -> tuple[_Conditions, bool, str, float, str]:
    """Sorts rows into their tables, overall first, and each table by MRR."""
    mrr = row.get("MRR") or 0
    return _Conditions.of(row), row["task"] != OVERALL, row["task"], -mrr, row.get("source", "")


def ineligible_gold_caution(count: int) -> str:
    return (
        f"{count} samples have gold that is given or of another role, which no system may rank: "
        "see `ineligible_gold` in the details, and check the repository's `[roles]`."
    )


def _cautions(summaries: Sequence[Summary]) -> list[str]:
    cautions = []
    for summary in summaries:
        skipped = summary.get("skipped", {})
        count = sum(skipped.values())
        if count:
            cautions.append(f"{label_of(summary)} left out {count} samples ({', '.join(skipped)}).")
    for summary in summaries:
        total = summary.get("evaluated", 0)
        if missing := summary.get("missing"):
            cautions.append(
                f"{label_of(summary)} covers only {total - missing} of {total} samples, so it cannot be compared."
            )
        if failed := summary.get("failed"):
            cautions.append(f"{label_of(summary)} failed on {failed} of {total} samples, which score zero.")
    for summary in summaries:
        cutoff = summary.get("mrr_cutoff")
        if cutoff:
            cautions.append(
                f"{label_of(summary)} lists at most {cutoff} files, so its score is a lower bound."
            )
    ineligible = max((summary.get("gold_ineligible", 0) for summary in summaries), default=0)
    if ineligible:
        cautions.append(ineligible_gold_caution(ineligible))
    return cautions
