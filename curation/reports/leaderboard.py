"""The leaderboard: a table per task, overall first, by MRR."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Literal, NotRequired, TypedDict, cast

from curation.core.errors import DataError
from curation.core.jsonl import read_json
from curation.core.records import stored_format
from curation.core.table import Table
from curation.corpus.manifest import DEFAULT_PROFILE
from curation.reports import markdown
from curation.scoring.records import SampleResult, Summary, label_of, profile_of
from curation.scoring.run import OVERALL, SUMMARY_SUFFIX, Run, by_task, details_path, read_run, read_summary
from curation.scoring.statistics import MrrSpread, mrr_spread
from curation.workspace.fields import Count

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
    # These repeat the summary.
    mode: NotRequired[str | None]
    evaluated: NotRequired[int | None]
    skipped: NotRequired[dict[str, int]]
    mrr_cutoff: NotRequired[int | None]
    # The summary's file name.
    source: NotRequired[str]


@stored_format("leaderboard")
class LeaderboardFile(TypedDict):
    """model_leaderboard.json"""

    schema_version: Literal[1]
    rows: list[LeaderboardRow]
    cautions: NotRequired[list[str]]
    row_count: NotRequired[Count]
    summary_count: NotRequired[Count]
    # `arb report-models` adds these two.
    contains_required_baselines: NotRequired[bool]
    missing_required_baselines: NotRequired[list[str]]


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
        rows.sort(key=_order)
        return cls(rows, [*cautions, *_cautions(list(summaries.values()))])

    @classmethod
    def from_json(cls, stored: LeaderboardFile) -> "Leaderboard":
        return cls(stored["rows"], stored.get("cautions", []))

    def to_json(self) -> LeaderboardFile:
        return LeaderboardFile(
            schema_version=1,
            row_count=len(self.rows),
            summary_count=len({row["source"] for row in self.rows}),
            cautions=list(self.cautions),
            rows=list(self.rows),
        )

    def tables(self) -> Iterator[Table]:
        """Scores from different corpus profiles never share a table."""
        names_profiles = any(row["profile"] != DEFAULT_PROFILE for row in self.rows)
        for (profile, task), rows in groupby(self.rows, key=lambda row: (row["profile"], row["task"])):
            title = f"{task} (profile {profile})" if names_profiles else task
            cells = [[row.get(key) for key in _COLUMNS.values()] for row in rows]
            yield Table(title, list(_COLUMNS), cells)

    def to_markdown(self) -> str:
        parts = ["# Model Leaderboard\n"]
        parts += [f"> {markdown.plain(caution)}\n" for caution in self.cautions]
        parts += [markdown.section(table) for table in self.tables()]
        return "\n".join(parts)


def leaderboard_of_folder(eval_dir: Path) -> Leaderboard:
    """The leaderboard of every summary in a folder."""
    paths = sorted(eval_dir.glob(f"[!.]*{SUMMARY_SUFFIX}"))
    if not paths:
        cause = f"found no *{SUMMARY_SUFFIX} files"
        raise DataError(cause, path=eval_dir, fix="Run an evaluation, or set --eval-dir.")
    runs = {path.name: read_run(path) for path in paths if details_path(path).exists()}
    return Leaderboard.of({path.name: read_summary(path) for path in paths}, runs)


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
    return cast(LeaderboardRow, {**summary["metrics"][task], **mrr_spread(details), **system})


def _order(row: LeaderboardRow) -> tuple[str, bool, str, float, str]:
    mrr = row.get("MRR") or 0
    return row["profile"], row["task"] != OVERALL, row["task"], -mrr, row["source"]


def _cautions(summaries: Sequence[Summary]) -> list[str]:
    cautions = []
    for summary in summaries:
        skipped = summary.get("skipped", {})
        count = sum(skipped.values())
        if count:
            cautions.append(f"{label_of(summary)} left out {count} samples ({', '.join(skipped)}).")
    for summary in summaries:
        cutoff = summary.get("mrr_cutoff")
        if cutoff:
            cautions.append(f"{label_of(summary)} ranks at most {cutoff} files, so its MRR is a lower bound.")
    return cautions
