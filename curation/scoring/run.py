"""A run: one system's details, a row per sample, and the summary that follows from them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from curation.core.jsonl import Json, read_json, read_records, write_json, write_jsonl
from curation.core.schemas import require, require_each
from curation.corpus.manifest import DEFAULT_PROFILE
from curation.corpus.snapshot import Snapshot
from curation.retrieval.protocol import Ranking
from curation.samples.sample import Sample
from curation.scoring import metrics
from curation.workspace.guard import refuse_frozen

OVERALL = "overall"
SUMMARY_SUFFIX = "_summary.json"
DETAILS_SUFFIX = "_details.jsonl"
_FORMAT_VERSION = 1
_DERIVED_KEYS = ("evaluated", "skipped", "metrics")


@dataclass(frozen=True)
class Run:
    # What the summary says of the system: mode, ranker or model, candidate filter, profile.
    about: Json
    details: Sequence[Json]
    skipped: Mapping[str, int] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return label_of(self.about)

    @property
    def profile(self) -> str:
        return profile_of(self.about)

    @property
    def metrics(self) -> dict[str, Json]:
        return aggregate(self.details)

    def summary(self) -> Json:
        derived = {"evaluated": len(self.details), "skipped": dict(self.skipped), "metrics": self.metrics}
        return {"schema_version": _FORMAT_VERSION, "keep_list": None, **self.about, **derived}

    def narrowed_by(self, *, split: str | None, after: str | None) -> "Run":
        """A copy whose summary records how its samples were chosen."""
        about = self.about.copy()
        if after:
            about["after"] = after
        if split:
            about["split"] = split
        return replace(self, about=about)

    def write(self, summary: Path | None, details: Path | None = None) -> None:
        """The details go beside the summary unless they are given a place."""
        refuse_frozen(summary, details)
        if details := details or (summary and details_path(summary)):
            write_jsonl(details, self.details)
        if summary:
            write_json(summary, self.summary())


def label_of(summary: Json) -> str:
    """The system's name. The oldest lexical summaries name none."""
    named = (
        summary.get("label") or summary.get("model_label") or summary.get("model") or summary.get("ranker")
    )
    return str(named or {"corpus": "lexical"}.get(summary.get("mode", ""), summary.get("mode", "unnamed")))


def profile_of(summary: Json) -> str:
    return str(summary.get("profile") or DEFAULT_PROFILE)


def details_path(summary_path: Path) -> Path:
    return summary_path.with_name(summary_path.stem.removesuffix("_summary") + DETAILS_SUFFIX)


def read_summary(path: Path) -> Json:
    summary = read_json(path)
    require("summary", summary, path)
    return summary


def read_details(path: Path) -> list[Json]:
    require_each("details", records := list(read_records(path)))
    return [record.value for record in records]


def read_run(path: Path) -> Run:
    """A run from either of its two files."""
    summary: Json
    if path.suffix == ".jsonl":
        name = path.stem.removesuffix("_details")
        details, summary_path = path, path.with_name(name + SUMMARY_SUFFIX)
        summary = read_summary(summary_path) if summary_path.exists() else {"mode": "run", "model": name}
    else:
        details, summary = details_path(path), read_summary(path)
    about = {key: value for key, value in summary.items() if key not in _DERIVED_KEYS}
    return Run(about, read_details(details), summary.get("skipped", {}))


def details_row(
    sample: Sample,
    ranking: Ranking,
    snapshot: Snapshot | None,
    candidate_filter: str,
    depth: int | None = metrics.TOP_FILES,
) -> Json:
    """One sample's row. Without the snapshot, the metrics that need file texts are left out."""
    files, gold = list(dict.fromkeys(ranking.files)), sample.gold_files
    ranks = metrics.ranks_of([*gold, *sample.hard_negatives], files)
    gold_ranks = {path: ranks[path] for path in gold}
    negative_ranks = {path: ranks[path] for path in sample.hard_negatives}
    scores = {metrics.SELECTIVE_SUCCESS: float(not files)}
    if gold:
        scores = metrics.rank_metrics(gold_ranks, len(files)) | metrics.hard_negative_metrics(
            negative_ranks, gold_ranks
        )
    if gold and snapshot:
        taken = metrics.within_budget(ranking.ranked_chunks(snapshot))
        scores |= metrics.context_metrics(gold, taken) | metrics.line_metrics(sample.spans, taken)
        scores |= metrics.yield_metrics(gold, files, snapshot)
    return {
        "sample_id": sample.id,
        "task_type": sample.task.name,
        "repo": sample.repo,
        "base_commit": sample.base_commit,
        "change": sample.change,
        "candidate_filter": candidate_filter,
        "gold_files": gold,
        "gold_ranks": gold_ranks,
        "hard_negative_files": sample.hard_negatives,
        "hard_negative_ranks": negative_ranks,
        "top_files": files[:depth],
        "metrics": scores,
    }


def by_task(details: Iterable[Json]) -> dict[str, list[Json]]:
    """All rows under `overall`, then each task's."""
    rows = list(details)
    tasks = sorted({row["task_type"] for row in rows})
    return {OVERALL: rows} | {task: [row for row in rows if row["task_type"] == task] for task in tasks}


def aggregate(details: Iterable[Json]) -> dict[str, Json]:
    return {task: means(rows) for task, rows in by_task(details).items()}


def means(rows: Sequence[Json]) -> Json:
    return {"samples": len(rows)} | mean_of_each(row["metrics"] for row in rows)


def mean_of_each(scores: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """Each metric's mean over those that have it."""
    values: defaultdict[str, list[float]] = defaultdict(list)
    for its in scores:
        for name, value in its.items():
            values[name].append(value)
    return {name: math.fsum(its) / len(its) for name, its in sorted(values.items())}
