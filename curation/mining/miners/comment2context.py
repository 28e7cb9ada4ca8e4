"""The query is a reviewer's comment and the commented file; gold is the other files changed in answer."""

from dataclasses import replace

from msgspec import structs

from curation.checks.gates import Drop
from curation.checks.reasons import Reason
from curation.languages.file_kinds import Role
from curation.mining.analysis import ChangeAnalysis, is_bot, is_sweeping
from curation.mining.answers import Response, answers_of
from curation.mining.attribution import Outcome, attribute
from curation.mining.chances import chance, fitted_weights, log_odds
from curation.mining.change import Extra, Thread, timestamp
from curation.mining.comments import declines, why_not_a_request
from curation.mining.miner import Miner, Outcomes, score_evidence
from curation.mining.review_gold import ReviewGold
from curation.mining.reviewed_code import commented_hunk, reviewed_lines
from curation.mining.text import MAX_TEXT_CHARS, clean_text, clean_title, word_count
from curation.samples.sample import Sample
from curation.samples.tasks.comment2context import TASK

_MIN_WORDS = 3
# The chance, by the fitted weights, that a sample is right, complete and findable.
MIN_STRENGTH = 0.7


def mine(analysis: ChangeAnalysis) -> Outcomes:
    change = analysis.change
    unfit = analysis.check_origin()
    outcomes = {} if unfit else _outcomes(analysis)
    for thread in change.threads:
        if change.chosen_thread not in (None, thread.id):
            continue
        result = unfit or _check_thread(analysis, thread) or _judge(analysis, thread, outcomes[thread.id])
        if isinstance(result, Drop):
            about = structs.replace(result.about, comment=thread.url, comment_id=thread.id)
            result = replace(result, about=about)
        yield result


def _outcomes(analysis: ChangeAnalysis) -> dict[int | str, Outcome]:
    """What came of each thread. Where the change has no other code that could be gold, no diff is read."""
    change = analysis.change
    code = {file.path for file in analysis.files(*TASK.gold_roles)}
    if any(thread.path and code - {thread.path} for thread in change.threads):
        return attribute(
            change.threads, answers_of(analysis.repo.git, change), analysis.repo.roles, fitted_weights()
        )
    outcomes = {}
    for thread in change.threads:
        is_followed = any(revision.created_at > thread.created_at for revision in change.revisions)
        outcomes[thread.id] = Outcome(has_later_edits=is_followed)
    return outcomes


def _check_thread(analysis: ChangeAnalysis, thread: Thread) -> Drop | None:
    """Drops a thread that makes no query, whatever its answer. It has still competed for the edits."""
    change = analysis.change
    if thread.by_bot or is_bot(thread.author):
        return analysis.drop(Reason.BOT, thread.author)
    if thread.author and thread.author == change.author:
        return analysis.drop(Reason.OWN_COMMENT)
    if not thread.path:
        return analysis.drop(Reason.NOT_ON_A_FILE)
    if all(revision.commit != thread.reviewed_commit for revision in change.revisions):
        return analysis.drop(Reason.REVIEWED_COMMIT_GONE, thread.reviewed_commit)
    if word_count(thread.body) < _MIN_WORDS:
        return analysis.drop(Reason.TOO_LITTLE_TEXT)
    if declines(thread.author_replies):
        return analysis.drop(Reason.DECLINED)
    return None


