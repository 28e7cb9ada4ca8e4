"""Closed issues with what their maintainers said, from the stored answers."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime

from curation.mining.issues import DiscussedIssue, Issue
from curation.mining.sources.github.changes import is_bot_account, merged_pulls
from curation.mining.sources.github.closings import Closings
from curation.mining.sources.github.raw import RawAnswers
from curation.mining.sources.github.records import IssueComment
from curation.samples.dates import parse_time
from curation.samples.written import Written

_MAINTAINERS = ("OWNER", "MEMBER", "COLLABORATOR")


def discussions_in(raw: RawAnswers, repo: str, covers: Callable[[datetime], bool]) -> list[DiscussedIssue]:
    """The issues closed at a time that `covers` accepts, by number. Duplicates are answered elsewhere, and left out."""
    closings = Closings(raw, repo)
    comments = sorted(raw.all("issue_comment", IssueComment), key=lambda each: each.created_at or "")
    maintainers = closings.closers_of_others_issues()
    comments_on = defaultdict(list)
    for comment in comments:
        is_known = comment.user is not None and comment.user.login in maintainers
        if (
            (is_known or comment.author_association in _MAINTAINERS)
            and comment.body
            and not is_bot_account(comment.user)
        ):
            comments_on[comment.issue_url.rpartition("/")[2]].append(comment.body)
    fixed = closings.touched_by_a_change(merged_pulls(raw))
    discussions = []
    for _, listed in sorted(closings.issues.items()):
        closed_at = parse_time(listed.closed_at)
        is_covered = closed_at and covers(closed_at)
        if listed.state_reason == "duplicate" or not is_covered:
            continue
        issue = Issue(
            title=listed.title or "",
            body=listed.body or "",
            written=Written.UNKNOWN,
            url=listed.html_url or "",
            created_at=parse_time(listed.created_at),
        )
        discussions.append(
            DiscussedIssue(
                number=listed.number,
                issue=issue,
                maintainer_comments=comments_on[str(listed.number)],
                is_not_planned=listed.state_reason == "not_planned",
                is_closed_by_a_pull=listed.number in fixed,
            )
        )
    return discussions
