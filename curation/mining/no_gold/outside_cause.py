"""Issues that were closed with no change, after a maintainer put the cause outside the repository."""

import re
from collections.abc import Sequence

from curation.checks.dropped import DropSubject
from curation.checks.gates import Drop
from curation.checks.reasons import Reason
from curation.logs.cleaning import scrub
from curation.mining.change import timestamp
from curation.mining.issues import DiscussedIssue, issue_query
from curation.mining.miner import Outcomes, score_evidence
from curation.mining.no_gold.samples import no_gold_sample, tip_at
from curation.mining.people import without_personal_details
from curation.mining.repository import MinedRepository
from curation.samples.sample import Sample, SnapshotRef

_FAULT = r"(?:bug|issue|problem|regression|limitation)"
# Stands for the repository's name, which is replaced with it before the patterns are tried.
_PROJECT = "this_project"
# By the published name of the reason. The first that fits is taken.
_CAUSES = {
    "external_service": re.compile(
        r"\boutage\b|\b(?:service|server|registry|mirror|cdn) (?:is|was) (?:down|unavailable)"
        rf"|\b(?:network|proxy|firewall|dns|server-side) {_FAULT}"
    ),
    "upstream_dependency": re.compile(
        rf"\bupstream {_FAULT}|\b{_FAULT} (?:is|lies) upstream|\b(?:fixed|report(?:ed)?(?: it| this)?) upstream"
        rf"|\bnot (?:our {_FAULT}|an? {_PROJECT} {_FAULT}|an? {_FAULT} (?:in|with|of) {_PROJECT})"
        r"|\b(?:report|file|raise) (?:it|this)(?: issue| bug)? (?:to|with|against) "
        r"|\bnothing (?:that )?[\w.-]+ can do\b|\bcompiler bug\b"
    ),
    "user_error": re.compile(
        r"\buser error\b|\bmisconfigur|\b(?:typo|mistake|error|bug) in your\b"
        r"|\b(?:works|working|behaves) as (?:intended|designed|expected)\b|\b(?:this|that) is (?:intended|by design)\b"
    ),
}
_DOUBT = re.compile(
    r"\?|\b(?:if|whether|unless|maybe|might|perhaps|doubt|not sure|don't think|not an? upstream)\b"
)
_DENIAL = re.compile(r"(?:\bnot|n't|\bno|\bnever) (?:\w+ ){0,2}$")
_SAYS_FIXED_HERE = re.compile(
    r"\b(?:fixed|resolved|addressed|closed) (?:in|by|via) (?:#\d|[0-9a-f]{7}|master|main)"
)
_SENTENCE = re.compile(r"[^\n]+?(?:[.!?](?=\s)|$)", re.MULTILINE)
_QUOTED = re.compile(r"^>[^\n]*|```.*?```", re.MULTILINE | re.DOTALL)
_REFERENCE = re.compile(r"(?:#|/issues/|\bGH-)(\d{1,9})\b", re.IGNORECASE)
# A cause that was named early in a long discussion may have been refuted since.
_LAST_COMMENTS = 3


def mine_issues(repo: MinedRepository, issues: Sequence[DiscussedIssue]) -> Outcomes:
    in_commits = set(map(int, _REFERENCE.findall(repo.git.text("log", "--format=%B", "HEAD"))))
    for issue in issues:
        yield _judged(repo, issue, is_changed=issue.is_closed_by_a_pull or issue.number in in_commits)


def _judged(repo: MinedRepository, discussed: DiscussedIssue, *, is_changed: bool) -> Sample | Drop:
    issue = discussed.issue

    def drop(reason: Reason) -> Drop:
        return Drop(reason, issue.url, about=DropSubject(repo=repo.name, title=issue.title))

    comments = discussed.maintainer_comments[-_LAST_COMMENTS:]
    words = [without_personal_details(scrub(_QUOTED.sub("", comment))).lower() for comment in comments]
    if is_changed or any(map(_SAYS_FIXED_HERE.search, words)):
        return drop(Reason.CLOSED_BY_A_CHANGE)
    _, _, project = repo.name.lower().partition("/")
    stated = next(filter(None, (_cause_in(comment, project) for comment in reversed(words))), None)
    if stated is None:
        return drop(Reason.NO_OUTSIDE_CAUSE)
    base = tip_at(repo, issue.created_at)
    if base is None or issue.created_at is None:
        return drop(Reason.ROOT_COMMIT)
    reason, sentence = stated
    query = issue_query(issue, {})
    signals = {"not_planned": (discussed.is_not_planned, 0.3), "last_word": (sentence in words[-1], 0.2)}
    return no_gold_sample(
        SnapshotRef(repo.name, base),
        f"issue {discussed.number}",
        source="issue",
        text=f"{query['title']}\n\n{query['body']}".strip(),
        reason=reason,
        evidence=score_evidence(
            "stated_outside_cause", 0.4, signals, issue=issue.url, maintainer_says=sentence
        ),
        about={"created_at": timestamp(issue.created_at)},
    )


def _cause_in(comment: str, project: str) -> tuple[str, str] | None:
    """The reason, and the sentence that states it."""
    for sentence in _SENTENCE.findall(comment):
        text = re.sub(rf"`?\b{re.escape(project)}\b`?|\bthis (?:library|project|package)", _PROJECT, sentence)
        for reason, pattern in _CAUSES.items():
            cause = pattern.search(text)
            if cause and not _DENIAL.search(text[: cause.start()]) and not _DOUBT.search(text):
                return reason, sentence.strip()
    return None
