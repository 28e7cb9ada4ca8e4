"""Someone else's rankings: reading them, and scoring them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import UNSET, Struct, UnsetType

from curation.core.errors import DataError
from curation.core.files import read_text
from curation.core.jsonl import parse_records
from curation.core.records import from_valid_json, stored_format, text_or_object
from curation.core.schemas import require
from curation.corpus.corpus import Corpus
from curation.corpus.filters import FILTERS
from curation.corpus.snapshot import Chunk, Document, Snapshot
from curation.retrieval.protocol import Ranking
from curation.samples.sample import Sample, Span, by_snapshot
from curation.scoring.metrics import SELECTIVE_SUCCESS
from curation.scoring.protocol import Rules
from curation.scoring.records import About, SampleResult
from curation.scoring.run import PUBLISHED_RULES, Run, details_row
from curation.scoring.trec import path_of
from curation.workspace.fields import Positive, Text

_ANSWERED = ("", "ok", "success", "succeeded", "done", "completed")
_ABSTAINED = ("abstain", "abstained", "no_gold")
_MOST_WRONG_PATHS_LISTED = 20


class RankedFile(Struct, frozen=True, kw_only=True):
    """A file, or some of its lines."""

    path: Text
    start_line: Positive | UnsetType = UNSET
    end_line: Positive | UnsetType = UNSET


_BOTH_LINES_OR_NEITHER = {"start_line": ["end_line"], "end_line": ["start_line"]}
_Entry = Annotated[str | RankedFile, text_or_object("RankedFile", dependentRequired=_BOTH_LINES_OR_NEITHER)]


@stored_format("run")
class OutsideRow(Struct, frozen=True, kw_only=True):
    """A line of an outside run."""

    sample_id: Text
    # Best first.
    ranked_files: list[_Entry] | UnsetType | None = UNSET
    # Read where there is no `ranked_files`, so that a details file is a run too.
    top_files: list[_Entry] | None = None
    # ok, abstained, or any other word for a failure.
    status: str | None = None


@dataclass(frozen=True)
class Answer:
    """What the system said about one sample."""

    # Paths, or spans where the run names lines.
    items: list[str | Span] = field(default_factory=list)
    failed: bool = False


@dataclass(frozen=True)
class OutsideRun:
    """A run as it was read, not yet scored."""

    # By sample id. Of several rows with one id, the first counts.
    answers: dict[str, Answer]
    repeated_ids: list[str] = field(default_factory=list)

    def without(self, sample_ids: Set[str]) -> "OutsideRun":
        answers = {id_: answer for id_, answer in self.answers.items() if id_ not in sample_ids}
        return OutsideRun(answers, self.repeated_ids)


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


def _from_jsonl(text: str, path: Path) -> OutsideRun:
    answers = {}
    repeated_ids = []
    for record in parse_records(text, path):
        require("run", record.value, path, record.line)
        row = from_valid_json(OutsideRow, record.value, path, record.line)
        status = (row.status or "").strip().lower()
        entries = row.top_files if row.ranked_files is UNSET else row.ranked_files
        if status not in _ANSWERED:
            answer = Answer(failed=status not in _ABSTAINED)
        elif entries is None:
            raise DataError("the row has neither ranked_files nor top_files", path=path, line=record.line)
        else:
            answer = Answer([_item(entry) for entry in entries])
        sample_id = row.sample_id.strip()
        if sample_id in answers:
            repeated_ids.append(sample_id)
        else:
            answers[sample_id] = answer
    return OutsideRun(answers, repeated_ids)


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
            if math.isnan(float(score)):
                raise ValueError(score)
            hits_of[query].append(_TrecHit(-float(score), float(rank), path_of(document)))
        except ValueError:
            cause = "neither JSONL nor a TREC line (query, Q0, document, rank, score, name)"
            raise DataError(cause, path=path, line=number, fix="In a path, write a space as %20.") from None
    answers = {query: Answer([_item(hit.path) for hit in sorted(hits)]) for query, hits in hits_of.items()}
    return OutsideRun(answers)


def score_outside_run(
    run: OutsideRun,
    samples: Sequence[Sample],
    corpus: Corpus,
    *,
    name: str,
    candidate_filter: str = "all_files",
    rules: Rules = PUBLISHED_RULES,
) -> Run:
    """A sample that the run lacks or failed on scores zero. Without its snapshot, only its ranks are scored."""
    samples_at = by_snapshot(samples)
    absent = set(corpus.missing(list(samples_at)))
    present = [ref for ref in samples_at if ref not in absent]
    unchecked = [sample for sample in samples if sample.ref in absent]
    rows = {
        sample.id: _row(sample, run.answers.get(sample.id), None, candidate_filter, rules)
        for sample in unchecked
    }
    corpus.prepare(present)
    for snapshot in corpus.snapshots(present):
        for sample in samples_at[snapshot.ref]:
            rows[sample.id] = _row(sample, run.answers.get(sample.id), snapshot, candidate_filter, rules)
    details = [rows[sample.id] for sample in samples]
    problems = {
        "missing": [row["sample_id"] for row in details if row["status"] == "missing"],
        "failed": [row["sample_id"] for row in details if row["status"] == "failed"],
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


def mrr_cutoff(details: Sequence[SampleResult]) -> int | None:
    """The run's depth, where some gold may lie beyond it and MRR is therefore a lower bound."""
    found_no_gold = any(
        row.get("ranked") and row["gold_files"] and not any(row["gold_ranks"].values()) for row in details
    )
    if not found_no_gold:
        return None
    return max(row.get("ranked") or 0 for row in details)


def _row(
    sample: Sample, answer: Answer | None, snapshot: Snapshot | None, candidate_filter: str, rules: Rules
) -> SampleResult:
    is_candidate = FILTERS[candidate_filter]
    items = [item for item in answer.items if is_candidate(_path(item))] if answer else []
    if is_eligible := rules.eligibility(sample):
        items = [item for item in items if is_eligible(_path(item))]
    # A wrong path keeps its place, since an agent would have wasted that place too.
    files = list(dict.fromkeys(map(_path, items)))
    chunks = partial(_chunks, items, snapshot.files) if snapshot else None
    wrong_paths = [path for path in files if path not in snapshot.files] if snapshot else []
    row = details_row(sample, Ranking(files, chunks), snapshot, candidate_filter, rules=rules)
    row["status"] = _status(answer, files)
    row["ranked"] = len(files)
    row["repeated_paths"] = len(items) - len(set(items))
    row["paths_not_in_snapshot"] = wrong_paths[:_MOST_WRONG_PATHS_LISTED]
    # Saying nothing by accident does not count as abstaining.
    if answer is None or answer.failed:
        row["metrics"][SELECTIVE_SUCCESS] = 0.0
    return row


def _status(answer: Answer | None, files: Sequence[str]) -> str:
    if answer is None:
        return "missing"
    if answer.failed:
        return "failed"
    return "ok" if files else "abstained"


def _path(item: str | Span) -> str:
    return item if isinstance(item, str) else item.path


def _chunks(items: Sequence[str | Span], files: Mapping[str, Document]) -> Iterator[tuple[str, Chunk]]:
    """The text that each item puts into a budget: the lines that it names, or the file's first chunk."""
    for item in dict.fromkeys(items):
        document = files.get(_path(item))
        if document is None:
            continue
        if isinstance(item, str):
            yield item, document.head
        else:
            yield item.path, document.lines(item.start_line, item.end_line)
