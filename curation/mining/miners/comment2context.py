"""A reviewer's comment and the commented file; gold is the other files changed in answer."""

import re
from dataclasses import replace

from curation.checks.gates import Drop
from curation.languages.roles import Role
from curation.logs.cleaning import scrub
from curation.mining.answers import Answer, bearing, later_edits
from curation.mining.change import Thread, timestamp
from curation.mining.comments import read_ask, why_not_a_request
from curation.mining.miner import Miner, Outcomes, Reading, is_bot, score_evidence
from curation.mining.text import clean_text
from curation.samples.sample import Sample
from curation.samples.tasks.comment2context import TASK

_CONTEXT_LINES = 20
_CONFIRMATION = re.compile(
    r"\b(?:done|fixed|added|addressed|updated|moved|renamed|changed|good (?:catch|point))\b", re.I
)


def mine(reading: Reading) -> Outcomes:
    for thread in reading.change.threads:
        outcome = reading.unfit() or _unfit_comment(reading, thread) or _follow(reading, thread)
        about = {"comment": thread.url, "comment_id": thread.id}
        yield replace(outcome, about=outcome.about | about) if isinstance(outcome, Drop) else outcome


def _unfit_comment(reading: Reading, thread: Thread) -> Drop | None:
    if thread.by_bot or is_bot(thread.author):
        return reading.drop("bot", thread.author)
    if thread.author and thread.author == reading.change.author:
        return reading.drop("own_comment")
    if reason := why_not_a_request(clean_text(thread.body)):
        return reading.drop(reason)
    return None


def _follow(reading: Reading, thread: Thread) -> Sample | Drop:
    reading.site.fetch([thread.reviewed_commit])
    if not reading.site.repository.resolve(thread.reviewed_commit):
        return reading.drop("reviewed_commit_gone", thread.reviewed_commit)
    ask, reason = read_ask(clean_text(thread.body)), "no_later_commit"
    at_base = {file.path: file.old_path for file in reading.change.files if file.is_edit}
    for answer in later_edits(reading, thread):
        found = bearing(reading, thread, ask, answer)
        code = [path for path in found if reading.site.roles(path) in TASK.gold_roles]
        if gold := {at_base[path]: found[path] for path in code if path in at_base}:
            data = (p for p in found if p in at_base and reading.site.roles(p) in (Role.CONFIG, Role.FIXTURE))
            sample = _sample(reading, thread, answer, gold, sorted(map(at_base.__getitem__, data)))
            too_many = Drop("too_many_gold", f"{len(gold)} files", sample, reading.change.about())
            return too_many if len(gold) > TASK.max_gold else sample
        reason = "gold_not_at_base" if code or reason == "gold_not_at_base" else "no_answer_elsewhere"
    return reading.drop(reason)


def _sample(
    reading: Reading, thread: Thread, answer: Answer, gold: dict[str, str], supporting: list[str]
) -> Sample:
    header, *lines = thread.diff_hunk.split("\n")
    context = [line for line in lines if not line.startswith(("+", "-", "\\"))][-_CONTEXT_LINES:]
    query = {
        "review_comment": clean_text(thread.body),
        "given_file": thread.path,
        "path": thread.path,
        "line": thread.line,
        "diff_hunk_context": scrub("\n".join([header, *context])),
        "pr_title": reading.title,
    }
    signals = {
        "answered_in_its_own_commit": (not answer.force_pushed, 0.25),
        "author_confirms": (any(map(_CONFIRMATION.search, thread.author_replies)), 0.2),
        "answer_edits_nothing_else": (set(answer.edits) <= {*gold, *supporting, thread.path}, 0.15),
    }
    evidence = score_evidence(
        "review_answer",
        0.2,
        signals,
        review_comment_id=thread.id,
        comment_url=thread.url,
        commented_at=timestamp(thread.created_at),
        reviewed_commit=thread.reviewed_commit,
        answer_commit=answer.commit,
    )
    files = [{"path": path, "evidence": [signal]} for path, signal in sorted(gold.items())]
    answer_files = {"must_context_files": files, "given_files": [thread.path], "supporting_files": supporting}
    return reading.sample(TASK.name, query, answer_files, evidence, key=f"comment {thread.id}")


MINER = Miner(TASK.name, mine, wants=("comments",), works_from_history=False, spans_from_fix=False)
