"""The one model of a leaderboard: the terminal, the Markdown, the JSON, the page and the dataset card all show it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, cast

from curation.core.errors import DataError
from curation.core.files import read_text
from curation.core.jsonl import read_json
from curation.reports.leaderboard_file import LeaderboardFile, LeaderboardRow
from curation.scoring.costs import summarise_costs
from curation.scoring.metrics import LINE_RECALL
from curation.scoring.records import CostSummary, SampleResult, Summary, label_of, profile_of, protocol_of
from curation.scoring.rules import PUBLISHED
from curation.scoring.run import (
    FAILED,
    MISSING,
    OVERALL,
    SUMMARY_SUFFIX,
    Run,
    by_task,
    details_path,
    read_run,
    read_summary,
)
from curation.scoring.statistics import Estimate, PairedScores

LEADERBOARD_MARKDOWN = "model_leaderboard.md"
LEADERBOARD_JSON = "model_leaderboard.json"
# The metric that each column shows. The last two are there only where some system has them.
COLUMNS = {
    "R@5": "Recall@5",
    "R@10": "Recall@10",
    "R@20": "Recall@20",
    "MRR": "MRR",
    "Gold@8k": "gold_coverage@8k",
}
EXTRA_COLUMNS = {"Acc@5": "Acc@5", "Lines@8k": LINE_RECALL}
OUTSIDE_MODES = ("tool", "stored", "custom")
_OTHER_MODE = re.compile(r'"mode"\s*:\s*"(?:selective_|trajectory"|ranked_context)')


class TableKey(NamedTuple):
    """What two scores must share to stand in one table."""

    protocol: str
    profile: str
    # Empty for all samples.
    slice: str
    # A task, or `overall`.
    task: str


@dataclass(frozen=True, eq=False)
class Standing:
    """One system on one set of samples. A sample that its run lacks, or on which it failed, counts as zero."""

    row: LeaderboardRow
    # Empty where only the system's summary is known.
    details: Sequence[SampleResult] = ()

    @property
    def source(self) -> str:
        """What tells the system from the others on its leaderboard."""
        return self.row.get("source", "")

    @property
    def conditions(self) -> TableKey:
        row = self.row
        return TableKey(row.get("protocol", PUBLISHED), row["profile"], row.get("slice", ""), row["task"])

    @property
    def mrr(self) -> Estimate:
        return Estimate(self.row.get("MRR") or 0, self.row.get("MRR_interval"))

    @property
    def cost(self) -> CostSummary:
        return self.row.get("cost", {})

    @property
    def unanswered(self) -> int:
        return self.row.get("missing", 0) + self.row.get("failed", 0)

    @property
    def advantages(self) -> str:
        return " and ".join(self.row.get("advantages", ()))

    @property
    def is_control(self) -> bool:
        return self.row.get("mode") == "control"

    @property
    def is_outside(self) -> bool:
        """Someone added it: it is no baseline of arb's own."""
        return self.row.get("mode") in OUTSIDE_MODES

    def metric(self, name: str) -> float | None:
        return cast(float | None, self.row.get(name))


@dataclass(frozen=True, eq=False)
class Board:
    """The systems that were scored under the same conditions, best first."""

    conditions: TableKey
    standings: Sequence[Standing]

    @cached_property
    def compared(self) -> list[Standing]:
        """Those that were asked all the samples, and that had no advantage over the others."""
        most = max(len(standing.details) for standing in self.standings)
        whole = [
            each for each in self.standings if len(each.details) == most and each.metric("MRR") is not None
        ]
        return [each for each in whole if not each.advantages] or whole

    @cached_property
    def scores(self) -> PairedScores:
        return PairedScores({standing.source: standing.details for standing in self.compared})

    @cached_property
    def groups(self) -> dict[str, int]:
        """Each compared system's group of those that cannot be told apart, counted from 1."""
        return {source: number for number, group in enumerate(self.scores.groups(), 1) for source in group}

    @property
    def by_group(self) -> list[Standing]:
        return sorted(self.standings, key=lambda each: self.groups.get(each.source, len(self.standings) + 1))

    @property
    def columns(self) -> dict[str, str]:
        extra = {
            header: key
            for header, key in EXTRA_COLUMNS.items()
            if any(key in each.row for each in self.standings)
        }
        return COLUMNS | extra


@dataclass(frozen=True)
class Leaderboard:
    standings: Sequence[Standing]
    # What a reader must know before trusting the figures.
    cautions: Sequence[str] = ()
    # The same systems under `fair`, where the others are under `published`.
    under_fair: Sequence[Standing] = ()

    @classmethod
    def of(cls, results: Mapping[str, Run | Summary], cautions: Sequence[str] = ()) -> "Leaderboard":
        """Takes each system's run or summary, by its source. Intervals need a run; a summary alone has none."""
        summaries = {
            source: each.summary() if isinstance(each, Run) else each for source, each in results.items()
        }
        standings = []
        for source, summary in summaries.items():
            result = results[source]
            details = by_task(result.details) if isinstance(result, Run) else {}
            standings += [
                _standing(source, summary, task, details.get(task, [])) for task in summary["metrics"]
            ]
        return cls(standings, [*cautions, *_cautions(list(summaries.values()))])

    @classmethod
    def from_json(cls, stored: LeaderboardFile) -> "Leaderboard":
        rows = [*stored["rows"], *stored.get("slice_rows", [])]
        return cls(
            list(map(Standing, rows)),
            stored.get("cautions", []),
            list(map(Standing, stored.get("fair_rows", []))),
        )

    def to_json(self) -> LeaderboardFile:
        rows = [standing.row for standing in sorted(self.standings, key=_place)]
        whole = [row for row in rows if "slice" not in row]
        stored = LeaderboardFile(
            schema_version=1,
            row_count=len(whole),
            summary_count=len({standing.source for standing in self.standings}),
            cautions=list(self.cautions),
            rows=whole,
        )
        if len(whole) < len(rows):
            stored["slice_rows"] = [row for row in rows if "slice" in row]
        if self.under_fair:
            stored["fair_rows"] = [standing.row for standing in sorted(self.under_fair, key=_place)]
        return stored

    def beside(self, fair_runs: Mapping[str, Run]) -> "Leaderboard":
        return replace(self, under_fair=Leaderboard.of(fair_runs).standings)

    def with_slice(self, runs: Mapping[str, Run], name: str, sample_ids: set[str]) -> "Leaderboard":
        """Adds the same runs on a slice of their samples."""
        added = []
        for source, run in runs.items():
            sliced = run.sliced(name, sample_ids)
            summary = sliced.summary()
            by_its_task = by_task(sliced.details) if sliced.details else {}
            added += [_standing(source, summary, task, rows, run.cost) for task, rows in by_its_task.items()]
        return replace(self, standings=[*self.standings, *added])

    @cached_property
    def boards(self) -> list[Board]:
        """One for each protocol, corpus profile, slice and task, with `overall` before the tasks."""
        ordered = sorted([*self.standings, *self.under_fair], key=_place)
        return [
            Board(conditions, list(group))
            for conditions, group in groupby(ordered, lambda each: each.conditions)
        ]


