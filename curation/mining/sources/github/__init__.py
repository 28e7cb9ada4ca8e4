"""Pull requests, review comments, CI runs and issues, from the API of GitHub.

`crawl` stores the API's answers in `raw`, and `changes` builds changes from what is stored.
"""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from curation.core.errors import DataError, UsageError
from curation.core.files import locked
from curation.mining.change import Change, Extra
from curation.mining.issues import DiscussedIssue
from curation.mining.miner import Miner
from curation.mining.repository import MinedRepository
from curation.mining.sources.github.address import address_of, is_on_github
from curation.mining.sources.github.changes import changes_of, merged_pulls
from curation.mining.sources.github.client import GitHub
from curation.mining.sources.github.crawl import Crawler
from curation.mining.sources.github.discussions import discussions_in
from curation.mining.sources.github.raw import RawAnswers
from curation.mining.sources.source import Source, SourceOptions
from curation.repos.finder import folder_name
from curation.samples.dates import parse_time


def change_of_pull(repo: MinedRepository, number: int) -> Change:
    """One merged pull request with its comments. It takes three requests, which need no token."""
    with TemporaryDirectory() as scratch:
        raw = RawAnswers(Path(scratch))
        _crawler(repo, raw).collect_pull(number)
        pulls = merged_pulls(raw)
        if not pulls:
            fix = "Only a merged change says what the answer was."
            raise DataError(f"pull request {number} is not merged", fix=fix)
        return changes_of(repo, pulls, raw, {Extra.COMMENTS})[0]


def discussed_issues(repo: MinedRepository, options: SourceOptions) -> list[DiscussedIssue]:
    """The issues that were closed in the options' period."""
    raw = _answers(repo, options, lambda crawler: crawler.collect_discussions(options.since))
    return discussions_in(raw, repo.name, options.covers)


def _crawler(repo: MinedRepository, raw: RawAnswers) -> Crawler:
    if repo.origin is None:
        raise UsageError(f"{repo.name} has no remote", fix="Give its owner/name on GitHub with --name.")
    if repo.origin.path.count("/") != 1:
        raise UsageError(
            f"{repo.origin} is no repository of GitHub", fix="Mine its history, with --source git."
        )
    return Crawler(GitHub(address_of(repo.origin)), raw, repo.origin.path)


def _answers(repo: MinedRepository, options: SourceOptions, collect: Callable[[Crawler], None]) -> RawAnswers:
    raw = RawAnswers(options.raw_dir / folder_name(repo.name))
    if not options.offline:
        with locked(raw.folder):
            collect(_crawler(repo, raw))
    elif not raw.exists():
        fix = "Run once without --offline, or set --raw."
        raise DataError("no answers are stored here", path=raw.folder, fix=fix)
    return raw


def _changes(repo: MinedRepository, miner: Miner, options: SourceOptions) -> list[Change]:
    extras = {*miner.needs, *miner.wants}
    raw = _answers(repo, options, lambda crawler: crawler.collect(extras, options.since))
    pulls = []
    for pull in merged_pulls(raw):
        merged_at = parse_time(pull.merged_at)
        if merged_at and options.covers(merged_at):
            pulls.append(pull)
    return changes_of(repo, pulls, raw, extras)


SOURCE = Source(
    name="github",
    title="GitHub",
    supplies=(Extra.COMMENTS, Extra.CHECKS, Extra.ISSUES),
    recognises=lambda repo: is_on_github(repo.origin),
    changes=_changes,
)
