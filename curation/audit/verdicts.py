"""The verdict log: append-only JSONL, fit for git."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Final, Literal

import msgspec
from msgspec import Meta

from curation.audit.terms import AuditorKind, Grade, VerdictName
from curation.core.files import locked, read_text, write_file
from curation.core.jsonl import digest, lines, read_records
from curation.core.records import from_valid_json, stored_format, to_json
from curation.core.schemas import require
from curation.samples.dates import parse_time
from curation.samples.sample import Sample

DIGEST_CHARS = 24
LOG_FORMAT: Final = 2
# That of a judge's lines, which an earlier arb would take for an auditor's.
JUDGE_FORMAT: Final = 3

_NonEmpty = Annotated[str, Meta(min_length=1)]


class Judgement(msgspec.Struct, frozen=True, kw_only=True):
    """What a line of `arb audit judge` holds besides its verdict. An answer that the judge did not give is None."""

    # The digest of its instructions.
    prompt: _NonEmpty
    gold_is_right: bool | None = None
    gold_is_complete: bool | None = None
    findable: bool | None = None
    tokens: int | None = None


@stored_format("verdict")
class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    """A line of the verdict log: what one auditor said of one sample."""

    # In format 1, proposed gold that was left ungraded stays gold. In format 2 it does not.
    schema_version: Literal[1, 2, 3]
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
    # Set for a judge's verdict, which counts only where no auditor has given one.
    judgement: Judgement | msgspec.UnsetType = msgspec.UNSET

    # The rest is for Label Studio, where an annotation can be edited and deleted. This is `<project>/<annotation>`.
    annotation: str = ""
    # Of an auditor's lines about one annotation, the one with the highest revision counts.
    revision: Annotated[int, Meta(ge=0)] = 0
    # Its author has deleted the annotation, or it is no verdict that can count.
    withdrawn: bool = False
    # Why it cannot, such as a mistyped path.
    refused: str | msgspec.UnsetType = msgspec.UNSET
    # The auditor whose annotation this one changed into their own.
    overwrote: str = ""

    @property
    def key(self) -> tuple[str, str, str, bool]:
        """What the verdicts share of which only the latest counts."""
        return self.sample_id, self.digest, self.auditor, self.adjudicates

    @property
    def timestamp(self) -> float:
        moment = parse_time(self.time)
        return moment.timestamp() if moment else 0

    def gold(self, sample: Sample) -> list[str]:
        """The sample's gold by this verdict. No judge knows better than a proof."""
        if self.judgement and sample.is_proven:
            return sorted(sample.gold_files)
        graded = [path for path, grade in self.grades.items() if grade is Grade.GOLD]
        return sorted([*graded, *self.ungraded_gold(sample)])

    def ungraded_gold(self, sample: Sample) -> list[str]:
        """The gold that the auditor did not choose, but that format 1 lets stand."""
        if self.schema_version > 1:
            return []
        return [path for path in sample.gold_files if path not in self.grades]


def judged_digest(sample: Sample) -> str:
    """A digest of all that an auditor judges."""
    judged = [sample.task.name, sample.ref, sample.query.fields, sorted(sample.gold_files)]
    return digest([*judged, *sorted(sample.pooled_files)])[:DIGEST_CHARS]


def read_log(path: Path) -> list[Verdict]:
    verdicts = []
    for record in read_records(path):
        # People edit and merge logs, and the schema's errors list the values that are allowed.
        require("verdict", record.value, path, record.line)
        verdicts.append(from_valid_json(Verdict, record.value, path, record.line))
    return verdicts


def read_log_so_far(path: Path | None) -> list[Verdict]:
    """Before the first pull or import there is no log yet."""
    return read_log(path) if path and path.exists() else []


def by_annotation(log: Iterable[Verdict]) -> dict[tuple[str, str], Verdict]:
    """Each auditor's last line about each annotation, oldest first. Git merges lines in any order."""
    annotated = [verdict for verdict in log if verdict.annotation]
    annotated.sort(key=lambda verdict: (verdict.revision, verdict.withdrawn, verdict.timestamp))
    last = {(verdict.annotation, verdict.auditor): verdict for verdict in annotated}
    return dict(sorted(last.items(), key=lambda item: item[1].revision))


def latest(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """Each auditor's last verdict on each sample that still stands, oldest first."""
    log = list(verdicts)
    # A refused verdict still takes the place of its auditor's earlier ones.
    standing = [
        verdict for verdict in by_annotation(log).values() if verdict.refused or not verdict.withdrawn
    ]
    others = _not_pulled_again([verdict for verdict in log if not verdict.annotation], log)
    ordered = sorted([*others, *standing], key=lambda verdict: (verdict.timestamp, verdict.annotation))
    last = {verdict.key: verdict for verdict in ordered}
    return [verdict for verdict in ordered if last[verdict.key] is verdict and not verdict.withdrawn]


def _not_pulled_again(verdicts: Sequence[Verdict], log: Sequence[Verdict]) -> list[Verdict]:
    """The verdicts, without the lines of format 1 that a line with an annotation repeats in time or auditor."""
    annotated = [verdict for verdict in log if verdict.annotation]
    moments = {(verdict.sample_id, verdict.timestamp) for verdict in annotated}
    last_pulled = {
        verdict.key: verdict.timestamp for verdict in sorted(annotated, key=lambda each: each.timestamp)
    }

    def yields(verdict: Verdict) -> bool:
        is_same_moment = (verdict.sample_id, verdict.timestamp) in moments
        is_older = verdict.key in last_pulled and verdict.timestamp <= last_pulled[verdict.key]
        return verdict.schema_version == 1 and (is_same_moment or is_older)

    return [verdict for verdict in verdicts if not yields(verdict)]


def extend_log(path: Path, new_lines: Callable[[list[Verdict]], list[Verdict]]) -> list[Verdict]:
    """Add the lines that follow from those that the log has, and return them. Earlier lines never change."""
    with locked(path):
        new = new_lines(read_log_so_far(path))
        if path.exists() and not new:
            return []
        _write_more(path, new)
    return new


def _write_more(path: Path, verdicts: Iterable[Verdict]) -> None:
    text = read_text(path) if path.exists() else ""
    if text and not text.endswith("\n"):
        text += "\n"
    # Rewriting the whole file means that neither a kill nor a full disk can tear a line.
    write_file(path, text + lines(to_json(verdict) for verdict in verdicts))


def add_to_log(path: Path, verdict: Verdict) -> None:
    """Add one line without checking the others, for a caller that adds thousands."""
    with locked(path):
        _write_more(path, [verdict])


def append_to_log(path: Path, verdicts: Iterable[Verdict]) -> list[Verdict]:
    """Add the verdicts that the log does not hold already, and return them."""
    return extend_log(path, lambda logged: _not_logged(verdicts, logged))


def _not_logged(verdicts: Iterable[Verdict], logged: Sequence[Verdict]) -> list[Verdict]:
    """The verdicts that were never logged, and that differ from the auditor's last one in more than time."""
    logged_before = {_identity(verdict) for verdict in logged}
    last_logged = {verdict.key: verdict for verdict in latest(logged)}
    new = []
    for verdict in latest(verdicts):
        last = last_logged.get(verdict.key)
        says_the_same = last is not None and verdict == msgspec.structs.replace(
            last, time=verdict.time, schema_version=verdict.schema_version
        )
        if not says_the_same and _identity(verdict) not in logged_before:
            new.append(verdict)
    return new


def _identity(verdict: Verdict) -> tuple[object, ...]:
    return verdict.key, verdict.time, verdict.verdict, frozenset(verdict.grades.items())
