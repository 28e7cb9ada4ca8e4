"""Which candidates the audit lets into a version."""

from collections.abc import Iterator, Sequence

from curation.audit.decisions import Decision, State
from curation.audit.spot_check import admitted_unread
from curation.audit.terms import VerdictName
from curation.audit.verdicts import Verdict, latest
from curation.checks.gates import Drop
from curation.checks.reasons import Reason
from curation.samples.sample import Sample
from curation.workspace.manifest import SpotCheck, SpotCheckedGroup, TaskEstimate


def apply_verdicts(
    decisions: Sequence[Decision],
    log: Sequence[Verdict],
    check: SpotCheck | None,
    *,
    allow_unaudited: bool,
) -> Iterator[Sample | Drop]:
    """Each candidate with its auditors' corrections, or why it stays out."""
    once_leaked = {verdict.sample_id for verdict in latest(log) if verdict.verdict == VerdictName.LEAKED}
    parts = check.parts if check else []
    admitted = {sample_id for part in parts for sample_id in part.admitted}
    for decision in decisions:
        sample = decision.sample
        if settled := _settled(decision):
            yield settled
        elif sample.id in once_leaked:
            yield Drop(Reason.LEAKED, "an earlier form of it was judged so; audit it again", sample)
        elif sample.id in admitted:
            yield admitted_unread(sample)
        elif allow_unaudited:
            yield sample
        else:
            yield Drop(Reason.UNAUDITED, _why_pending(decision, parts), sample)


def _settled(decision: Decision) -> Sample | Drop | None:
    sample = decision.sample
    if decision.state is State.ACCEPTED:
        return decision.corrected()
    if decision.state is State.REJECTED:
        return Drop(
            decision.reason, "the judge's verdict" if decision.is_unread else "the auditors' verdict", sample
        )
    if decision.state is State.DISPUTED:
        return Drop(Reason.DISPUTED, "awaits an adjudicator: `arb audit push --disputed`", sample)
    own_verdict = (sample.row.get("audit") or {}).get("verdict")
    if own_verdict in tuple(VerdictName) and own_verdict != VerdictName.VALID:
        return Drop(Reason(own_verdict), "the row's own verdict", sample)
    return None


def _why_pending(decision: Decision, parts: Sequence[SpotCheckedGroup | TaskEstimate]) -> str:
    sample = decision.sample
    if decision.verdicts:
        return "awaits a further auditor"
    if decision.outdated:
        return "has changed since it was judged"
    for part in parts:
        if part.task != sample.task.name or (isinstance(part, SpotCheckedGroup) and part.repo != sample.repo):
            continue
        if part.admitted:
            return "is not among those that the spot check vouches for"
        if part.interval is None:
            return f"its spot check has {len(part.read)} of {part.drawn} verdicts"
        return f"by its spot check, the precision may be as low as {part.interval[0]:.0%}"
    return "has no accepting verdict yet"
