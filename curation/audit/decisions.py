"""What the verdicts on a sample add up to, and the sample with their corrections."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TypedDict

from curation.audit.terms import Grade, VerdictName
from curation.audit.verdicts import Verdict, by_annotation, judged_digest, latest
from curation.checks.reasons import Reason
from curation.core.errors import some
from curation.samples.sample import POOL, Sample

_JUDGES_SAY = 0.6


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
    # The last verdict that `arb audit judge` gave on it.
    judged: Verdict | None = None
    # The auditors whose last choice is not known, since someone changed their annotation on a server that allows it.
    unheard: Sequence[str] = ()
    # How many verdicts are on an earlier form of it.
    outdated: int = 0

    @property
    def all_verdicts(self) -> list[Verdict]:
        return [*filter(None, [self.judged]), *self.verdicts]

    @property
    def by_auditors(self) -> "Decision":
        """Where it stands without the judge."""
        return replace(self, judged=None)

    @property
    def deciding(self) -> Sequence[Verdict]:
        """The verdicts that count: the last adjudicator's, or else every auditor's, or else the judge's."""
        adjudications = [verdict for verdict in self.verdicts if verdict.adjudicates]
        return adjudications[-1:] or self.verdicts or self.all_verdicts

    @property
    def promise(self) -> float:
        """How likely it is to be right as it was proposed, from 0 to 1. The judge counts for more than the miner."""
        if self.judged is None:
            return self.sample.strength
        return _JUDGES_SAY * bool(self.judge_lets_stand) + (1 - _JUDGES_SAY) * self.sample.strength

    @property
    def judge_lets_stand(self) -> bool | None:
        return Decision(self.sample, [], self.judged).gold_stood if self.judged else None

    @property
    def state(self) -> State:
        deciding = self.deciding
        if self.unheard and not any(verdict.adjudicates for verdict in deciding):
            return State.DISPUTED
        if not deciding:
            return State.PENDING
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
    def is_settled(self) -> bool:
        return self.state in (State.ACCEPTED, State.REJECTED)

    @property
    def is_unread(self) -> bool:
        """No auditor has given a verdict, whatever the judge has."""
        return not self.verdicts and not self.unheard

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
        sample = sample.with_supporting(self._regraded(sample.supporting_files, Grade.SUPPORTING))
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
    unheard = _unheard(lines)
    decisions = []
    for sample in samples:
        digest = judged_digest(sample)
        current = [verdict for verdict in by_sample[sample.id] if verdict.digest == digest]
        judged = [verdict for verdict in current if verdict.judgement]
        decisions.append(
            Decision(
                sample,
                [verdict for verdict in current if not verdict.judgement],
                judged[-1] if judged else None,
                sorted(unheard[sample.id, digest]),
                outdated=len(by_sample[sample.id]) - len(current),
            )
        )
    return decisions


def _unheard(log: Sequence[Verdict]) -> defaultdict[tuple[str, str], set[str]]:
    """By sample and digest, those whose annotation was overwritten, and who have said nothing since.

    They may have changed it after the last pull. A verdict that was refused is there to be mended.
    """
    last_lines = by_annotation(log)
    spoke_at: dict[tuple[str, str, str, bool], float] = {}
    for line in log:
        spoke_at[line.key] = max(spoke_at.get(line.key, 0), line.timestamp)
    unheard = defaultdict(set)
    for line in last_lines.values():
        theirs = last_lines.get((line.annotation, line.overwrote))
        is_heard = spoke_at.get((line.sample_id, line.digest, line.overwrote, False), 0) > line.timestamp
        if line.overwrote and not (line.adjudicates or is_heard or (theirs and theirs.refused)):
            unheard[line.sample_id, line.digest].add(line.overwrote)
    return unheard


def most_doubtful_first(decisions: Iterable[Decision]) -> list[Decision]:
    return sorted(decisions, key=lambda decision: decision.promise)


def gold_stood(decisions: Iterable[Decision]) -> dict[str, bool]:
    """Whether it was accepted as it was proposed, for each sample that auditors have settled, by its id."""
    read = (each.by_auditors for each in decisions)
    return {each.sample.id: each.gold_stood for each in read if each.is_settled}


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
