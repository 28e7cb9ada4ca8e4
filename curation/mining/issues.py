"""An issue, and the query that it makes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from curation.checks.leaks import gold_named
from curation.mining.issue_text import clean_report
from curation.mining.text import HTML_COMMENT, clean_title
from curation.repos.git import Repository
from curation.samples.sample import Sample
from curation.samples.written import Written

_CLOSES = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s{1,9}"
    r"(?:(?:https?://[^/\s]+/)?(?P<repo>[\w.-]+/[\w.-]+)(?:/issues/|#)|#|GH-)(?P<number>\d{1,9})\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, kw_only=True)
class Issue:
    """A report or a request that a change resolves."""

    title: str
    body: str
    written: Written
    url: str = ""
    created_at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class DiscussedIssue:
    """A closed issue, with how it came to be closed."""

    number: int
    issue: Issue
    # What maintainers wrote on it, oldest first.
    maintainer_comments: Sequence[str]
    is_not_planned: bool
    is_closed_by_a_pull: bool


def closed_numbers(text: str, repo: str) -> list[int]:
    """The issues of the repository that the text closes, by GitHub's keywords."""
    numbers = []
    # Pull request templates explain the keywords by an example, in a comment.
    for reference in _CLOSES.finditer(HTML_COMMENT.sub("", text)):
        if (reference["repo"] or repo).lower() == repo.lower():
            numbers.append(int(reference["number"]))
    return list(dict.fromkeys(numbers))


def issue_query(issue: Issue, fixed_files: Mapping[str, str]) -> dict[str, str]:
    """The query of an issue2code sample, given the texts that its fix edits. A proposed patch of those is taken out."""
    body = clean_report(issue.body, fixed_files)
    return {"title": clean_title(issue.title), "body": body}


def tag_if_gold_is_named(sample: Sample) -> Sample:
    """Tag a sample whose query names its gold, as real reports often do, so that it passes the rules."""
    if not gold_named(sample):
        return sample
    return sample.updated(metadata={"evidence": {**sample.evidence, "names_gold": True}})


def texts_at(repository: Repository, commit: str, paths: Sequence[str]) -> dict[str, str]:
    return {path: (repository.read_file(commit, path) or b"").decode(errors="replace") for path in paths}
