"""Which candidates the audit lets into a version."""

from collections.abc import Iterator, Sequence

from curation.audit.decisions import Decision, State
from curation.audit.spot_check import admitted_unread
from curation.audit.terms import VerdictName
from curation.audit.verdicts import Verdict, latest
from curation.checks.gates import Drop
from curation.checks.reasons import Reason
from curation.samples.sample import Sample
from curation.workspace.manifest import SpotCheckedGroup


def apply_verdicts(
    decisions: Sequence[Decision],
    log: Sequence[Verdict],
    groups: Sequence[SpotCheckedGroup],
    *,
    allow_unaudited: bool,
) -> Iterator[Sample | Drop]:
    """Each candidate with its auditors' corrections, or why it stays out. `groups` are those of a spot check."""
    once_leaked = {verdict.sample_id for verdict in latest(log) if verdict.verdict == VerdictName.LEAKED}
    admitted = {sample_id for group in groups for sample_id in group.admitted}
    group_of = {(group.repo, group.task): group for group in groups}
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
            yield Drop(
                Reason.UNAUDITED,
                _why_pending(decision, group_of.get((sample.repo, sample.task.name))),
                sample,
            )


def _settled(decision: Decision) -> Sample | Drop | None:
    sample = decision.sample
    if decision.state is State.ACCEPTED:
        return decision.corrected()
    if decision.state is State.REJECTED:
        return Drop(decision.reason, "the auditors' verdict", sample)
    if decision.state is State.DISPUTED:
        return Drop(Reason.DISPUTED, "awaits an adjudicator: `arb audit push --disputed`", sample)
    own_verdict = (sample.row.get("audit") or {}).get("verdict")
    if own_verdict in tuple(VerdictName) and own_verdict != VerdictName.VALID:
        return Drop(Reason(own_verdict), "the row's own verdict", sample)
    return None


def _why_pending(decision: Decision, group: SpotCheckedGroup | None) -> str:
    if decision.verdicts:
        return "awaits a further auditor"
    if decision.outdated:
        return "has changed since it was judged"
    if group is None:
        return "has no accepting verdict yet"
    if group.passes:
        return "is not as it was when the spot check was drawn"
    if group.interval is None:
        return f"its group's spot check has {len(group.read)} of {group.drawn} verdicts"
    return f"its group's precision may be as low as {group.interval[0]:.0%}"
