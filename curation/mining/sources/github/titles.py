"""The earlier titles of issues and pull requests. A later one may tell of the answer."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from curation.core.errors import ArbError
from curation.core.progress import notice
from curation.mining.change import Revision, Thread, timestamp
from curation.mining.sources.github.client import GitHub
from curation.mining.sources.github.closings import ask_about_issues
from curation.mining.sources.github.raw import RawAnswers
from curation.mining.sources.github.records import Pull, Renames, TitleHistory
from curation.mining.text import encodable

RENAMES = """
  renames: timelineItems(itemTypes: [RENAMED_TITLE_EVENT], first: 100) {
    nodes { ... on RenamedTitleEvent { createdAt previousTitle } }
  }
"""
_KIND = "pull_titles"


def title_at(moment: str, renames: Renames, last_title: str) -> str:
    later = [rename for rename in renames.nodes if rename and rename.created_at > moment]
    return min(later, key=lambda rename: rename.created_at).previous_title if later else last_title


def collect_titles(github: GitHub, raw: RawAnswers, repo: str, pull_numbers: Iterable[int]) -> None:
    wanted = [number for number in sorted(pull_numbers) if not raw.get(_KIND, number, TitleHistory)]
    try:
        for answers in ask_about_issues(github, repo, wanted, f"title {RENAMES}", "PullRequest"):
            raw.save({(_KIND, number): answer for number, answer in answers.items()})
    except ArbError as error:
        notice(f"Going on without the earlier titles of pull requests: {error.cause}")


def with_titles(
    revisions: Sequence[Revision], threads: Sequence[Thread], pull: Pull, raw: RawAnswers
) -> Sequence[Revision]:
    """Gives each revision the title that the pull request had at the first comment on it."""
    history = raw.get(_KIND, pull.number, TitleHistory)
    if history is None:
        return revisions
    latest_first = sorted(threads, key=lambda thread: thread.created_at, reverse=True)
    titles = {
        thread.reviewed_commit: title_at(timestamp(thread.created_at), history.renames, history.title)
        for thread in latest_first
    }
    return [replace(each, title=encodable(titles.get(each.commit))) for each in revisions]
