"""Someone else's rankings: reading them, and scoring them."""

import math
from collections import defaultdict
from collections.abc import Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from msgspec import UNSET, Meta, Struct, UnsetType

from curation.core.errors import DataError, some
from curation.core.files import read_text
from curation.core.jsonl import Record, lines, parse_records
from curation.core.records import from_valid_json, stored_format, text_or_object
from curation.core.schemas import require
from curation.corpus.corpus import Corpus
from curation.repos.finder import RepoFinder
from curation.retrieval.protocol import Cost
from curation.samples.sample import Sample, Span, by_snapshot
from curation.scoring.answers import Answer, answer_row, note_left_out
from curation.scoring.records import About, SampleResult
from curation.scoring.rules import Rules
from curation.scoring.run import FAILED, MISSING, Run
from curation.scoring.trec import path_of
from curation.workspace.fields import Count, Positive, Text

_ANSWERED = ("", "ok", "success", "succeeded", "done", "completed")
_ABSTAINED = ("abstain", "abstained", "no_gold")


class RankedFile(Struct, frozen=True, kw_only=True):
    """A file, or some of its lines."""

    path: Text
    start_line: Positive | UnsetType = UNSET
    end_line: Positive | UnsetType = UNSET
    # Where entries have these, they decide the order: the lowest rank first, or else the highest score.
    rank: float | None = None
    score: float | None = None


_Amount = Annotated[float, Meta(ge=0)]
_BOTH_LINES_OR_NEITHER = {"start_line": ["end_line"], "end_line": ["start_line"]}
_Entry = Annotated[str | RankedFile, text_or_object("RankedFile", dependentRequired=_BOTH_LINES_OR_NEITHER)]


@stored_format("run")
class OutsideRow(Struct, frozen=True, kw_only=True):
    """A line of an outside run."""

    # The sample's id or its `instance_id`. The key may be `instance_id` too.
    sample_id: Text
    # Best first.
    ranked_files: list[_Entry] | UnsetType | None = UNSET
    # Read where there is no `ranked_files`, so that a details file is a run too.
    top_files: list[_Entry] | None = None
    # ok, abstained, or any other word for a failure.
    status: str | None = None
    # How sure the system is, on any scale on which more is surer. Default: its best score.
    confidence: float | None = None
    # What the answer cost, as in `Cost`: either here, or in `cost` as details have it.
    latency_seconds: _Amount | None = None
    latency_ms: _Amount | None = None
    cpu_seconds: _Amount | None = None
    output_tokens: Count | None = None
    index_seconds: _Amount | None = None
    index_bytes: Count | None = None
    cost: Cost | None = None
    # In details: the protocol that `top_files` has been filtered by.
    protocol: str | None = None

    @property
    def stated_cost(self) -> Cost:
        latency = self.latency_seconds
        if latency is None and self.latency_ms is not None:
            latency = self.latency_ms / 1_000
        return self.cost or Cost(
            latency_seconds=latency,
            cpu_seconds=self.cpu_seconds,
            output_tokens=self.output_tokens,
            index_seconds=self.index_seconds,
            index_bytes=self.index_bytes,
        )


@dataclass(frozen=True)
class OutsideRun:
    """A run as it was read, not yet scored."""

    # By sample id. Of several rows with one id, the first counts.
    answers: dict[str, Answer]
    repeated_ids: list[str] = field(default_factory=list)
    # The protocol that has taken files out of the answers, if they are all that is left of them.
    filtered_by: str | None = None

    def about(self, samples: Sequence[Sample], path: Path) -> "OutsideRun":
        """Returns it with each sample under its own id, where it has the `instance_id`. Raises if it has none of them."""
        ids = {sample.instance_id: sample.id for sample in samples} | {
            sample.id: sample.id for sample in samples
        }
        if not ids.keys() & self.answers.keys():
            raise DataError("ranks none of the samples", path=path, fix=f"Its ids are {some(self.answers)}.")
        answers: dict[str, Answer] = {}
        repeated = [ids.get(name, name) for name in self.repeated_ids]
        for name, answer in self.answers.items():
            if answers.setdefault(ids.get(name, name), answer) is not answer:
                repeated.append(ids.get(name, name))
        return replace(self, answers=answers, repeated_ids=repeated)

    def without(self, sample_ids: Set[str]) -> "OutsideRun":
        answers = {id_: answer for id_, answer in self.answers.items() if id_ not in sample_ids}
        return replace(self, answers=answers)


