"""What the verdicts on a sample add up to, and the sample with their corrections."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TypedDict

from curation.audit.terms import Grade, VerdictName
from curation.audit.verdicts import Verdict, judged_digest, latest
from curation.checks.reasons import Reason
from curation.core.errors import some
from curation.samples.sample import POOL, Sample


class State(StrEnum):
    """Where a sample's audit stands."""

    PENDING = "pending"
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    DISPUTED = "disputed"


class NamedAuditor(TypedDict):
    """An auditor, as a release names them."""

    name: str
    # human or model
    kind: str


class AuditRecord(TypedDict):
    """The `audit` object of an accepted sample."""

    verdict: str
    notes: str
    auditors: list[NamedAuditor]
    adjudicated: bool


@dataclass(frozen=True)
class Decision:
    """A sample with its verdicts."""

    sample: Sample
    # Each auditor's latest verdict on the sample in its present form, oldest first.
    verdicts: Sequence[Verdict]
    # The verdicts that another auditor's edit replaced, where the log had them by then.
    overwritten: Sequence[Verdict] = ()
    # How many verdicts are on an earlier form of it.
    outdated: int = 0

    @property
    def all_verdicts(self) -> list[Verdict]:
        return [*self.overwritten, *self.verdicts]

    @property
    def deciding(self) -> Sequence[Verdict]:
        """The verdicts that count: the last adjudicator's, or else everyone's."""
        adjudications = [verdict for verdict in self.verdicts if verdict.adjudicates]
        return [adjudications[-1]] if adjudications else self.verdicts

    @property
    def state(self) -> State:
        deciding = self.deciding
        if not deciding:
            return State.PENDING
        if self.has_lost_a_verdict:
            return State.DISPUTED
        accepting = [verdict for verdict in deciding if verdict.verdict == VerdictName.VALID]
        if not accepting:
            return State.REJECTED
        gold_sets = {tuple(verdict.gold(self.sample)) for verdict in accepting}
        if len(accepting) < len(deciding) or len(gold_sets) > 1:
            return State.DISPUTED
        awaits_others = any(
            len(deciding) < verdict.overlap and not verdict.adjudicates for verdict in deciding
        )
        if not self.gold and not self.sample.no_gold:
            return State.REJECTED
        return State.PENDING if awaits_others else State.ACCEPTED

    @property
    def has_lost_a_verdict(self) -> bool:
        """Whether an auditor's only verdict was overwritten. The server no longer knows what it was."""
        heard = {verdict.auditor for verdict in self.verdicts}
        overwritten = {verdict.overwrote for verdict in self.deciding if not verdict.adjudicates} - {""}
        return not overwritten <= heard

    @property
    def is_unread(self) -> bool:
        return not self.verdicts

    @property
    def gold_stood(self) -> bool:
        """Whether the sample is accepted with the gold that was proposed."""
        return self.state is State.ACCEPTED and self.gold == sorted(self.sample.gold_files)

    @property
    def unchosen_gold(self) -> list[str]:
        """Gold that stands only because a line of format 1 leaves it ungraded, as a blind audit may have."""
        accepting = [verdict for verdict in self.deciding if verdict.verdict == VerdictName.VALID]
        return sorted({path for verdict in accepting for path in verdict.ungraded_gold(self.sample)})

    @property
    def reason(self) -> Reason:
        """Why a rejected sample was rejected: a leak if any auditor found one, else the most frequent verdict."""
        names = [verdict.verdict for verdict in self.deciding if verdict.verdict != VerdictName.VALID]
        if VerdictName.LEAKED in names:
            return Reason.LEAKED
        # Valid, but with no file graded as gold.
        if not names:
            return Reason.NO_GOLD
        return Reason(max(names, key=names.count))

    @property
    def gold(self) -> list[str]:
        """The gold on which the auditors of an accepted sample agree."""
        return self.deciding[0].gold(self.sample)

    def corrected(self) -> Sample:
        """An accepted sample with the auditors' gold, and the other grades on which they all agree."""
        sample = self.sample.with_gold(self.gold)
        supporting = self._regraded(sample.paths("supporting_files"), Grade.SUPPORTING)
        sample = sample.updated(gold={"supporting_files": supporting})
        hard_negatives = self._regraded(sample.hard_negatives, Grade.HARD_NEGATIVE)
        sample = sample.with_optional("hard_negative_files", hard_negatives)
        if self.gold and sample.no_gold:
            sample = sample.updated(gold={"no_gold": False})
        if irrelevant := self._regraded(sample.paths("irrelevant_files"), Grade.IRRELEVANT):
            sample = sample.updated(gold={"irrelevant_files": irrelevant})
        record = self._audit_record()
        if sample.pooled_files:
            # Those who audited it for the version that was pooled keep their credit.
            earlier = (sample.row.get("audit") or {}).get("auditors", [])
            record["auditors"] = [*earlier, *(each for each in record["auditors"] if each not in earlier)]
            metadata = {key: value for key, value in sample.metadata.items() if key != POOL}
            sample = Sample(sample.row | {"metadata": metadata})
        return sample.updated(audit=dict(record))

    def _regraded(self, proposed: Iterable[str], grade: Grade) -> list[str]:
        """The proposed paths that nobody graded, and those to which all who graded them gave this grade."""
        grades_by_path: defaultdict[str, set[Grade]] = defaultdict(set)
        for verdict in self.deciding:
            for path, given in verdict.grades.items():
                grades_by_path[path].add(given)
        ungraded = {path for path in proposed if path not in grades_by_path}
        agreed = {path for path, grades in grades_by_path.items() if grades == {grade}}
        return sorted(ungraded | agreed)

    def _audit_record(self) -> AuditRecord:
        deciding = self.deciding
        return AuditRecord(
            verdict=VerdictName.VALID.value,
            notes="\n".join(verdict.notes for verdict in deciding if verdict.notes),
            auditors=[
                NamedAuditor(name=public_name(verdict.auditor), kind=verdict.auditor_kind.value)
                for verdict in deciding
            ],
            adjudicated=deciding[0].adjudicates,
        )


