"""What a run's two files hold. These are real dicts, since users subscript them and other tools add keys."""

from collections.abc import Mapping
from typing import Annotated, Literal, NotRequired, TypedDict

from msgspec import Meta

from curation.core.records import stored_format
from curation.corpus.manifest import PUBLISHED_PROFILE
from curation.scoring.rules import PUBLISHED
from curation.workspace.fields import Count, Positive, Text

# One sample's scores, by the metric's name, such as `MRR` or `Recall@10`.
Metrics = dict[str, float]
# Each metric's mean over some samples, and under `samples` how many they are.
Means = dict[str, float]
# Each file's place in a ranking, counted from 1; None if it was not ranked.
Ranks = dict[str, Positive | None]

# Other tools write null for a mean that they could not compute.
StatedMeans = Annotated[
    Mapping[str, float | None],
    Meta(extra_json_schema={"properties": {"samples": {"type": "integer", "minimum": 0}}}),
]


@stored_format("details")
class SampleResult(TypedDict):
    """A line of <name>_details.jsonl: one sample's result. Other tools may write only the required keys."""

    sample_id: Text
    task_type: Text
    metrics: Metrics
    repo: NotRequired[str]
    base_commit: NotRequired[str]
    # The pull request, by which intervals resample.
    change: NotRequired[str]
    candidate_filter: NotRequired[str]
    profile: NotRequired[str]
    # Absent under the published protocol.
    protocol: NotRequired[str]
    gold_files: NotRequired[list[str]]
    gold_ranks: NotRequired[Ranks]
    # The gold files that the protocol takes out of every ranking, if there are any.
    ineligible_gold: NotRequired[list[str]]
    hard_negative_files: NotRequired[list[str]]
    hard_negative_ranks: NotRequired[Ranks]
    # The start of the ranking.
    top_files: NotRequired[list[str]]
    # The supporting files among them, which the ranks do not count.
    passed_over: NotRequired[list[str]]
    # Where abstention is scored: how sure the system was, its next best score, and why a sample has no gold.
    confidence: NotRequired[float]
    second_score: NotRequired[float]
    no_gold_reason: NotRequired[str | None]

    # For a system from outside arb: its answer before the protocol took files out, so that it can be scored again.
    ranked_files: NotRequired[list[str | dict[str, str | int]]]
    # The rest is only for an outside run, a tool or a failure. The status is ok, abstained, failed or missing.
    status: NotRequired[str | None]
    # How many distinct files it ranked, and how many entries were duplicates.
    ranked: NotRequired[int | None]
    repeated_paths: NotRequired[int]
    paths_not_in_snapshot: NotRequired[list[str]]
    # Those of them that the commit has, but that the corpus leaves out. Absent where the commit was not available.
    paths_left_out: NotRequired[list[str]]
    # Why the system gave no answer.
    failure: NotRequired[str]
    # What the answer cost: the fields of `Cost` that were measured.
    cost: NotRequired[dict[str, float]]


class CostSummary(TypedDict, total=False):
    """What a run cost. A key is absent where nothing was measured."""

    latency_median_seconds: float
    latency_p95_seconds: float
    cpu_median_seconds: float
    output_tokens_median: float
    # The longest index step, which builds a whole index, and the median one, which most often updates it.
    index_build_seconds: float
    index_update_seconds: float
    # The largest.
    index_bytes: float


class About(TypedDict, total=False):
    """What a summary says of the system, and of how it was run. A retriever may add its settings."""

    schema_version: Literal[1]
    # The kind of system, such as corpus, repomap, embedding, run or stored.
    mode: str
    # Four keys may hold its name; `label_of` says which one counts.
    label: str
    model_label: str | None
    model: str | None
    ranker: str | None
    # For a tool: what is being measured, in the words of its file.
    description: str
    candidate_filter: str
    # The corpus profile.
    profile: str
    # Absent under the published protocol.
    protocol: str
    # Under the published protocol: what it knew beyond the corpus and the query.
    advantages: list[str]
    # How the samples were chosen.
    slice: str | None
    keep_list: str | None
    split: str | None
    after: str | None
    limit_samples: int
    repos: list[str]
    tasks: list[str]
    # For an outside run: the ids that have each problem.
    problems: dict[str, list[str]]
    # The run's depth, where gold may lie beyond it and MRR is therefore a lower bound.
    mrr_cutoff: int | None
    # For a stored run: the digest of its file.
    sha256: str | None


@stored_format("summary")
class Summary(About):
    """<name>_summary.json: a run's means."""

    # Under `overall`, and under each task.
    metrics: Mapping[str, StatedMeans]
    evaluated: NotRequired[Count]
    # How many samples could not be scored, by reason.
    skipped: NotRequired[dict[str, Count]]
    # How many samples have gold that the protocol takes out of every ranking, if any have.
    gold_ineligible: NotRequired[Count]
    # How many of the evaluated samples a run lacks, and on how many the system failed. All of those score zero.
    missing: NotRequired[Count]
    failed: NotRequired[Count]
    # The samples come from too few pull requests to tell this system from another.
    too_few: NotRequired[bool]
    cost: NotRequired[CostSummary]


def label_of(about: About) -> str:
    """The system's name on a leaderboard. Summaries keep it under the first of these keys that they fill:

    `label`        a name that the user chose
    `model_label`  an embedding model's short name
    `model`        most retrievers, and outside runs
    `ranker`       lexical and bm25
    `mode`         summaries that name no system; the original's oldest lexical ones say `corpus`
    """
    name = about.get("label") or about.get("model_label") or about.get("model") or about.get("ranker")
    if name:
        return str(name)
    mode = about.get("mode", "unnamed")
    return "lexical" if mode == "corpus" else mode


def profile_of(about: About) -> str:
    """The corpus profile. The original's summaries name none, since it has only one."""
    return about.get("profile") or PUBLISHED_PROFILE


def protocol_of(about: About) -> str:
    return about.get("protocol") or PUBLISHED