class _TrecHit(NamedTuple):
    """Sorts as trec_eval does, by score; ties go by the stated rank."""

    negated_score: float
    rank: float
    path: str


def read_outside_run(path: Path) -> OutsideRun:
    """A run in JSONL or in TREC's format."""
    text = read_text(path)
    if path.suffix in (".jsonl", ".json") or text.lstrip().startswith(("{", "[")):
        run = _from_jsonl(text, path)
    else:
        run = _from_trec(text, path)
    if not run.answers:
        raise DataError("the run is empty", path=path)
    return run


def answers_in(details: Sequence[SampleResult], name: str) -> OutsideRun:
    """Returns the answers that a run's details hold, to be scored again."""
    return _from_jsonl(lines(details), Path(name))


def _from_jsonl(text: str, path: Path) -> OutsideRun:
    answers = {}
    repeated_ids = []
    directions = set()
    filtered_by = None
    for record in parse_records(text, path):
        value = record.value
        if "instance_id" in value:
            value = {"sample_id": value["instance_id"], **value}
        require("run", value, path, record.line)
        row = from_valid_json(OutsideRow, value, path, record.line)
        status = (row.status or "").strip().lower()
        entries = row.top_files if row.ranked_files is UNSET else row.ranked_files
        filtered_by = filtered_by or (row.protocol if row.ranked_files is UNSET else None)
        if status == MISSING:
            continue
        if status not in _ANSWERED:
            answer = Answer(failed=status not in _ABSTAINED, cost=row.stated_cost)
        elif entries is None:
            raise DataError("the row has neither ranked_files nor top_files", path=path, line=record.line)
        else:
            items = [_item(entry) for entry in _best_first(entries, record)]
            answer = Answer(items, cost=row.stated_cost, confidence=_confidence(row, entries))
            directions.add(_direction(entries))
        sample_id = row.sample_id.strip()
        if sample_id in answers:
            repeated_ids.append(sample_id)
        else:
            answers[sample_id] = answer
    if directions - {None} == {"rising"}:
        cause = "the scores rise along every list, so it is unclear whether the first file or the last is the best"
        raise DataError(
            cause, path=path, fix="Give each entry a `rank`, or scores that are higher for better files."
        )
    return OutsideRun(answers, repeated_ids, filtered_by)


def _confidence(row: OutsideRow, entries: Sequence[str | RankedFile]) -> float | None:
    scores = [entry.score for entry in entries if isinstance(entry, RankedFile) and entry.score is not None]
    return max(scores, default=None) if row.confidence is None else row.confidence


def _best_first(entries: Sequence[str | RankedFile], record: Record) -> Sequence[str | RankedFile]:
    files = [entry for entry in entries if isinstance(entry, RankedFile)]
    ranks = [file.rank for file in files if file.rank is not None]
    negated_scores = [-file.score for file in files if file.score is not None]
    keys = ranks or negated_scores
    if not keys:
        return entries
    if len(keys) < len(entries):
        cause = f"only some entries have a {'rank' if ranks else 'score'}, so their order is unclear"
        raise DataError(cause, path=record.path, line=record.line)
    return [entries[place] for place in sorted(range(len(entries)), key=keys.__getitem__)]


def _direction(entries: Sequence[str | RankedFile]) -> Literal["rising", "other"] | None:
    """How the scores go, where they decide. A distance is often called a score, and rises from best to worst."""
    files = [entry for entry in entries if isinstance(entry, RankedFile) and entry.rank is None]
    scores = [file.score for file in files if file.score is not None]
    if len(set(scores)) < 2:
        return None
    return "rising" if scores == sorted(scores) else "other"


def _item(entry: str | RankedFile) -> str | Span:
    if isinstance(entry, str):
        return _normalised(entry)
    if entry.start_line and entry.end_line:
        return Span(_normalised(entry.path), entry.start_line, entry.end_line)
    return _normalised(entry.path)


def _normalised(path: str) -> str:
    return path.strip().replace("\\", "/").removeprefix("./")