def _judge(analysis: ChangeAnalysis, thread: Thread, outcome: Outcome) -> Sample | Drop:
    """A sample, if the edits that the thread has won are in other code that exists at the base."""
    if outcome.answer is None:
        return analysis.drop(_why_unanswered(thread, outcome))
    if _is_sweeping(analysis, outcome.answer):
        return analysis.drop(Reason.SWEEPING_CHANGE, f"the answer has {len(outcome.answer.edits)} files")
    gold = ReviewGold(analysis, thread, outcome)
    if not gold.files:
        is_new = any(
            claim.is_won and analysis.role(file) in TASK.gold_roles for file, claim in gold.claims.items()
        )
        return analysis.drop(Reason.GOLD_NOT_AT_BASE if is_new else Reason.NO_ANSWER_ELSEWHERE)
    if word_count(clean_text(thread.body)) < _MIN_WORDS:
        return analysis.drop(Reason.TOO_LITTLE_TEXT, "the comment is little more than a patch")
    if not all(file.old_path.isprintable() for file in gold.files):
        return analysis.drop(Reason.UNREADABLE_PATH)
    sample = _sample(analysis, thread, outcome, outcome.answer, gold)
    about = analysis.change.about()
    if len(gold.files) > TASK.max_gold:
        return Drop(Reason.TOO_MANY_GOLD, f"{len(gold.files)} files", sample, about)
    if unreached := [path for path in sample.gold_files if path not in gold.leads]:
        return Drop(Reason.NO_LEAD, ", ".join(unreached), sample, about)
    # A contributor who has chosen the comment has read its answer.
    if sample.strength < MIN_STRENGTH and analysis.change.chosen_thread is None:
        return Drop(Reason.ANSWER_UNCLEAR, f"its strength is {sample.strength}", sample, about)
    return sample


def _why_unanswered(thread: Thread, outcome: Outcome) -> Reason:
    if not outcome.has_later_edits:
        return Reason.NO_LATER_COMMIT
    if outcome.has_doubts:
        return Reason.ANSWER_UNCLEAR
    if outcome.has_large_answer:
        return Reason.SWEEPING_CHANGE
    return why_not_a_request(thread.body[:MAX_TEXT_CHARS]) or Reason.NO_ANSWER_ELSEWHERE


def _is_sweeping(analysis: ChangeAnalysis, answer: Response) -> bool:
    roles = [analysis.repo.roles(edit.file.path) for edit in answer.edits if edit.hunks]
    code_files = sum(role in TASK.gold_roles for role in roles)
    return is_sweeping(files=len(roles) - roles.count(Role.FIXTURE), code_files=code_files)


def _sample(
    analysis: ChangeAnalysis, thread: Thread, outcome: Outcome, answer: Response, gold: ReviewGold
) -> Sample:
    query = {
        "review_comment": clean_text(thread.body),
        "given_file": thread.path,
        "path": thread.path,
        "line": thread.line,
        "diff_hunk_context": commented_hunk(thread),
        "pr_title": clean_title(gold.reviewed.title) or analysis.title,
    }
    gold_fields = {
        "must_context_files": [
            {"path": file.old_path, "evidence": sorted(link.value for link in gold.claims[file].links)}
            for file in gold.files
        ],
        "given_files": [thread.path],
        "supporting_files": gold.supporting,
    }
    features = gold.features
    evidence = score_evidence(
        "review_answer",
        base=chance(log_odds(fitted_weights().sample, features)),
        signals={name: (value is True, 0) for name, value in features.items()},
        review_comment_id=thread.id,
        comment_url=thread.url,
        commented_at=timestamp(thread.created_at),
        reviewed_commit=thread.reviewed_commit,
        # The answer is what the author changed from the first of these to the second.
        answer_base=answer.previous,
        answer_commit=answer.commit,
        # Where it edits the commented lines, as the headers of its hunks.
        answer_hunks=[edit.hunk.text.partition(" @@")[0] + " @@" for edit in outcome.rework],
        chances={file.old_path: round(claim.chance, 2) for file, claim in gold.eligible.items()},
        leads={path: lead.value for path, lead in gold.leads.items()},
        comment_names_gold=gold.is_named_by_comment,
    )
    sample = analysis.sample(
        TASK.name, query=query, gold=gold_fields, evidence=evidence, key=f"comment {thread.id}"
    )
    context: dict[str, object] = {"reviewed_patch": [file._asdict() for file in gold.patch]}
    if lines := reviewed_lines(analysis.repo.git, thread):
        context["reviewed_lines"] = lines._asdict()
    return sample.updated(query_context=context)


MINER = Miner(TASK.name, mine, needs=(Extra.COMMENTS,), spans_from_fix=False)
