"""The verdict log: append-only JSONL, fit for git."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path

from curation.core.files import locked, read_text, write_file
from curation.core.jsonl import digest, lines, parse_records
from curation.core.schemas import require
from curation.samples.sample import Sample, parse_time

VALID = "valid"
VERDICTS = (VALID, "noisy", "leaked", "ambiguous", "too_easy", "duplicate", "not_root_cause")
GOLD, SUPPORTING, HARD_NEGATIVE, IRRELEVANT = GRADES = ("gold", "supporting", "hard_negative", "irrelevant")
_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Verdict:
    sample_id: str
    # Of what was judged, so that a candidate which changes is audited anew.
    digest: str
    auditor: str
    # human or model
    auditor_kind: str
    verdict: str
    time: str
    grades: Mapping[str, str] = field(default_factory=dict)
    notes: str = ""
    adjudicates: bool = False
    # How many auditors were asked.
    overlap: int = 1
    seconds: float | None = None

    @property
    def key(self) -> tuple[str, str, str, bool]:
        return self.sample_id, self.digest, self.auditor, self.adjudicates

    def gold(self, sample: Sample) -> list[str]:
        """Proposed gold stays unless it was graded otherwise."""
        grades = dict.fromkeys(sample.gold_files, GOLD) | dict(self.grades)
        return sorted(path for path, grade in grades.items() if grade == GOLD)


def judged_digest(sample: Sample) -> str:
    return digest([sample.task.name, sample.ref, sample.query.fields, sorted(sample.gold_files)])[:24]


def read_log(path: Path) -> list[Verdict]:
    verdicts = []
    for record in parse_records(read_text(path), path):
        require("verdict", record.value, path, record.line)
        verdicts.append(
            Verdict(**{f.name: record.value[f.name] for f in fields(Verdict) if f.name in record.value})
        )
    return verdicts


def latest(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """Each auditor's last word on each sample, oldest first. Time decides, since git may merge lines in any order."""
    ordered = sorted(
        verdicts, key=lambda verdict: moment.timestamp() if (moment := parse_time(verdict.time)) else 0
    )
    last = {verdict.key: verdict for verdict in ordered}
    return [verdict for verdict in ordered if last[verdict.key] is verdict]


def append_to_log(path: Path, verdicts: Iterable[Verdict]) -> list[Verdict]:
    """Add what the log does not say already, and return that. Earlier lines never change."""
    with locked(path):
        logged = read_log(path) if path.exists() else []
        standing = {verdict.key: verdict for verdict in latest(logged)}
        seen = {(verdict.key, verdict.time, verdict.verdict, digest(verdict.grades)) for verdict in logged}
        new = [
            verdict
            for verdict in latest(verdicts)
            if (verdict.key, verdict.time, verdict.verdict, digest(verdict.grades)) not in seen
            and not (verdict.key in standing and replace(standing[verdict.key], time=verdict.time) == verdict)
        ]
        # Rewriting the whole file means that neither a kill nor a full disk can tear a line.
        earlier = read_text(path) if path.exists() else ""
        rows = ({"schema_version": _FORMAT_VERSION} | asdict(verdict) for verdict in new)
        if new or not path.exists():
            write_file(path, earlier + "\n" * (earlier[-1:] not in ("", "\n")) + lines(rows))
    return new
