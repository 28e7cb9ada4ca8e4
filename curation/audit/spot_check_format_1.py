"""What a stored plan of format 1 means. It drew from each repository and task, and judges each apart."""

from collections.abc import Mapping

from msgspec import Struct

from curation.audit.decisions import Decision
from curation.audit.verdicts import judged_digest
from curation.workspace.manifest import SpotCheckedGroup

# On each side of a 95% interval.
_TAIL = 0.025
_DIGITS = 4


class DrawnGroup(Struct, frozen=True, kw_only=True):
    """The candidates of one repository and task."""

    repo: str
    task: str
    # The digest of each, by its id. A candidate that has changed since is no member.
    members: dict[str, str]
    # The ids of those that are to be read.
    drawn: list[str]


def judge_group(group: DrawnGroup, decisions: Mapping[str, Decision], bar: float) -> SpotCheckedGroup:
    members = {
        sample_id: decisions[sample_id]
        for sample_id, digest in group.members.items()
        if sample_id in decisions and judged_digest(decisions[sample_id].sample) == digest
    }
    drawn = [members[sample_id] for sample_id in group.drawn if sample_id in members]
    read = [decision for decision in drawn if decision.is_settled]
    # The rest enter with the gold that was proposed, so one that needed a correction counts as wrong.
    right = sum(decision.gold_stood for decision in read)
    interval = None
    if len(read) == len(group.drawn):
        interval = precision_of_rest(size=len(group.members), read=len(read), right=right)
    passes = interval is not None and interval[0] >= bar
    unread = [sample_id for sample_id, decision in members.items() if decision.is_unread]
    return SpotCheckedGroup(
        repo=group.repo,
        task=group.task,
        size=len(group.members),
        drawn=len(group.drawn),
        read=sorted(decision.sample.id for decision in read),
        right=right,
        interval=interval,
        passes=passes,
        admitted=sorted(unread) if passes else [],
    )


def precision_of_rest(*, size: int, read: int, right: int) -> tuple[float, float] | None:
    """The exact 95% interval for the share of the unread that is right. None where all were read."""
    from scipy.stats import hypergeom

    rest = size - read
    if not rest:
        return None
    totals = list(range(right, right + rest + 1))
    not_too_few = hypergeom.sf(right - 1, size, totals, read) > _TAIL
    not_too_many = hypergeom.cdf(right, size, totals, read) > _TAIL
    plausible = [unread_right for unread_right, fits in enumerate(not_too_few & not_too_many) if fits]
    return round(plausible[0] / rest, _DIGITS), round(plausible[-1] / rest, _DIGITS)
