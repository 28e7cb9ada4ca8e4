"""Auditing a stratified sample of each task, and what that says of the rest."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from curation.audit.decisions import Decision, State
from curation.audit.spot_check_format_1 import DrawnGroup, judge_group
from curation.audit.stratified import (
    BandCounts,
    Prediction,
    estimates,
    largest_passing,
    more_to_read,
    stratify,
)
from curation.audit.terms import VerdictName
from curation.audit.verdicts import judged_digest
from curation.core.errors import DataError
from curation.core.files import locked
from curation.core.jsonl import write_json, write_jsonl
from curation.core.records import read_checked, stored_format, to_json
from curation.samples.sample import SPOT_CHECK, Sample, stable_id
from curation.workspace.manifest import SpotCheck, TaskEstimate

USUAL_READINGS = 100
_PLAN_SUFFIX = ".plan.json"
_DIGITS = 4


class Band(Struct, frozen=True, kw_only=True):
    """Candidates of one task that are about as likely to be right."""

    task: str
    # The digest of each, by its id. A candidate that has changed since is no member.
    members: dict[str, str]
    # The ids of those that are to be read.
    drawn: list[str]
    # The judge has rejected or corrected them.
    is_doubted: bool = False


@stored_format("spot-check")
class SpotCheckPlan(Struct, frozen=True, kw_only=True):
    """<name>.plan.json: what was drawn from what. No auditor's verdict has a say in it, so that the estimate is honest."""

    schema_version: Literal[1, 2]
    seed: int
    share: Annotated[float, Meta(gt=0, le=1)]
    # Format 1 has these.
    groups: list[DrawnGroup] = []
    # Each task's, the likeliest first.
    bands: list[Band] = []

    def by_task(self) -> dict[str, list[Band]]:
        bands = defaultdict(list)
        for band in self.bands:
            bands[band.task].append(band)
        return bands


def draw(
    decisions: Sequence[Decision], *, share: float | None, at_least: int | None, seed: int
) -> SpotCheckPlan:
    """Draws from each task at random. A larger draw with the same seed and judge has the same ones, and more."""
    by_task = defaultdict(list)
    for decision in sorted(decisions, key=lambda each: stable_id(seed, each.sample.id)):
        by_task[decision.sample.task.name].append(decision)
    bands = []
    for task, members in sorted(by_task.items()):
        wanted = max(math.ceil(round((share or 0) * len(members), 6)), at_least or 0) or USUAL_READINGS
        predictions = [Prediction(each.promise, _is_doubted(each)) for each in members]
        for positions, count in stratify(predictions, wanted):
            samples = [members[position].sample for position in positions]
            bands.append(
                Band(
                    task=task,
                    members={sample.id: judged_digest(sample) for sample in samples},
                    drawn=[sample.id for sample in samples[:count]],
                    is_doubted=predictions[positions[0]].is_doubted,
                )
            )
    drawn = sum(len(band.drawn) for band in bands)
    return SpotCheckPlan(schema_version=2, seed=seed, share=drawn / len(decisions), bands=bands)


def _is_doubted(decision: Decision) -> bool:
    return decision.judge_lets_stand is False


def write_draw(plan: SpotCheckPlan, samples: Sequence[Sample], out: Path) -> None:
    """Write the drawn candidates, to be audited like any others, and the plan beside them."""
    drawn = {sample_id for band in plan.bands for sample_id in band.drawn}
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


def outcome(plan: SpotCheckPlan, decisions: Sequence[Decision], bar: float) -> SpotCheck:
    """How the spot check stands, and which samples it admits unread."""
    by_id = {decision.sample.id: decision for decision in decisions}
    by_auditors = {sample_id: decision.by_auditors for sample_id, decision in by_id.items()}
    return SpotCheck(
        seed=plan.seed,
        share=plan.share,
        min_precision=bar,
        groups=[judge_group(group, by_auditors, bar) for group in plan.groups],
        tasks=[
            _task_estimate([_Reading(band, by_id) for band in _by_later_doubts(bands, by_id)], bar)
            for bands in plan.by_task().values()
        ],
    )


