"""Auditing a random share of each repository and task, and what that says of the rest."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from curation.audit.decisions import Decision, State
from curation.audit.terms import DEFAULT_MIN_PRECISION
from curation.audit.verdicts import judged_digest
from curation.core.errors import DataError
from curation.core.files import locked
from curation.core.jsonl import write_json, write_jsonl
from curation.core.records import read_checked, stored_format, to_json
from curation.samples.sample import SPOT_CHECK, Sample, stable_id
from curation.workspace.manifest import SpotCheckedGroup

_USUAL_LEAST = 20
_PLAN_SUFFIX = ".plan.json"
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


@stored_format("spot-check")
class SpotCheckPlan(Struct, frozen=True, kw_only=True):
    """<name>.plan.json: what was drawn from what. It is fixed before any verdict, so that the estimate is honest."""

    schema_version: Literal[1]
    seed: int
    share: Annotated[float, Meta(gt=0, le=1)]
    groups: list[DrawnGroup]


def draw(samples: Sequence[Sample], *, share: float, at_least: int | None, seed: int) -> SpotCheckPlan:
    """Draw samples from each group at random. A larger share with the same seed draws the same ones, and more.

    Without `at_least`, no group gets so few that it would miss the default bar even if all of them were right.
    """
    by_group = defaultdict(list)
    for sample in samples:
        by_group[sample.repo, sample.task.name].append(sample)
    groups = []
    for (repo, task), members in sorted(by_group.items()):
        shuffled = sorted((sample.id for sample in members), key=lambda sample_id: stable_id(seed, sample_id))
        count = max(math.ceil(round(share * len(members), 6)), at_least or _USUAL_LEAST)
        while at_least is None and not _can_pass(size=len(members), read=count):
            count += 1
        digests = {sample.id: judged_digest(sample) for sample in members}
        groups.append(DrawnGroup(repo=repo, task=task, members=digests, drawn=shuffled[:count]))
    return SpotCheckPlan(schema_version=1, seed=seed, share=share, groups=groups)


def _can_pass(*, size: int, read: int) -> bool:
    interval = precision_of_rest(size=size, read=read, right=read) if read < size else None
    return interval is None or interval[0] >= DEFAULT_MIN_PRECISION


def write_draw(plan: SpotCheckPlan, samples: Sequence[Sample], out: Path) -> None:
    """Write the drawn candidates, to be audited like any others, and the plan beside them."""
    drawn = {sample_id for group in plan.groups for sample_id in group.drawn}
    with locked(out):
        write_json(_plan_path(out), to_json(plan))
        write_jsonl(out, (sample.row for sample in samples if sample.id in drawn))


def _plan_path(path: Path) -> Path:
    """The path of the plan, given that of the drawn candidates or its own."""
    return path if path.name.endswith(_PLAN_SUFFIX) else path.with_name(path.stem + _PLAN_SUFFIX)


def read_plan(path: Path) -> SpotCheckPlan:
    path = _plan_path(path)
    if not path.exists():
        raise DataError("there is no plan of a spot check", path=path, fix="Run `arb audit spot-check`.")
    return read_checked(SpotCheckPlan, "spot-check", path)


def judge(plan: SpotCheckPlan, decisions: Sequence[Decision], bar: float) -> list[SpotCheckedGroup]:
    """How each group stands. It passes once all that were drawn are settled, and the rest's lower bound is at the bar."""
    by_id = {decision.sample.id: decision for decision in decisions}
    return [_judge_group(group, by_id, bar) for group in plan.groups]


def _judge_group(group: DrawnGroup, decisions: Mapping[str, Decision], bar: float) -> SpotCheckedGroup:
    members = {
        sample_id: decisions[sample_id]
        for sample_id, digest in group.members.items()
        if sample_id in decisions and judged_digest(decisions[sample_id].sample) == digest
    }
    drawn = [members[sample_id] for sample_id in group.drawn if sample_id in members]
    read = [decision for decision in drawn if decision.state in (State.ACCEPTED, State.REJECTED)]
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


def admitted_unread(sample: Sample) -> Sample:
    """The sample, marked as let in by a spot check, and without what its row said of an earlier audit."""
    unaudited = Sample({key: value for key, value in sample.row.items() if key != "audit"})
    return unaudited.updated(metadata={"admitted_by": SPOT_CHECK})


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
