"""How a version was made, from its own records: what a paper's reviewers ask first."""

import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec import Struct

from curation.core.jsonl import digest
from curation.core.table import Table
from curation.samples.frozen import Frozen
from curation.samples.sample import Sample, tasks_of
from curation.workspace.fields import Count
from curation.workspace.manifest import Yield


class TaskSheet(Struct, frozen=True, kw_only=True):
    question: str
    gold: str
    # How many samples each source of gold gave, and how many had each check. One that was proven and read counts twice.
    sources: dict[str, Count]
    checks: dict[str, Count]
    by_split: dict[str, Count]


class Datasheet(Struct, frozen=True, kw_only=True):
    tasks: dict[str, TaskSheet]
    # Of the new samples: by task where the version was grown, and what the freeze then left out, by reason.
    funnel: dict[str, Yield]
    left_out: dict[str, Count]
    canary: str


def canary_of(frozen: Frozen) -> str:
    """A string that a model can know only from having been trained on this version."""
    return f"arb-canary-{uuid.uuid5(uuid.NAMESPACE_OID, digest([sample.line for sample in frozen.samples]))}"


def datasheet_of(frozen: Frozen) -> Datasheet:
    provenance = frozen.provenance
    split_of = frozen.split_of
    by_task = defaultdict(list)
    for sample in frozen.samples:
        by_task[sample.task.name].append(sample)
    tasks = {
        task.name: TaskSheet(
            question=task.question,
            gold=task.gold_description,
            sources=dict(Counter(_source(each) for each in by_task[task.name]).most_common()),
            checks=dict(
                Counter(check for each in by_task[task.name] for check in _checks(each) or ["not recorded"])
            ),
            by_split=dict(Counter(split_of[each.id] for each in by_task[task.name] if each.id in split_of)),
        )
        for task in tasks_of(frozen.samples)
    }
    funnel = provenance.growth.funnel if provenance.growth else {}
    return Datasheet(tasks=tasks, funnel=funnel, left_out=provenance.left_out or {}, canary=canary_of(frozen))


def _source(sample: Sample) -> str:
    mined = sample.evidence.get("mined") or sample.evidence
    return str(mined.get("source") or "not recorded").replace("_", " ")


def _checks(sample: Sample) -> list[str]:
    audit = sample.row.get("audit")
    auditors = audit.get("auditors", []) if isinstance(audit, dict) else []
    kinds = {each.get("kind") for each in auditors if isinstance(each, dict)}
    had = {
        "proven by running": sample.is_proven,
        "read by a person": "human" in kinds,
        "read by a model": "model" in kinds,
        "admitted unread": sample.is_spot_checked,
    }
    return [name for name in had if had[name]]


def datasheet_tables(sheet: Datasheet) -> Iterator[Table]:
    def counts(by_name: dict[str, int]) -> str:
        return ", ".join(f"{name} {count}" for name, count in by_name.items())

    tasks = sheet.tasks
    method = [(name, task.question, task.gold, counts(task.sources)) for name, task in tasks.items()]
    yield Table("Method", ("Task", "Asks", "Gold", "Taken from"), method)
    if sheet.funnel:
        rows = [
            (task, each.changes, each.candidates, each.tried, each.kept)
            for task, each in sheet.funnel.items()
        ]
        yield Table(
            "From changes to samples",
            ("Task", "Changes read", "Candidates", "Run", "Kept for the audit"),
            rows,
        )
    if sheet.left_out:
        yield Table(
            "Candidates that the freeze left out", ("Reason", "Candidates"), list(sheet.left_out.items())
        )
    checks = sorted({check for task in tasks.values() for check in task.checks})
    checked = [(name, *(task.checks.get(check, 0) for check in checks)) for name, task in tasks.items()]
    yield Table("How the labels were checked", ("Task", *map(str.capitalize, checks)), checked)
    if splits := [
        name for name in ("train", "dev", "test") if any(name in task.by_split for task in tasks.values())
    ]:
        sizes = [(name, *(task.by_split.get(each, 0) for each in splits)) for name, task in tasks.items()]
        yield Table(
            "Splits",
            ("Task", *splits),
            sizes,
            "No pull request is in two splits, and no query of train is nearly one of test.",
        )
