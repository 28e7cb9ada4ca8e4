"""What the verdicts on a sample come to, and the sample as they leave it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from curation.audit.verdicts import HARD_NEGATIVE, SUPPORTING, VALID, Verdict, judged_digest, latest
from curation.samples.sample import Sample


class State(StrEnum):
    PENDING = "pending"
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    DISPUTED = "disputed"


@dataclass(frozen=True)
class Decision:
    sample: Sample
    # Every standing verdict on the sample as it now is.
    verdicts: Sequence[Verdict]

    @property
    def deciding(self) -> Sequence[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.adjudicates][-1:] or self.verdicts

    @property
    def state(self) -> State:
        outcomes = {tuple(v.gold(self.sample)) if v.verdict == VALID else None for v in self.deciding}
        if len(outcomes) > 1:
            return State.DISPUTED
        if outcomes == {None}:
            return State.REJECTED
        awaited = not outcomes or any(
            len(self.deciding) < v.overlap and not v.adjudicates for v in self.deciding
        )
        return State.PENDING if awaited else State.ACCEPTED

    @property
    def reason(self) -> str:
        """Why it was rejected."""
        reasons = [verdict.verdict for verdict in self.deciding if verdict.verdict != VALID]
        return "leaked" if "leaked" in reasons else max(reasons, key=reasons.count, default="")

    def corrected(self) -> Sample:
        """An accepted sample with the auditors' gold, and the lesser grades on which they all agree."""
        deciding = self.deciding
        graded = {path for verdict in deciding for path in verdict.grades}
        grades = {
            path: {verdict.grades[path] for verdict in deciding if path in verdict.grades} for path in graded
        }

        def regraded(before: Iterable[str], grade: str) -> list[str]:
            return sorted({*(set(before) - graded), *(path for path in graded if grades[path] == {grade})})

        gold = deciding[0].gold(self.sample)
        sample = self.sample.with_gold(gold)
        sample = sample.updated(
            gold={"supporting_files": regraded(sample.paths("supporting_files"), SUPPORTING)}
        )
        sample = sample.with_optional("hard_negative_files", regraded(sample.hard_negatives, HARD_NEGATIVE))
        if gold and sample.no_gold:
            sample = sample.updated(gold={"no_gold": False})
        audit = {
            "verdict": VALID,
            "notes": "\n".join(verdict.notes for verdict in deciding if verdict.notes),
            "auditors": [{"name": public_name(v.auditor), "kind": v.auditor_kind} for v in deciding],
            "adjudicated": deciding[0].adjudicates,
        }
        return sample.updated(audit=audit)


def decide(samples: Iterable[Sample], log: Iterable[Verdict]) -> list[Decision]:
    standing: defaultdict[tuple[str, str], list[Verdict]] = defaultdict(list)
    for verdict in latest(log):
        standing[verdict.sample_id, verdict.digest].append(verdict)
    return [Decision(sample, standing[sample.id, judged_digest(sample)]) for sample in samples]


def public_name(auditor: str) -> str:
    """Label Studio knows auditors by their e-mail address, which a release must not carry."""
    return auditor.partition("@")[0]