def _by_later_doubts(bands: Sequence[Band], decisions: Mapping[str, Decision]) -> list[Band]:
    """The judge may have been asked after the draw. What was drawn is still a random part of either side."""
    parts = []
    for band in bands:
        doubted = set(band.members) if band.is_doubted else _later_doubts(band, decisions)
        for side in (False, True):
            members = {key: digest for key, digest in band.members.items() if (key in doubted) == side}
            drawn = [key for key in band.drawn if key in members]
            parts += [Band(task=band.task, members=members, drawn=drawn, is_doubted=side)] if members else []
    return sorted(parts, key=lambda band: band.is_doubted)


def _later_doubts(band: Band, decisions: Mapping[str, Decision]) -> set[str]:
    """A judge that saw only the drawn would sort out the wrong among those, and leave the wrong among the rest."""
    stands = {key: decisions[key].judge_lets_stand for key in band.members if key in decisions}
    saw_undrawn = any(stands[key] is not None for key in stands.keys() - set(band.drawn))
    if not saw_undrawn or False not in stands.values():
        return set()
    return {key for key, said in stands.items() if not said}


class _Reading:
    """How far auditors have come in one band."""

    def __init__(self, band: Band, decisions: Mapping[str, Decision]):
        self.band = band
        members = [
            decisions[sample_id]
            for sample_id, digest in band.members.items()
            if sample_id in decisions and judged_digest(decisions[sample_id].sample) == digest
        ]
        settled = [each for each in members if not each.is_unread and each.is_settled]
        drawn = set(band.drawn)
        self.read = [each for each in settled if each.sample.id in drawn]
        # However well the rest do, a leak that the judge has found needs an auditor.
        self.unread = [
            each.sample.id
            for each in members
            if each.is_unread and not (each.judged and each.judged.verdict == VerdictName.LEAKED)
        ]
        # The unread enter with the gold that was proposed, so one that needed a correction counts as wrong.
        self.wrong = sum(not each.gold_stood for each in self.read)
        # To count only some of the drawn would favour those that are quick to settle.
        is_whole = len(self.read) == len(drawn)
        self.counts = BandCounts(
            size=len(band.members),
            read=len(self.read) if is_whole else 0,
            wrong=self.wrong if is_whole else 0,
            accepted=sum(each.state is State.ACCEPTED for each in settled),
            known_wrong=sum(not each.gold_stood for each in settled) - self.wrong,
            unread=len(self.unread),
            is_doubted=band.is_doubted,
        )


def _task_estimate(readings: Sequence[_Reading], bar: float) -> TaskEstimate:
    counts = [each.counts for each in readings]
    passing = largest_passing(counts, bar)
    shown = passing or sum(not each.is_doubted for each in counts) or len(counts)
    estimate = list(estimates(counts, bar))[shown - 1]
    is_known = all(each.read or not each.unread for each in counts[:shown])
    read = sorted(decision.sample.id for each in readings for decision in each.read)
    drawn = sum(len(each.band.drawn) for each in readings)
    return TaskEstimate(
        task=readings[0].band.task,
        size=sum(each.size for each in counts),
        drawn=drawn,
        read=read,
        right=len(read) - sum(each.wrong for each in readings),
        admitted=sorted(sample_id for each in readings[:passing] for sample_id in each.unread),
        estimate=round(estimate.value, _DIGITS) if is_known else None,
        interval=(round(estimate.low, _DIGITS), round(estimate.high, _DIGITS)) if is_known else None,
        more_to_read=drawn - len(read) or (more_to_read(counts, bar) if passing < len(counts) else 0),
    )


def admitted_unread(sample: Sample) -> Sample:
    """The sample, marked as let in by a spot check, and without what its row said of an earlier audit."""
    unaudited = Sample({key: value for key, value in sample.row.items() if key != "audit"})
    return unaudited.updated(metadata={"admitted_by": SPOT_CHECK})
