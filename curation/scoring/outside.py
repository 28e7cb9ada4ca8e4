"""Someone else's rankings: reading them, and scoring them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from curation.core.errors import DataError
from curation.core.files import read_text
from curation.core.jsonl import Json, parse_records
from curation.core.schemas import require
from curation.corpus.corpus import Corpus
from curation.corpus.filters import FILTERS
from curation.corpus.snapshot import Chunk, Document, Snapshot
from curation.retrieval.protocol import Ranking
from curation.samples.sample import Sample, Span, by_snapshot
from curation.scoring.metrics import SELECTIVE_SUCCESS
from curation.scoring.run import Run, details_row
from curation.scoring.trec import path_of

_ANSWERED = ("", "ok", "success", "succeeded", "done", "completed")
_ABSTAINED = ("abstain", "abstained", "no_gold")


@dataclass
class Answer:
    # Paths, or spans where the run names lines.
    items: list[str | Span] = field(default_factory=list)
    failed: bool = False


@dataclass
class OutsideRun:
    answers: dict[str, Answer] = field(default_factory=dict)
    repeated_ids: list[str] = field(default_factory=list)


def read_outside_run(path: Path) -> OutsideRun:
    text = read_text(path)
    run = (
        _from_jsonl(text, path)
        if path.suffix in (".jsonl", ".json") or text.lstrip()[:1] in "{["
        else _from_trec(text, path)
    )
    if not run.answers:
        raise DataError("the run is empty", path=path)
    return run


def _from_jsonl(text: str, path: Path) -> OutsideRun:
    run = OutsideRun()
    for record in parse_records(text, path):
        require("run", row := record.value, path, record.line)
        status, ranked = (
            str(row.get("status") or "").strip().lower(),
            row.get("ranked_files", row.get("top_files")),
        )
        if ranked is None and status in _ANSWERED:
            raise DataError("the row has neither ranked_files nor top_files", path=path, line=record.line)
        items = [_item(entry) for entry in ranked or ()] if status in _ANSWERED else []
        if (sample_id := row["sample_id"].strip()) in run.answers:
            run.repeated_ids.append(sample_id)
        run.answers.setdefault(sample_id, Answer(items, failed=status not in (*_ANSWERED, *_ABSTAINED)))
    return run


def _item(entry: str | Json) -> str | Span:
    path = (entry if isinstance(entry, str) else entry["path"]).strip().replace("\\", "/").removeprefix("./")
    return Span.of(path, entry) if isinstance(entry, dict) and "end_line" in entry else path


def _from_trec(text: str, path: Path) -> OutsideRun:
    """By score, as trec_eval has it; ties go by the stated rank."""
    hits: defaultdict[str, list[tuple[float, float, str]]] = defaultdict(list)
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.startswith("#"):
            try:
                query, _, document, rank, score, _ = line.split()
                hits[query].append((-float(score), float(rank), path_of(document)))
                if math.isnan(float(score)):
                    raise ValueError(score)
            except ValueError:
                cause = "neither JSONL nor a TREC line (query, Q0, document, rank, score, name)"
                raise DataError(
                    cause, path=path, line=number, fix="In a path, write a space as %20."
                ) from None
    return OutsideRun({query: Answer([_item(hit[2]) for hit in sorted(its)]) for query, its in hits.items()})


def score_outside_run(
    run: OutsideRun,
    samples: Sequence[Sample],
    corpus: Corpus | None,
    name: str,
    candidate_filter: str = "all_files",
) -> Run:
    """A sample that the run lacks or failed on scores zero. Without its snapshot, only its ranks are scored."""
    groups = by_snapshot(samples)
    refs = list(groups)
    absent = set(corpus.missing(refs) if corpus else refs)
    present = [ref for ref in refs if ref not in absent]
    rows = {sample.id: _row(sample, run.answers.get(sample.id), None, candidate_filter) for sample in samples}
    if corpus:
        corpus.prepare(present)
        for snapshot in corpus.snapshots(present):
            rows |= {
                sample.id: _row(sample, run.answers.get(sample.id), snapshot, candidate_filter)
                for sample in groups[snapshot.ref]
            }
    details = list(rows.values())
    problems = {
        "missing": [row["sample_id"] for row in details if row["status"] == "missing"],
        "failed": [row["sample_id"] for row in details if row["status"] == "failed"],
        "unknown_ids": [id_ for id_ in run.answers if id_ not in rows],
        "repeated_ids": run.repeated_ids,
        **{
            key: [row["sample_id"] for row in details if row[key]]
            for key in ("repeated_paths", "paths_not_in_snapshot")
        },
        "paths_unchecked": [sample.id for sample in samples if sample.ref in absent],
    }
    about = {"mode": "run", "model": name, "candidate_filter": candidate_filter, "problems": problems}
    return Run(
        about | {"mrr_cutoff": mrr_cutoff(details)} | ({"profile": corpus.profile} if corpus else {}), details
    )


def _row(sample: Sample, answer: Answer | None, snapshot: Snapshot | None, candidate_filter: str) -> Json:
    items = [item for item in (answer.items if answer else ()) if FILTERS[candidate_filter](_path(item))]
    # A wrong path keeps its place, since an agent would have wasted that place too.
    files = list(dict.fromkeys(map(_path, items)))
    chunks = partial(_chunks, items, snapshot.files) if snapshot else None
    row = details_row(sample, Ranking(files, chunks), snapshot, candidate_filter)
    status = "missing" if answer is None else "failed" if answer.failed else "ok" if files else "abstained"
    if status in ("missing", "failed"):
        row["metrics"][SELECTIVE_SUCCESS] = 0.0
    return row | {
        "status": status,
        "ranked": len(files),
        "repeated_paths": len(items) - len(set(items)),
        "paths_not_in_snapshot": [path for path in files if path not in snapshot.files][:20]
        if snapshot
        else [],
    }


def mrr_cutoff(details: Sequence[Json]) -> int | None:
    """The run's depth, where some gold may lie beyond it and MRR is therefore a lower bound."""
    unfinished = [
        row
        for row in details
        if row.get("ranked") and row["gold_files"] and not any(row["gold_ranks"].values())
    ]
    return max(row["ranked"] for row in details) if unfinished else None


def _path(item: str | Span) -> str:
    return item if isinstance(item, str) else item.path


def _chunks(items: Sequence[str | Span], files: Mapping[str, Document]) -> Iterator[tuple[str, Chunk]]:
    for item in dict.fromkeys(items):
        if document := files.get(_path(item)):
            yield (
                _path(item),
                document.head if isinstance(item, str) else document.lines(item.start_line, item.end_line),
            )
