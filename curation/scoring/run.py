"""A run: one system's details, a row per sample, and the summary that follows from them."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import msgspec

from curation.core.errors import DataError, some
from curation.core.jsonl import read_json, read_records, write_json, write_jsonl
from curation.core.schemas import require, require_each
from curation.corpus.snapshot import Snapshot
from curation.retrieval.protocol import Ranking
from curation.samples.sample import Sample
from curation.scoring import metrics
from curation.scoring.costs import summarise_costs
from curation.scoring.records import (
    About,
    CostSummary,
    Means,
    Metrics,
    SampleResult,
    Summary,
    label_of,
    profile_of,
    protocol_of,
)
from curation.scoring.rules import Rules
from curation.workspace.guard import check_outputs

OVERALL = "overall"
# The statuses of a sample that a run lacks, and of one on which the system crashed.
MISSING = "missing"
FAILED = "failed"
# With samples from fewer pull requests, no difference between systems is called real.
ENOUGH_PULL_REQUESTS = 20
SUMMARY_SUFFIX = "_summary.json"
DETAILS_SUFFIX = "_details.jsonl"
# The keys of a summary that are not part of `About`.
_DERIVED_KEYS = ("evaluated", "skipped", "gold_ineligible", "missing", "failed", "too_few", "cost", "metrics")


@dataclass(frozen=True)
class Run:
    """One system's results on some samples."""

    about: About
    details: Sequence[SampleResult]
    # How many samples could not be scored, by reason.
    skipped: Mapping[str, int] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return label_of(self.about)

    @property
    def is_control(self) -> bool:
        return self.about.get("mode") == "control"

    @property
    def profile(self) -> str:
        return profile_of(self.about)

    @property
    def protocol(self) -> str:
        return protocol_of(self.about)

    @property
    def gold_ineligible(self) -> list[str]:
        """The ids of the samples with gold that the protocol takes out of every ranking."""
        return [row["sample_id"] for row in self.details if row.get("ineligible_gold")]

    @property
    def metrics(self) -> dict[str, Means]:
        """The means under `overall`, and under each task."""
        return aggregate(self.details)

    def summary(self) -> Summary:
        summary = {
            "schema_version": 1,
            "keep_list": None,
            **self.about,
            "evaluated": len(self.details),
            "skipped": dict(self.skipped),
            "metrics": self.metrics,
        }
        if self.gold_ineligible:
            summary["gold_ineligible"] = len(self.gold_ineligible)
        for status in (MISSING, FAILED):
            if rows := self.with_status(status):
                summary[status] = len(rows)
        if too_few_to_tell(self.details):
            summary["too_few"] = True
        if cost := self.cost:
            summary["cost"] = cost
        return cast(Summary, summary)

    def require_an_answer(self) -> None:
        """Raises where the system failed on every sample, since its zeros would then say nothing of it."""
        failed = self.with_status(FAILED)
        if failed and len(failed) + len(self.with_status(MISSING)) == len(self.details):
            causes = some(dict.fromkeys(row.get("failure", "its run says so") for row in failed))
            raise DataError(f"{self.label} failed on every sample: {causes}", fix="No result was written.")

    def with_status(self, status: str) -> list[SampleResult]:
        return [row for row in self.details if row.get("status") == status]

    @property
    def cost(self) -> CostSummary:
        return summarise_costs(self.details)

    def sliced(self, name: str, sample_ids: Collection[str]) -> "Run":
        """The same run on the samples of a slice."""
        details = [row for row in self.details if row["sample_id"] in sample_ids]
        return Run({**self.about, "slice": name}, details)

    def write(self, summary: Path | None, details: Path | None = None) -> None:
        """Writes the summary, and the details beside it unless they are given a place."""
        if summary and not details:
            details = details_path(summary)
        check_outputs(summary, details)
        if details:
            write_jsonl(details, self.details)
        if summary:
            write_json(summary, self.summary())


def details_path(summary_path: Path) -> Path:
    return summary_path.with_name(summary_path.stem.removesuffix("_summary") + DETAILS_SUFFIX)


def read_summary(path: Path) -> Summary:
    summary = read_json(path)
    require("summary", summary, path)
    return cast(Summary, summary)


def read_details(path: Path) -> list[SampleResult]:
    records = list(read_records(path))
    rows = [record.value for record in records]
    try:
        # The type says all that its schema does, and is far quicker to check.
        msgspec.convert(rows, list[SampleResult])
    except msgspec.ValidationError:
        require_each("details", records)
    return cast(list[SampleResult], rows)


def read_run(path: Path) -> Run:
    """A run from either of its two files. Details with no summary beside them are named after their file."""
    if path.suffix != ".jsonl":
        return _run_of(read_summary(path), details_path(path))
    name = path.stem.removesuffix("_details")
    summary_path = path.with_name(name + SUMMARY_SUFFIX)
    if summary_path.exists():
        return _run_of(read_summary(summary_path), path)
    details = read_details(path)
    about = About(mode="run", model=name)
    if details and "protocol" in details[0]:
        about["protocol"] = details[0]["protocol"]
    if details and "profile" in details[0]:
        about["profile"] = details[0]["profile"]
    return Run(about, details)


