"""What a judge is shown, and what its reply says."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import msgspec

from curation.audit.change_diffs import FileDiff
from curation.audit.evidence import AuditEvidence
from curation.audit.sheet_rows import normalised
from curation.audit.terms import VerdictName, guide_text
from curation.core.jsonl import Json, digest
from curation.core.resources import resource

# As on an auditor's page.
_CODE_LINES = 120
_DIFF_LINES = 400
_LINE_CHARS = 300
_MAX_REPLY_CHARS = 100_000
# Of the code and the diffs together. What comes first, the gold and the given files, is never what is cut.
_MAX_CHARS = 60_000
_SHOWN_EVIDENCE = ("failure_kind", "fail_to_pass", "deciding_tests", "shown_by")


class Reply(msgspec.Struct, frozen=True, kw_only=True):
    verdict: str
    gold_is_right: bool | None = None
    gold_is_complete: bool | None = None
    findable: bool | None = None
    # The whole gold, where the judge corrects it.
    gold: list[str] | None = None
    notes: str | None = None
    # What a command says that it has used.
    tokens: int | None = None


@cache
def instructions() -> str:
    return f"{resource('annotation', 'judge.md').read_text(encoding='utf-8')}\n{guide_text()}"


def prompt_digest() -> str:
    return digest(instructions())[:12]


def shown(evidence: AuditEvidence) -> Json:
    """What an auditor's page has, but for the miner's opinion. As JSON, no text of the repository can pass for ours."""
    sample, query = evidence.sample, evidence.sample.query
    room = _MAX_CHARS

    def fitted(lines: Sequence[str], most: int) -> str:
        nonlocal room
        text = "\n".join(line[:_LINE_CHARS] for line in lines[:most])[: max(room, 0)]
        room -= len(text)
        cut = len(lines) - len(text.splitlines())
        return f"{text}\n[{cut} more lines]" if cut > 0 else text

    def diff_text(diff: FileDiff) -> str:
        renamed = [f"renamed to {diff.new_path}"] if diff.new_path else []
        return fitted(
            [*renamed, *(line for hunk in diff.hunks for line in hunk.text.split("\n"))], _DIFF_LINES
        )

    gold_diffs = {
        each.path: diff_text(each.diff)
        for each in evidence.slots
        if each.diff and each.path in sample.gold_files
    }
    given = {
        path: diff_text(diff) for path, diff in evidence.other_diffs.items() if path in query.given_files
    }
    diffs = gold_diffs | {
        each.path: diff_text(each.diff)
        for each in evidence.slots
        if each.diff and each.path not in gold_diffs
    }
    files = [
        {
            "path": slot.path,
            "diff": diffs.get(slot.path),
            "code_at_base": fitted([f"{number}: {line}" for number, line in slot.code], _CODE_LINES),
        }
        for slot in evidence.slots
    ]
    reviewed = query.reviewed_lines._asdict() if query.reviewed_lines else None
    context = {
        "reviewed_lines": reviewed,
        "patch_under_review": query.patch_files,
        "pooled_files": sample.pooled_files,
    }
    return {
        "sample_id": sample.id,
        "repo": sample.repo,
        "task": sample.task.name,
        "question": sample.task.question,
        "query": query.fields,
        "context": {name: value for name, value in context.items() if value},
        "proposed_gold": sample.gold_files,
        "proven": sample.is_proven
        and {name: sample.evidence[name] for name in _SHOWN_EVIDENCE if name in sample.evidence},
        "diffs_of_given_files": given,
        "files": files,
        "also_changed": [path for path in evidence.other_diffs if path not in given],
    }


def read_reply(text: str) -> Reply:
    """Models wrap their JSON in prose and fences. A ValueError says why a reply is of no use."""
    answers = [each for each in _objects_in(text[-_MAX_REPLY_CHARS:]) if "verdict" in each]
    if not answers:
        raise ValueError(f"its reply has no JSON object with a verdict: {' '.join(text.split())[:100]!r}")
    # One of them may be quoted from the repository.
    if any(each["verdict"] != answers[0]["verdict"] for each in answers):
        raise ValueError("its reply has several verdicts")
    try:
        reply = msgspec.convert(answers[-1], Reply, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f"its reply is malformed: {error}") from error
    if normalised(reply.verdict) not in list(VerdictName):
        raise ValueError(f"{reply.verdict[:40]!r} is not one of {', '.join(VerdictName)}")
    return msgspec.structs.replace(reply, verdict=normalised(reply.verdict))


def _objects_in(text: str) -> list[Json]:
    objects = []
    start = text.find("{")
    while start >= 0:
        end = start + 1
        with suppress(ValueError, RecursionError):
            value, end = json.JSONDecoder().raw_decode(text, start)
            objects.append(value)
        start = text.find("{", end)
    return objects