def decide(samples: Iterable[Sample], log: Iterable[Verdict]) -> list[Decision]:
    """A decision for each sample. Verdicts on an earlier form of it do not count."""
    lines = list(log)
    by_sample: defaultdict[str, list[Verdict]] = defaultdict(list)
    for verdict in latest(lines):
        by_sample[verdict.sample_id].append(verdict)
    last_lines = {
        (line.annotation, line.auditor): line for line in sorted(lines, key=lambda line: line.revision)
    }
    decisions = []
    for sample in samples:
        digest = judged_digest(sample)
        verdicts = [verdict for verdict in by_sample[sample.id] if verdict.digest == digest]
        replaced = [(verdict.annotation, verdict.overwrote) for verdict in verdicts]
        overwritten = [last_lines[key] for key in replaced if key in last_lines]
        decisions.append(Decision(sample, verdicts, overwritten, len(by_sample[sample.id]) - len(verdicts)))
    return decisions


def gold_stood(decisions: Iterable[Decision]) -> dict[str, bool]:
    """Whether it was accepted as it was proposed, for each sample that auditors have settled, by its id."""
    settled = (each for each in decisions if each.state in (State.ACCEPTED, State.REJECTED))
    return {each.sample.id: each.gold_stood for each in settled}


def unchosen_gold_warning(decisions: Iterable[Decision]) -> str | None:
    ids = [decision.sample.id for decision in decisions if decision.unchosen_gold]
    if not ids:
        return None
    return (
        f"{len(ids)} samples keep proposed gold that their auditors left ungraded, as lines of format 1 mean it: "
        f"{some(ids)}. If the audit was blind, nobody chose that gold. Pulling again settles it, where the server "
        "still has those verdicts."
    )


def public_name(auditor: str) -> str:
    """An auditor's name for a release, which must not carry the e-mail address that Label Studio knows them by."""
    return auditor.partition("@")[0]
