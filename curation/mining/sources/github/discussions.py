"""Closed issues with what their maintainers said, from the stored answers."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime

from curation.mining.issues import DiscussedIssue, Issue, closed_numbers
from curation.mining.sources.github.changes import is_bot_account, merged_pulls
from curation.mining.sources.github.raw import RawAnswers
from curation.mining.sources.github.records import IssueComment, ListedIssue
from curation.samples.dates import parse_time
from curation.samples.written import Written

_MAINTAINERS = ("OWNER", "MEMBER", "COLLABORATOR")


def discussions_in(raw: RawAnswers, repo: str, covers: Callable[[datetime], bool]) -> list[DiscussedIssue]:
    """The issues closed at a time that `covers` accepts, by number. Duplicates are answered elsewhere, and left out."""
    comments_on = defaultdict(list)
    for comment in sorted(raw.all("issue_comment", IssueComment), key=lambda each: each.created_at or ""):
        if comment.author_association in _MAINTAINERS and comment.body and not is_bot_account(comment.user):
            comments_on[comment.issue_url.rpartition("/")[2]].append(comment.body)
    fixed = {
        number for pull in merged_pulls(raw) for number in closed_numbers(f"{pull.title}\n{pull.body}", repo)
    }
    discussions = []
    for listed in sorted(raw.all("issue", ListedIssue), key=lambda listed: listed.number):
        closed_at = parse_time(listed.closed_at)
        is_covered = closed_at and covers(closed_at)
        if listed.pull_request is not None or listed.state_reason == "duplicate" or not is_covered:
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
