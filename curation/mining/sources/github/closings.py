"""What closed each issue. GraphQL knows; without a token, a keyword counts where GitHub would have acted on it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta

from curation.core.http import UnavailableError
from curation.core.jsonl import Json
from curation.core.progress import notice
from curation.mining.issues import closed_numbers
from curation.mining.sources.github.client import GitHub
from curation.mining.sources.github.raw import RawAnswers
from curation.mining.sources.github.records import (
    ClosedEvent,
    IssueClosing,
    ListedIssue,
    Pull,
    RepositoryInfo,
)
from curation.samples.dates import parse_time

_CLOSING = """
  closings: timelineItems(itemTypes: [CLOSED_EVENT], last: 1) {
    nodes { ... on ClosedEvent {
      actor { login }
      closer { ... on PullRequest { number repository { id: databaseId } } ... on Commit { oid } }
    } }
  }
  linked: closedByPullRequestsReferences(includeClosedPrs: true, first: 10) { nodes { merged } }
"""
_ISSUES_PER_QUERY = 25
# GitHub closes an issue within moments of the merge. One that was closed much later had been opened again.
_AT_ONCE = timedelta(minutes=2)
_SAME_CLOSING = timedelta(days=1)


def ask_about_issues(
    github: GitHub, repo: str, numbers: Sequence[int], fields: str, kind: str = "Issue"
) -> Iterator[dict[int, Json]]:
    """Yields answers by number, some at a time. An issue that was moved, or that GitHub fails on, has none.

    `kind` is the type that GraphQL has for them, which may be `PullRequest` too.
    """
    for start in range(0, len(numbers), _ISSUES_PER_QUERY):
        yield from _ask(github, repo, numbers[start : start + _ISSUES_PER_QUERY], fields, kind)


def _ask(
    github: GitHub, repo: str, numbers: Sequence[int], fields: str, kind: str
) -> Iterator[dict[int, Json]]:
    field = kind[0].lower() + kind[1:]
    issues = " ".join(f"issue{number}: {field}(number: {number}) {{ ...Wanted }}" for number in numbers)
    query = (
        f"query($owner: String!, $name: String!) {{ repository(owner: $owner, name: $name) {{ {issues} }} }}"
    )
    owner, name = repo.split("/")
    try:
        data = github.graphql(
            f"{query}\nfragment Wanted on {kind} {{{fields}}}", {"owner": owner, "name": name}
        )
    except UnavailableError as error:
        # If this fails too, the fault is not with these issues.
        github.graphql("query { rateLimit { remaining } }", {})
        if len(numbers) == 1:
            notice(f"Going on without the history of issue {numbers[0]}: {error.cause}")
            return
        for half in (numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]):
            yield from _ask(github, repo, half, fields, kind)
        return
    answers = data.get("repository") or {}
    yield {number: answer for number in numbers if (answer := answers.get(f"issue{number}"))}


def closed_issues_in(raw: RawAnswers) -> dict[int, ListedIssue]:
    """By number. GitHub lists pull requests among the issues."""
    return {issue.number: issue for issue in raw.all("issue", ListedIssue) if issue.pull_request is None}


def collect_closings(github: GitHub, raw: RawAnswers, repo: str, floor: str) -> None:
    issues = closed_issues_in(raw)
    known = _current_closings(raw, issues)
    wanted = [
        number
        for number in sorted(issues.keys() - known.keys())
        if (issues[number].closed_at or floor) >= floor
    ]
    for answers in ask_about_issues(github, repo, wanted, _CLOSING):
        when = {number: {"number": number, "closed_at": issues[number].closed_at} for number in answers}
        raw.save({("issue_closing", number): answers[number] | when[number] for number in answers})


def _current_closings(raw: RawAnswers, issues: dict[int, ListedIssue]) -> dict[int, IssueClosing]:
    stored = (
        each for each in raw.all("issue_closing", IssueClosing) if each.closings and each.number in issues
    )
    return {each.number: each for each in stored if each.closed_at == issues[each.number].closed_at}


class Closings:
    """Of one repository's stored issues."""

    def __init__(self, raw: RawAnswers, repo: str):
        self.issues = closed_issues_in(raw)
        self._repo = repo
        self._info = raw.get("repository", "self", RepositoryInfo)
        self._known = _current_closings(raw, self.issues)
        # By a pull request's number or a commit's id.
        self._closed_by: defaultdict[int | str, list[int]] = defaultdict(list)
        for number in self._known:
            closer = self._event(number).closer
            is_ours = closer and closer.repository and self._info and closer.repository.id == self._info.id
            if closer and (key := closer.oid or (closer.number if is_ours else None)):
                self._closed_by[key].append(number)

    def closed_by(self, pull: Pull, commits: Collection[str] = ()) -> list[int]:
        """The issues that the pull request closed, itself or by the message of one of its `commits`."""
        keys: list[int | str] = [pull.number, pull.merge_commit_sha or "", pull.head.sha or "", *commits]
        told = {number for key in keys for number in self._closed_by.get(key, ())}
        unknown = [number for number in self._named_by(pull) if number not in self._known]
        return sorted(
            told | {number for number in unknown if self._keyword_worked(pull, self.issues[number])}
        )

    def touched_by_a_change(self, pulls: Sequence[Pull]) -> set[int]:
        """The issues that some change may have resolved. For a sample with no gold, a doubt is enough."""
        touched = {number for pull in pulls for number in self._named_by(pull)}
        merges = list(filter(None, (parse_time(pull.merged_at) for pull in pulls)))
        return touched | {number for number in self.issues if self._may_be_resolved(number, merges)}

    def _may_be_resolved(self, number: int, merges: Sequence[datetime]) -> bool:
        if number not in self._known:
            closed = parse_time(self.issues[number].closed_at)
            return closed is not None and any(abs(closed - merged) <= _AT_ONCE for merged in merges)
        closer, linked = self._event(number).closer, self._known[number].linked
        is_linked = any(each and each.merged for each in (linked.nodes if linked else ()))
        return is_linked or bool(closer and (closer.number or closer.oid))

    def closers_of_others_issues(self) -> set[str]:
        """These have a maintainer's rights, although one whose membership is private shows as a contributor."""
        logins = set()
        for number, issue in self.issues.items():
            closer = issue.closed_by or (self._event(number).actor if number in self._known else None)
            if closer and closer.login and issue.user and closer.login != issue.user.login:
                logins.add(closer.login)
        return logins

    def _event(self, number: int) -> ClosedEvent:
        events = self._known[number].closings
        return next(filter(None, events.nodes if events else ()), ClosedEvent())

    def _named_by(self, pull: Pull) -> list[int]:
        named = closed_numbers(f"{pull.title or ''}\n{pull.body or ''}", self._repo)
        return [number for number in named if number in self.issues]

    def _keyword_worked(self, pull: Pull, issue: ListedIssue) -> bool:
        default = self._info.default_branch if self._info else None
        # Most default branches were once called master.
        is_to_default = not (default and pull.base.ref) or pull.base.ref in (default, "master")
        closed, merged = parse_time(issue.closed_at), parse_time(pull.merged_at)
        return is_to_default and not (closed and merged and closed - merged > _SAME_CLOSING)