def _run_of(summary: Summary, details: Path) -> Run:
    about = {key: value for key, value in summary.items() if key not in _DERIVED_KEYS}
    return Run(cast(About, about), read_details(details), summary.get("skipped", {}))


def details_row(
    sample: Sample,
    ranking: Ranking,
    snapshot: Snapshot | None,
    candidate_filter: str,
    *,
    rules: Rules,
    depth: int | None = metrics.TOP_FILES,
) -> SampleResult:
    """One sample's row. Without the snapshot, the metrics that need file texts are left out."""
    ranking = ranking.only(rules.eligibility(sample))
    listed = list(dict.fromkeys(ranking.files))
    if supporting := rules.passed_over(sample):
        ranking = ranking.only(lambda path: path not in supporting)
    files = [path for path in listed if path not in supporting] if supporting else listed
    gold = sample.gold_files
    ranks = metrics.ranks_of([*gold, *sample.hard_negatives], files)
    gold_ranks = {path: ranks[path] for path in gold}
    negative_ranks = {path: ranks[path] for path in sample.hard_negatives}
    if gold:
        scores = metrics.rank_metrics(gold_ranks, len(files))
        scores |= metrics.hard_negative_metrics(negative_ranks, gold_ranks)
    else:
        # With no gold, the right answer is to abstain.
        scores = {metrics.SELECTIVE_SUCCESS: float(not files)}
    if gold and snapshot:
        taken = metrics.within_budget(ranking.ranked_chunks(snapshot))
        scores |= metrics.context_metrics(gold, taken)
        scores |= metrics.line_metrics(sample.spans, taken)
        scores |= metrics.block_metrics(sample.blocks, metrics.blocks_among(taken))
        scores |= metrics.yield_metrics(gold, files, snapshot)
    if gold and (sample.task.reports_accuracy or not rules.is_published):
        scores |= metrics.accuracy_metrics(gold_ranks)
    if gold and snapshot and sample.is_proven and not rules.is_published:
        scores |= metrics.budgeted_line_recall(sample.spans, ranking.ranked_chunks(snapshot), snapshot)
    row = SampleResult(
        sample_id=sample.id,
        task_type=sample.task.name,
        repo=sample.repo,
        base_commit=sample.base_commit,
        change=sample.change,
        candidate_filter=candidate_filter,
        gold_files=gold,
        gold_ranks=gold_ranks,
        hard_negative_files=sample.hard_negatives,
        hard_negative_ranks=negative_ranks,
        top_files=listed[: depth and depth + len(supporting)],
        metrics=scores,
    )
    if passed_over := [path for path in row["top_files"] if path in supporting]:
        row["passed_over"] = passed_over
    if ranking.confidence is not None:
        row["confidence"] = float(ranking.confidence)
    if ranking.runner_up is not None:
        row["second_score"] = float(ranking.runner_up)
    if sample.no_gold and sample.gold.get("reason"):
        row["no_gold_reason"] = str(sample.gold["reason"])
    if not rules.is_published:
        row["protocol"] = rules.protocol
    if ineligible_gold := rules.ineligible_gold(sample):
        row["ineligible_gold"] = ineligible_gold
    return row


def scored_files(row: SampleResult) -> list[str]:
    """Returns the start of a ranking as it was scored, so that a file's place in it is its rank."""
    passed_over = row.get("passed_over", ())
    return [path for path in row.get("top_files", ()) if path not in passed_over]


def pull_request_of(*rows: SampleResult) -> str:
    """Returns the pull request of one sample's rows. The original's details name none; the base commit comes closest."""
    for row in rows:
        if "change" in row:
            return row["change"]
    return rows[0].get("base_commit", rows[0]["sample_id"])


def too_few_to_tell(rows: Iterable[SampleResult]) -> bool:
    return len({pull_request_of(row) for row in rows if "MRR" in row["metrics"]}) < ENOUGH_PULL_REQUESTS


def by_task(details: Iterable[SampleResult]) -> dict[str, list[SampleResult]]:
    """All rows under `overall`, then each task's."""
    rows = list(details)
    groups = {OVERALL: rows}
    for task in sorted({row["task_type"] for row in rows}):
        groups[task] = [row for row in rows if row["task_type"] == task]
    return groups


def aggregate(details: Iterable[SampleResult]) -> dict[str, Means]:
    return {task: means(rows) for task, rows in by_task(details).items()}


def means(rows: Sequence[SampleResult]) -> Means:
    return {"samples": len(rows), **mean_of_each(row["metrics"] for row in rows)}


def mean_of_each(scores: Iterable[Metrics]) -> Metrics:
    """Each metric's mean over the samples that have it."""
    values_of: defaultdict[str, list[float]] = defaultdict(list)
    for sample_scores in scores:
        for name, value in sample_scores.items():
            values_of[name].append(value)
    return {name: math.fsum(values) / len(values) for name, values in sorted(values_of.items())}
