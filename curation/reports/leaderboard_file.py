"""The format of model_leaderboard.json."""

from typing import Literal, NotRequired, TypedDict

from curation.core.records import stored_format
from curation.scoring.records import CostSummary
from curation.workspace.fields import Count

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


class LeaderboardRow(_ShownMeans):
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
    advantages: NotRequired[list[str]]
    mode: NotRequired[str | None]
    evaluated: NotRequired[int | None]
    skipped: NotRequired[dict[str, int]]
    mrr_cutoff: NotRequired[int | None]
    # How many of the task's samples the run lacks, if any. They count as zeros.
    missing: NotRequired[Count]
    failed: NotRequired[Count]
    # How many samples have each of the shown metrics, where not all do.
    samples_with: NotRequired[dict[str, Count]]
    # The 95% interval, and the mean of the repositories' means. A summary without its details gives neither.
    MRR_interval: NotRequired[list[float] | None]
    MRR_by_repo: NotRequired[float]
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
    # Kept apart likewise: the same systems under `fair`, for a version that is scored under `published`.
    fair_rows: NotRequired[list[LeaderboardRow]]
    cautions: NotRequired[list[str]]
    row_count: NotRequired[Count]
    summary_count: NotRequired[Count]
    # `arb report-models` adds these two.
    contains_required_baselines: NotRequired[bool]
    missing_required_baselines: NotRequired[list[str]]
