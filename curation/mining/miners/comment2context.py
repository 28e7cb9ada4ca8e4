"""The query is a reviewer's comment and the commented file; gold is the other files changed in answer."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from msgspec import structs

from curation.checks.gates import Drop
from curation.checks.reasons import Reason
from curation.languages.file_kinds import Role
from curation.mining.analysis import ChangeAnalysis, is_bot, is_sweeping
from curation.mining.answers import Response, answers_of
from curation.mining.attribution import MIN_SCORE, Claim, Outcome, attribute
from curation.mining.change import Extra, Thread, timestamp
from curation.mining.comments import CommentRequest, confirms, declines, why_not_a_request
from curation.mining.edits import names_in
from curation.mining.evidence import Evidence, Signal
from curation.mining.miner import Miner, Outcomes, score_evidence
from curation.mining.reviewed_lines import reviewed_lines, unchanged_lines
from curation.mining.text import MAX_TEXT_CHARS, clean_text, word_count
from curation.repos.diffs import FileChange
from curation.samples.sample import Sample
from curation.samples.tasks.comment2context import TASK

_SUPPORTING_ROLES = (Role.CONFIG, Role.FIXTURE)
_MIN_WORDS = 3
_STRONG_SCORE = 4.5
# Below this, with weak links and few signals, gold is wrong about as often as it is right.
_MIN_STRENGTH = 0.45
# A thread with less has no more than its place in the edited file, or a reply, to show.
_RIVAL_SCORE = 2.0
_MAX_PLAIN_WORDS = 60
_MAX_PLAIN_REPLY_WORDS = 15

# The edits that a thread has won, by the file of the whole change that they are in.
_Claims = Mapping[FileChange, Sequence[Claim]]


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
        return attribute(change.threads, answers_of(analysis.repo.git, change), analysis.repo.roles)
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
    claims = _by_file(analysis, outcome, outcome.claims)
    code = {file: won for file, won in claims.items() if analysis.role(file) in TASK.gold_roles}
    gold = {file: won for file, won in code.items() if file.is_edit}
    if not gold:
        return analysis.drop(Reason.GOLD_NOT_AT_BASE if code else Reason.NO_ANSWER_ELSEWHERE)
    doubtful = _doubtful_files(analysis, outcome, gold)
    if any(claim.score >= MIN_SCORE for claims in doubtful.values() for claim in claims):
        return analysis.drop(Reason.ANSWER_UNCLEAR, "another thread explains a part of its answer as well")
    if word_count(clean_text(thread.body)) < _MIN_WORDS:
        return analysis.drop(Reason.TOO_LITTLE_TEXT, "the comment is little more than a patch")
    if not all(file.old_path.isprintable() for file in gold):
        return analysis.drop(Reason.UNREADABLE_PATH)
    supporting = [
        file.old_path for file in claims if file.is_edit and analysis.role(file) in _SUPPORTING_ROLES
    ]
    evidence = _evidence(analysis, thread, outcome, outcome.answer, gold)
    if evidence["strength"] < _MIN_STRENGTH:
        return analysis.drop(Reason.ANSWER_UNCLEAR, "the links are weak, and nothing else bears them out")
    sample = _sample(analysis, thread, gold=gold, supporting=sorted(supporting), evidence=evidence)
    if len(gold) > TASK.max_gold:
        return Drop(Reason.TOO_MANY_GOLD, f"{len(gold)} files", sample, analysis.change.about())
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


def _by_file(analysis: ChangeAnalysis, outcome: Outcome, claims: Sequence[Claim]) -> _Claims:
    """The claims by file, without edits that did not last until the merge, or that are to the commented file."""
    files = {path: file for file in analysis.change.files for path in (file.old_path, file.path)}
    by_file = defaultdict(list)
    for claim in claims:
        file = files.get(claim.edit.path) or files.get(claim.edit.old_path)
        if file and outcome.own_paths.isdisjoint((file.old_path, file.path)):
            by_file[file].append(claim)
    return by_file


def _doubtful_files(analysis: ChangeAnalysis, outcome: Outcome, gold: _Claims) -> _Claims:
    """The files that could be gold too, with the edits that the thread did not win."""
    return {
        file: claims
        for file, claims in _by_file(analysis, outcome, outcome.contested).items()
        if file not in gold and file.is_edit and analysis.role(file) in TASK.gold_roles
    }


def _evidence(
    analysis: ChangeAnalysis, thread: Thread, outcome: Outcome, answer: Response, gold: _Claims
) -> Evidence:
    best_claims = [max(claims, key=lambda claim: claim.score) for claims in gold.values()]
    comment = clean_text(thread.body)
    # In a long discussion, the author often ends up doing something other than what was first asked.
    reply_words = word_count(" ".join(thread.author_replies))
    is_brief = word_count(comment) <= _MAX_PLAIN_WORDS and reply_words <= _MAX_PLAIN_REPLY_WORDS
    signals = {
        "strong_links": Signal(all(claim.score >= _STRONG_SCORE for claim in best_claims), weight=0.25),
        "no_rival_thread": Signal(all(claim.runner_up < _RIVAL_SCORE for claim in best_claims), weight=0.1),
        "no_doubtful_file": Signal(not _doubtful_files(analysis, outcome, gold), weight=0.1),
        "brief_thread": Signal(is_brief, weight=0.15),
        "author_confirms": Signal(confirms(thread.author_replies), weight=0.1),
        "answered_at_once": Signal(outcome.answers_before == 0, weight=0.1),
        "reads_as_a_request": Signal(why_not_a_request(comment) is None, weight=0.05),
    }
    return score_evidence(
        "review_answer",
        base=0.1,
        signals=signals,
        review_comment_id=thread.id,
        comment_url=thread.url,
        commented_at=timestamp(thread.created_at),
        reviewed_commit=thread.reviewed_commit,
        # The answer is what the author changed from the first of these to the second.
        answer_base=answer.previous,
        answer_commit=answer.commit,
        comment_names_gold=_names_gold(analysis, thread, list(gold)),
    )


def _names_gold(analysis: ChangeAnalysis, thread: Thread, gold: Sequence[FileChange]) -> bool:
    """Whether the comment names a gold file, or an identifier that one holds. Lexical search has it easier then."""
    request = CommentRequest(clean_text(thread.body))
    contents = analysis.repo.git.read_available(file.old_blob for file in gold)
    texts = [content.decode(errors="replace") for _blob, content in contents]
    held = names_in([*texts, *(file.old_path for file in gold)])
    return not held.isdisjoint(request.names | request.names_in_code)


def _sample(
    analysis: ChangeAnalysis, thread: Thread, gold: _Claims, supporting: list[str], evidence: Evidence
) -> Sample:
    query = {
        "review_comment": clean_text(thread.body),
        "given_file": thread.path,
        "path": thread.path,
        "line": thread.line,
        "diff_hunk_context": unchanged_lines(thread.diff_hunk),
        "pr_title": analysis.title,
    }
    entries = []
    for file in sorted(gold, key=lambda file: file.old_path):
        links = {link.value for claim in gold[file] for link in claim.links}
        entries.append({"path": file.old_path, "evidence": sorted(links)})
    gold_fields = {
        "must_context_files": entries,
        "given_files": [thread.path],
        "supporting_files": supporting,
    }
    sample = analysis.sample(
        TASK.name, query=query, gold=gold_fields, evidence=evidence, key=f"comment {thread.id}"
    )
    if lines := reviewed_lines(analysis.repo.git, thread):
        return sample.updated(query_context={"reviewed_lines": lines._asdict()})
    return sample


MINER = Miner(TASK.name, mine, needs=(Extra.COMMENTS,), spans_from_fix=False)
