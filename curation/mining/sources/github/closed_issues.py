"""The issues that a pull request closes, each as it read when the pull request was opened."""

from collections.abc import Sequence

from curation.mining.issues import Issue, closed_numbers
from curation.mining.sources.github.client import GitHub
from curation.mining.sources.github.raw import RawAnswers
from curation.mining.sources.github.records import IssueHistory, ListedIssue, Pull
from curation.mining.text import encodable
from curation.samples.dates import parse_time
from curation.samples.written import Written

_ISSUES_PER_QUERY = 25
_HISTORY = """fragment History on Issue {
  title
  body
  lastEditedAt
  edits: userContentEdits(first: 100) { totalCount nodes { editedAt diff } }
  renames: timelineItems(itemTypes: [RENAMED_TITLE_EVENT], first: 100) {
    nodes { ... on RenamedTitleEvent { createdAt previousTitle } }
  }
}"""


class ClosedIssues:
    """The stored issues of one repository."""

    def __init__(self, raw: RawAnswers, repo: str):
        self._raw = raw
        self._repo = repo
        # GitHub lists pull requests among the issues.
        listed = raw.all("issue", ListedIssue)
        self._by_number = {issue.number: issue for issue in listed if issue.pull_request is None}

    def numbers(self, pull: Pull) -> list[int]:
        named = closed_numbers(f"{pull.title or ''}\n{pull.body or ''}", self._repo)
        return [number for number in named if number in self._by_number]

    def of(self, pull: Pull) -> list[Issue]:
        return [self._as_of(self._by_number[number], pull.created_at or "") for number in self.numbers(pull)]

    def collect_histories(self, github: GitHub, pulls: Sequence[Pull]) -> None:
        """Store the earlier wordings of the issues that the pull requests close. Those never change, so once will do."""
        numbers = sorted({number for pull in pulls for number in self.numbers(pull)})
        wanted = [number for number in numbers if not self._history(number)]
        owner, name = self._repo.split("/")
        for start in range(0, len(wanted), _ISSUES_PER_QUERY):
            batch = wanted[start : start + _ISSUES_PER_QUERY]
            data = github.graphql(_history_query(batch), {"owner": owner, "name": name})
            found = {number: (data.get("repository") or {}).get(f"issue{number}") for number in batch}
            # An issue that was moved to another repository comes as null.
            self._raw.save({("issue_history", number): found[number] for number in batch if found[number]})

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
            title = _title_at(history, moment)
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


def _history_query(numbers: Sequence[int]) -> str:
    issues = " ".join(f"issue{number}: issue(number: {number}) {{ ...History }}" for number in numbers)
    repository = f"repository(owner: $owner, name: $name) {{ {issues} }}"
    return f"query($owner: String!, $name: String!) {{ {repository} }}\n{_HISTORY}"


def _title_at(history: IssueHistory, moment: str) -> str:
    later = [rename for rename in history.renames.nodes if rename and rename.created_at > moment]
    if not later:
        return history.title
    return min(later, key=lambda rename: rename.created_at).previous_title


def _body_at(history: IssueHistory, moment: str) -> str | None:
    """The issue's body as it read then. None where that wording was deleted, or has not come with the answer."""
    if (history.last_edited_at or "") <= moment:
        return history.body
    earlier = [edit for edit in history.edits.nodes if edit and edit.edited_at <= moment]
    if not earlier or history.edits.total_count > len(history.edits.nodes):
        return None
    return max(earlier, key=lambda edit: edit.edited_at).diff