def leaderboard_of_folder(eval_dir: Path) -> Leaderboard:
    # Summaries of abstention and of trajectories have other metrics, and the former hold -Infinity.
    paths = [
        path
        for path in sorted(eval_dir.glob(f"[!.]*{SUMMARY_SUFFIX}"))
        if not _OTHER_MODE.search(read_text(path))
    ]
    if not paths:
        cause = f"found no *{SUMMARY_SUFFIX} files"
        raise DataError(cause, path=eval_dir, fix="Run an evaluation, or set --eval-dir.")
    return Leaderboard.of(
        {path.name: read_run(path) if details_path(path).exists() else read_summary(path) for path in paths}
    )


def read_leaderboard(reports: Path) -> LeaderboardFile:
    """Reads the leaderboard that a release wrote into its reports folder."""
    return cast(LeaderboardFile, read_json(reports / LEADERBOARD_JSON))


def _place(standing: Standing) -> tuple[object, ...]:
    """Sorts standings into their boards, and each board by MRR, with those that had an advantage last."""
    protocol, profile, slice_name, task = standing.conditions
    board = (protocol != PUBLISHED, protocol, profile, slice_name, task != OVERALL, task)
    return *board, bool(standing.advantages), -standing.mrr.mean, standing.source


def _standing(
    source: str,
    summary: Summary,
    task: str,
    details: Sequence[SampleResult],
    whole_cost: CostSummary | None = None,
) -> Standing:
    row = LeaderboardRow(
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
        row["protocol"] = protocol_of(summary)
    if advantages := summary.get("advantages"):
        row["advantages"] = advantages
    if slice_name := summary.get("slice"):
        row["slice"] = slice_name
    if missing := sum(each.get("status") == MISSING for each in details):
        row["missing"] = missing
    if failed := sum(each.get("status") == FAILED for each in details):
        row["failed"] = failed
    counts = {
        key: sum(key in each["metrics"] for each in details) for key in (COLUMNS | EXTRA_COLUMNS).values()
    }
    if partial := {key: count for key, count in counts.items() if 0 < count < len(details)}:
        row["samples_with"] = partial
    if scored := [each for each in details if "MRR" in each["metrics"]]:
        row["MRR_interval"] = PairedScores({source: scored}).estimate(source).interval
        row["MRR_by_repo"] = _mean_by_repo(scored)
    # One index serves all tasks, and a part of the samples may have seen only its updates.
    whole_cost = whole_cost or summary.get("cost", {})
    index_cost = {key: value for key, value in whole_cost.items() if key.startswith("index_")}
    if cost := {**whole_cost, **summarise_costs(details), **index_cost}:
        row["cost"] = cast(CostSummary, cost)
    return Standing(cast(LeaderboardRow, {**summary["metrics"][task], **row}), details)


def _mean_by_repo(rows: Iterable[SampleResult]) -> float:
    scores = defaultdict(list)
    for row in rows:
        scores[row.get("repo", "")].append(row["metrics"]["MRR"])
    return fmean(map(fmean, scores.values()))


def _cautions(summaries: Sequence[Summary]) -> list[str]:
    cautions = []
    for summary in summaries:
        label = label_of(summary)
        total = summary.get("evaluated", 0)
        if description := summary.get("description"):
            cautions.append(f"{label} is {description}.")
        if advantages := summary.get("advantages"):
            cautions.append(
                f"Under `published`, {label} {' and '.join(advantages)}, so it is not compared with the others."
            )
        if count := sum(summary.get("skipped", {}).values()):
            cautions.append(f"{label} left out {count} samples ({', '.join(summary['skipped'])}).")
        if missing := summary.get("missing"):
            cautions.append(
                f"{label} covers only {total - missing} of {total} samples. The others score zero."
            )
        if failed := summary.get("failed"):
            cautions.append(f"{label} failed on {failed} of {total} samples, which score zero.")
        if cutoff := summary.get("mrr_cutoff"):
            cautions.append(f"{label} lists at most {cutoff} files, so its score is a lower bound.")
    if ineligible := max((summary.get("gold_ineligible", 0) for summary in summaries), default=0):
        cautions.append(
            f"{ineligible} samples have gold that is given or of another role, which no system may rank: "
            "see `ineligible_gold` in the details, and check the repository's `[roles]`."
        )
    return cautions