def _from_trec(text: str, path: Path) -> OutsideRun:
    hits_of: defaultdict[str, list[_TrecHit]] = defaultdict(list)
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip() or line.startswith("#"):
            continue
        try:
            query, _, document, rank, score, _ = line.split()
        except ValueError:
            cause = "neither JSONL nor a TREC line (query, Q0, document, rank, score, name)"
            raise DataError(cause, path=path, line=number, fix="In a path, write a space as %20.") from None
        hit = _TrecHit(
            -_number("score", score, path, number), _number("rank", rank, path, number), path_of(document)
        )
        hits_of[query].append(hit)
    answers = {query: Answer([_item(hit.path) for hit in sorted(hits)]) for query, hits in hits_of.items()}
    return OutsideRun(answers)


def _number(name: str, typed: str, path: Path, line: int) -> float:
    with suppress(ValueError):
        if not math.isnan(float(typed)):
            return float(typed)
    raise DataError(f"the {name} {typed!r} is not a number", path=path, line=line)


def score_outside_run(
    run: OutsideRun,
    samples: Sequence[Sample],
    corpus: Corpus,
    *,
    name: str,
    candidate_filter: str,
    rules: Rules,
    finder: RepoFinder,
) -> Run:
    """Scores a run. A sample that it lacks or failed on scores zero, and one with no snapshot only by its ranks."""
    if run.filtered_by not in (None, rules.protocol):
        cause = f"these details hold only what the protocol {run.filtered_by} left of each ranking"
        raise DataError(cause, fix=f"Run the system again with --protocol {rules.protocol}.")
    samples_at = by_snapshot(samples)
    absent = set(corpus.missing(list(samples_at)))
    present = [ref for ref in samples_at if ref not in absent]
    unchecked = [sample for sample in samples if sample.ref in absent]
    rows = {
        sample.id: answer_row(sample, run.answers.get(sample.id), None, candidate_filter, rules)
        for sample in unchecked
    }
    corpus.prepare(present)
    for snapshot in corpus.snapshots(present):
        for sample in samples_at[snapshot.ref]:
            rows[sample.id] = answer_row(
                sample, run.answers.get(sample.id), snapshot, candidate_filter, rules
            )
    details = [rows[sample.id] for sample in samples]
    _look_up_wrong_paths(details, finder)
    problems = {
        "missing": [row["sample_id"] for row in details if row["status"] == MISSING],
        "failed": [row["sample_id"] for row in details if row["status"] == FAILED],
        "unknown_ids": [sample_id for sample_id in run.answers if sample_id not in rows],
        "repeated_ids": run.repeated_ids,
        "repeated_paths": [row["sample_id"] for row in details if row["repeated_paths"]],
        "paths_not_in_snapshot": [row["sample_id"] for row in details if row["paths_not_in_snapshot"]],
        "paths_unchecked": [sample.id for sample in unchecked],
    }
    about = About(
        mode="run",
        model=name,
        candidate_filter=candidate_filter,
        problems=problems,
        mrr_cutoff=mrr_cutoff(details),
        profile=corpus.profile,
    )
    if not rules.is_published:
        about["protocol"] = rules.protocol
    return Run(about, details)


def _look_up_wrong_paths(details: Sequence[SampleResult], finder: RepoFinder) -> None:
    """Tells a path that the corpus leaves out from one that does not exist."""
    rows = [row for row in details if row["paths_not_in_snapshot"]]
    for repo in {row["repo"] for row in rows}:
        of_repo = [row for row in rows if row["repo"] == repo]
        commits = [row["base_commit"] for row in of_repo]
        repository = finder.get_offline(repo, commits)
        if repository and not repository.missing_commits(commits):
            for row in of_repo:
                note_left_out(row, {entry.path for entry in repository.tree(row["base_commit"])})


def mrr_cutoff(details: Sequence[SampleResult]) -> int | None:
    """The run's depth, where some gold may lie beyond it and MRR is therefore a lower bound."""
    found_no_gold = any(
        row.get("ranked") and row["gold_files"] and not any(row["gold_ranks"].values()) for row in details
    )
    if not found_no_gold:
        return None
    return max(row.get("ranked") or 0 for row in details)
