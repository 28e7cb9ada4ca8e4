"""One sample as abstention sees it: whether it has gold, how sure the system was, and what it found."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec import Struct

from curation.core.errors import DataError
from curation.core.jsonl import read_records
from curation.core.records import from_json
from curation.samples.tasks.abstention import WRONG_REPO
from curation.scoring.records import Metrics, SampleResult
from curation.scoring.run import FAILED, MISSING

Label = Literal["positive", "no_gold"]


@dataclass(frozen=True)
class Prediction:
    sample_id: str
    repo: str
    has_gold: bool
    confidence: float
    # Recall@20, if the system answers.
    recall: float = 0
    no_gold_reason: str | None = None

    @property
    def label(self) -> Label:
        return "positive" if self.has_gold else "no_gold"

    @property
    def is_made_up(self) -> bool:
        return self.no_gold_reason == WRONG_REPO


class _DetailsLine(Struct, frozen=True, kw_only=True):
    """What is read of a line of details, selective or not."""

    sample_id: str
    repo: str
    confidence: float | None = None
    label: Label | None = None
    gold_files: list[str] = []
    top_files: list[str] = []
    no_gold_reason: str | None = None
    metrics: Metrics = {}
    status: str | None = None

    @property
    def has_gold(self) -> bool:
        return self.label == "positive" if self.label else bool(self.gold_files)


def cases_of(details: Iterable[SampleResult]) -> list[Prediction] | None:
    """A run's cases, or None where the system ranks files without saying how sure it is."""
    return _cases([from_json(_DetailsLine, dict(row)) for row in details])


def read_cases(path: Path) -> list[Prediction]:
    rows = [from_json(_DetailsLine, record.value, path, record.line) for record in read_records(path)]
    ids = [row.sample_id for row in rows]
    if len(set(ids)) < len(ids):
        raise DataError("these details hold a duplicate sample", path=path)
    cases = _cases(rows)
    if not cases:
        fix = "Write them with `arb eval-selective`, or score a run whose rows have a `confidence`."
        raise DataError("these details have no confidences", path=path, fix=fix)
    return cases


def _cases(rows: list[_DetailsLine]) -> list[Prediction] | None:
    stated = [row.confidence for row in rows if row.confidence is not None]
    if not stated or any(row.confidence is None and row.top_files for row in rows):
        return None
    below_all = min(*stated, 1) - 1
    above_all = max(stated) + 1

    def confidence_of(row: _DetailsLine) -> float:
        if row.confidence is not None:
            return row.confidence
        # A crash is no abstention, so it must earn nothing on a sample without gold.
        if row.status in (FAILED, MISSING) and not row.has_gold:
            return above_all
        # A system that ranked nothing was less sure than it ever was otherwise.
        return below_all

    return [
        Prediction(
            sample_id=row.sample_id,
            repo=row.repo,
            has_gold=row.has_gold,
            confidence=confidence_of(row),
            recall=row.metrics.get("Recall@20", 0),
            no_gold_reason=row.no_gold_reason,
        )
        for row in rows
    ]
