"""The row for an answer from outside arb, which may be absent, may have failed, or may name wrong paths."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace

from curation.core.records import to_json
from curation.corpus.filters import FILTERS
from curation.corpus.snapshot import Snapshot
from curation.retrieval.protocol import Cost, Ranking, path_of_hit
from curation.samples.sample import Sample, Span
from curation.scoring.metrics import SELECTIVE_SUCCESS
from curation.scoring.records import SampleResult
from curation.scoring.rules import FAIR, Rules
from curation.scoring.run import FAILED, MISSING, details_row

_MOST_WRONG_PATHS_LISTED = 20
_FILES_KEPT = 50


@dataclass(frozen=True)
class Answer:
    """What the system said about one sample."""

    # Paths, or spans where it names lines.
    items: list[str | Span] = field(default_factory=list)
    failed: bool = False
    cost: Cost | None = None
    confidence: float | None = None


def answer_row(
    sample: Sample, answer: Answer | None, snapshot: Snapshot | None, candidate_filter: str, rules: Rules
) -> SampleResult:
    """None stands for a sample that the run lacks."""
    is_candidate = FILTERS[candidate_filter]
    items = [item for item in answer.items if is_candidate(path_of_hit(item))] if answer else []
    if is_eligible := rules.eligibility(sample):
        items = [item for item in items if is_eligible(path_of_hit(item))]
    ranking = replace(Ranking.of(items, snapshot), confidence=answer.confidence if answer else None)
    row = details_row(sample, ranking, snapshot, candidate_filter, rules=rules)
    row["ranked_files"] = as_answered(answer.items if answer else [], sample, rules)
    note_outcome(row, ranking.files, snapshot, answer.cost if answer else None)
    row["repeated_paths"] = len(items) - len(set(items))
    if answer is None or answer.failed:
        row["status"] = FAILED if answer else MISSING
        # Saying nothing by accident does not count as abstaining.
        row["metrics"][SELECTIVE_SUCCESS] = 0.0
    return row


def as_answered(hits: Sequence[str | Span], sample: Sample, rules: Rules) -> list[str | dict[str, str | int]]:
    """Returns an answer as details keep it. A long one ends where no score could depend on the rest."""
    fair = replace(rules, protocol=FAIR).eligibility(sample) or bool
    paths = list(map(path_of_hit, hits))
    eligible = list(dict.fromkeys(filter(fair, paths)))[:_FILES_KEPT]
    last = max(
        (
            paths.index(path)
            for path in {*eligible, *sample.gold_files, *sample.hard_negatives}
            if path in paths
        ),
        default=0,
    )
    return [hit if isinstance(hit, str) else hit._asdict() for hit in hits[: max(last + 1, _FILES_KEPT)]]


def note_outcome(
    row: SampleResult, files: Sequence[str], snapshot: Snapshot | None, cost: Cost | None
) -> None:
    """A wrong path keeps its place in the ranking, since an agent would have wasted that place too."""
    named = dict.fromkeys(hit if isinstance(hit, str) else str(hit["path"]) for hit in row["ranked_files"])
    wrong_paths = [path for path in named if path not in snapshot.files] if snapshot else []
    row["status"] = "ok" if files else "abstained"
    row["ranked"] = len(files)
    row["paths_not_in_snapshot"] = wrong_paths[:_MOST_WRONG_PATHS_LISTED]
    if measured := to_json(cost or Cost()):
        row["cost"] = measured


def note_left_out(row: SampleResult, paths_of_commit: Container[str]) -> None:
    row["paths_left_out"] = [path for path in row["paths_not_in_snapshot"] if path in paths_of_commit]
