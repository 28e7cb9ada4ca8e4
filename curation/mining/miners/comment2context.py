"""The query is a reviewer's comment and the commented file; gold is the other files changed in answer."""

import re
from dataclasses import replace

from msgspec import structs

from curation.checks.gates import Drop
from curation.checks.reasons import Reason
from curation.languages.roles import Role
from curation.logs.cleaning import scrub
from curation.mining.analysis import ChangeAnalysis, is_bot
from curation.mining.answers import Answer, later_edits, related_files
from curation.mining.change import Extra, Thread, timestamp
from curation.mining.comments import read_request, why_not_a_request
from curation.mining.evidence import Evidence, Signal
from curation.mining.miner import Miner, Outcomes, score_evidence
from curation.mining.text import clean_text
from curation.samples.sample import Sample
from curation.samples.tasks.comment2context import TASK

_CONTEXT_LINES = 20
_SUPPORTING_ROLES = (Role.CONFIG, Role.FIXTURE)
_CONFIRMATION = re.compile(
    r"\b(?:done|fixed|added|addressed|updated|moved|renamed|changed|good (?:catch|point))\b", re.IGNORECASE
)


class ReviewEvidence(Evidence):
    """The comment, and the commit that answered it."""

    review_comment_id: int
    comment_url: str
    commented_at: str
    reviewed_commit: str
    answer_commit: str


def mine(analysis: ChangeAnalysis) -> Outcomes:
    for thread in analysis.change.threads:
        drop = analysis.check_change() or _check_comment(analysis, thread)
        outcome = drop or _find_answer(analysis, thread)
        if isinstance(outcome, Drop):
            about = structs.replace(outcome.about, comment=thread.url, comment_id=thread.id)
            outcome = replace(outcome, about=about)
        yield outcome


def _check_comment(analysis: ChangeAnalysis, thread: Thread) -> Drop | None:
    if thread.by_bot or is_bot(thread.author):
        return analysis.drop(Reason.BOT, thread.author)
    if thread.author and thread.author == analysis.change.author:
        return analysis.drop(Reason.OWN_COMMENT)
    if reason := why_not_a_request(clean_text(thread.body)):
        return analysis.drop(reason)
    return None


def _find_answer(analysis: ChangeAnalysis, thread: Thread) -> Sample | Drop:
    """A sample of the first later edits that relate to the comment and touch other existing code."""
    repo = analysis.repo
    repo.fetch([thread.reviewed_commit])
    if not repo.git.resolve(thread.reviewed_commit):
        return analysis.drop(Reason.REVIEWED_COMMIT_GONE, thread.reviewed_commit)

    request = read_request(clean_text(thread.body))
    base_path_of = {file.path: file.old_path for file in analysis.change.files if file.is_edit}
    has_later_edits = False
    answered_in_new_files = False
    for answer in later_edits(repo.git, analysis.change, thread):
        has_later_edits = True
        gold = {}
        supporting = []
        for path, signal in related_files(thread, request, answer, repo.roles).items():
            role = repo.roles(path)
            if role in TASK.gold_roles and path in base_path_of:
                gold[base_path_of[path]] = signal
            elif role in TASK.gold_roles:
                answered_in_new_files = True
            elif role in _SUPPORTING_ROLES and path in base_path_of:
                supporting.append(base_path_of[path])
        if gold:
            return _sample(analysis, thread, answer, gold=gold, supporting=sorted(supporting))

    if answered_in_new_files:
        return analysis.drop(Reason.GOLD_NOT_AT_BASE)
    return analysis.drop(Reason.NO_ANSWER_ELSEWHERE if has_later_edits else Reason.NO_LATER_COMMIT)


def _sample(
    analysis: ChangeAnalysis, thread: Thread, answer: Answer, *, gold: dict[str, str], supporting: list[str]
) -> Sample | Drop:
    """`gold` gives each path the signal that relates it to the comment."""
    query = {
        "review_comment": clean_text(thread.body),
        "given_file": thread.path,
        "path": thread.path,
        "line": thread.line,
        "diff_hunk_context": _unchanged_lines(thread.diff_hunk),
        "pr_title": analysis.title,
    }
    gold_fields = {
        "must_context_files": [{"path": path, "evidence": [signal]} for path, signal in sorted(gold.items())],
        "given_files": [thread.path],
        "supporting_files": supporting,
    }
    author_confirms = any(_CONFIRMATION.search(reply) for reply in thread.author_replies)
    edits_nothing_else = set(answer.edits) <= {*gold, *supporting, thread.path}
    signals = {
        "answered_in_its_own_commit": Signal(not answer.force_pushed, weight=0.25),
        "author_confirms": Signal(author_confirms, weight=0.2),
        "answer_edits_nothing_else": Signal(edits_nothing_else, weight=0.15),
    }
    evidence = ReviewEvidence(
        **score_evidence("review_answer", base=0.2, signals=signals),
        review_comment_id=thread.id,
        comment_url=thread.url,
        commented_at=timestamp(thread.created_at),
        reviewed_commit=thread.reviewed_commit,
        answer_commit=answer.commit,
    )
    sample = analysis.sample(
        TASK.name, query=query, gold=gold_fields, evidence=evidence, key=f"comment {thread.id}"
    )
    if len(gold) > TASK.max_gold:
        return Drop(Reason.TOO_MANY_GOLD, f"{len(gold)} files", sample, analysis.change.about())
    return sample


def _unchanged_lines(diff_hunk: str) -> str:
    """The hunk's header and its last lines of context. Changed lines would put a patch in the query."""
    header, *lines = diff_hunk.split("\n")
    context = [line for line in lines if not line.startswith(("+", "-", "\\"))]
    return scrub("\n".join([header, *context[-_CONTEXT_LINES:]]))


MINER = Miner(TASK.name, mine, needs=(Extra.COMMENTS,), spans_from_fix=False)
