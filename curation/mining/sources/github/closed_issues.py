"""The issues that a pull request closes, each as it read when the pull request was opened."""

from collections.abc import Collection, Sequence

from curation.mining.issues import Issue
from curation.mining.sources.github.client import GitHub
from curation.mining.sources.github.closings import Closings, ask_about_issues
from curation.mining.sources.github.raw import RawAnswers
from curation.mining.sources.github.records import IssueHistory, ListedIssue, Pull
from curation.mining.sources.github.titles import RENAMES, title_at
from curation.mining.text import encodable
from curation.samples.dates import parse_time
from curation.samples.written import Written

_HISTORY = """
  title
  body
  lastEditedAt
  edits: userContentEdits(first: 100) { totalCount nodes { editedAt diff } }
"""


class ClosedIssues:
    """The stored issues of one repository."""

    def __init__(self, raw: RawAnswers, repo: str):
        self._raw = raw
        self._repo = repo
        self._closings = Closings(raw, repo)

    def of(self, pull: Pull, commits: Collection[str]) -> list[Issue]:
        numbers = self._closings.closed_by(pull, commits)
        return [self._as_of(self._closings.issues[number], pull.created_at or "") for number in numbers]

    def collect_histories(self, github: GitHub, pulls: Sequence[Pull]) -> None:
        """Store the earlier wordings of the issues that changes have closed. Those never change, so once will do."""
        wanted = [
            number
            for number in sorted(self._closings.touched_by_a_change(pulls))
            if not self._history(number)
        ]
        for answers in ask_about_issues(github, self._repo, wanted, _HISTORY + RENAMES):
            self._raw.save({("issue_history", number): answer for number, answer in answers.items()})

    def _history(self, number: int) -> IssueHistory | None:
        return self._raw.get("issue_history", number, IssueHistory)

    def _as_of(self, listed: ListedIssue, moment: str) -> Issue:
        title = listed.title
        body = listed.body
        written = Written.UNKNOWN
        history = self._history(listed.number)
        if (listed.created_at or "") > moment:
            written = Written.WITH_HINDSIGHT
        elif history:
            title = title_at(moment, history.renames, history.title)
            earlier_body = _body_at(history, moment)
            if earlier_body is not None:
                body = earlier_body
                written = Written.BEFORE_FIX
        return Issue(
            title=encodable(title),
            body=encodable(body),
            written=written,
            url=listed.html_url or "",
            created_at=parse_time(listed.created_at),
        )


def _body_at(history: IssueHistory, moment: str) -> str | None:
    """The issue's body as it read then. None where that wording was deleted, or has not come with the answer."""
    if (history.last_edited_at or "") <= moment:
        return history.body
    earlier = [edit for edit in history.edits.nodes if edit and edit.edited_at <= moment]
    if not earlier or history.edits.total_count > len(history.edits.nodes):
        return None
    return max(earlier, key=lambda edit: edit.edited_at).diff
