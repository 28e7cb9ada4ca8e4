"""The verdict log: append-only JSONL, fit for git."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta

from curation.audit.terms import AuditorKind, Grade, VerdictName
from curation.core.files import locked, read_text, write_file
from curation.core.jsonl import digest, lines, read_records
from curation.core.records import stored_format, to_json
from curation.core.schemas import require
from curation.samples.sample import Sample, parse_time

VALID = VerdictName.VALID
VERDICTS = tuple(VerdictName)
DIGEST_CHARS = 24

_NonEmpty = Annotated[str, Meta(min_length=1)]


class VerdictKey(NamedTuple):
    """Of verdicts with the same key, only the latest counts."""

    sample_id: str
    digest: str
    auditor: str
    adjudicates: bool


@stored_format("verdict")
class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    """A line of the verdict log: what one auditor said of one sample."""

    schema_version: Literal[1]
    sample_id: _NonEmpty
    # A candidate that changes gets another digest, and so is audited anew.
    digest: Annotated[
        str, Meta(min_length=1, description="of the task, snapshot, query and proposed gold that were judged")
    ]
    auditor: _NonEmpty
    auditor_kind: AuditorKind
    # A member of `VerdictName`. All but `valid` are drop reasons too.
    verdict: Annotated[str, Meta(extra_json_schema={"enum": [name.value for name in VerdictName]})]
    time: Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\d", description="an ISO 8601 time")]
    # By path.
    grades: dict[str, Grade] = {}
    notes: str = ""
    # It settles a disagreement among other auditors.
    adjudicates: bool = False
    # How many auditors were asked.
    overlap: Annotated[int, Meta(ge=1)] = 1
    # How long the auditor took, where that is known.
    seconds: float | None = None

    @property
    def key(self) -> VerdictKey:
        return VerdictKey(self.sample_id, self.digest, self.auditor, self.adjudicates)

    def gold(self, sample: Sample) -> list[str]:
        """The sample's gold by this verdict. Proposed gold stays unless it was graded otherwise."""
        grades = dict.fromkeys(sample.gold_files, Grade.GOLD) | self.grades
        return sorted(path for path, grade in grades.items() if grade is Grade.GOLD)


def judged_digest(sample: Sample) -> str:
    """A digest of all that an auditor judges."""
    judged = [sample.task.name, sample.ref, sample.query.fields, sorted(sample.gold_files)]
    return digest(judged)[:DIGEST_CHARS]


def read_log(path: Path) -> list[Verdict]:
    verdicts = []
    for record in read_records(path):
        # People edit and merge logs, and the schema's errors list the values that are allowed.
        require("verdict", record.value, path, record.line)
        # Not strict, since JSON Schema counts 2.0 as an integer.
        verdicts.append(msgspec.convert(record.value, Verdict, strict=False))
    return verdicts


def latest(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """Each auditor's last verdict on each sample, oldest first. Time decides, since git merges lines in any order."""
    ordered = sorted(verdicts, key=_timestamp)
    last = {verdict.key: verdict for verdict in ordered}
    return [verdict for verdict in ordered if last[verdict.key] is verdict]


def append_to_log(path: Path, verdicts: Iterable[Verdict]) -> list[Verdict]:
    """Add the verdicts that the log does not hold already, and return them. Earlier lines never change."""
    with locked(path):
        if path.exists():
            new = _not_logged(verdicts, read_log(path))
            if not new:
                return []
            text = read_text(path)
        else:
            new = latest(verdicts)
            text = ""
        if text and not text.endswith("\n"):
            text += "\n"
        # Rewriting the whole file means that neither a kill nor a full disk can tear a line.
        write_file(path, text + lines(to_json(verdict) for verdict in new))
    return new


def _not_logged(verdicts: Iterable[Verdict], logged: Sequence[Verdict]) -> list[Verdict]:
    """The verdicts that were never logged, and that differ from the auditor's last one in more than time."""
    logged_before = {_identity(verdict) for verdict in logged}
    last_logged = {verdict.key: verdict for verdict in latest(logged)}
    new = []
    for verdict in latest(verdicts):
        last = last_logged.get(verdict.key)
        says_the_same = last is not None and msgspec.structs.replace(last, time=verdict.time) == verdict
        if not says_the_same and _identity(verdict) not in logged_before:
            new.append(verdict)
    return new


def _identity(verdict: Verdict) -> tuple[object, ...]:
    return verdict.key, verdict.time, verdict.verdict, frozenset(verdict.grades.items())


def _timestamp(verdict: Verdict) -> float:
    moment = parse_time(verdict.time)
    return moment.timestamp() if moment else 0
