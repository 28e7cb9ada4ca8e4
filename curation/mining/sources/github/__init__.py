"""Pull requests, review comments, CI runs and issues, from the API of GitHub.

`crawl` stores the API's answers in `raw`, and `changes` builds changes from what is stored.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from curation.core.errors import DataError
from curation.core.files import locked
from curation.mining.change import Change, Extra
from curation.mining.miner import Miner
from curation.mining.repository import MinedRepository
from curation.mining.sources.github.changes import changes_of, merged_pulls
from curation.mining.sources.github.client import GitHub
from curation.mining.sources.github.crawl import Crawler
from curation.mining.sources.github.raw import RawAnswers
from curation.mining.sources.source import Source, SourceOptions
from curation.repos.finder import folder_name
from curation.samples.sample import parse_time


def change_of_pull(repo: MinedRepository, number: int) -> Change:
    """One merged pull request with its comments. It takes three requests, which need no token."""
    with TemporaryDirectory() as scratch:
        raw = RawAnswers(Path(scratch))
        Crawler(GitHub(), raw, repo.name).collect_pull(number)
        pulls = merged_pulls(raw)
        if not pulls:
            fix = "Only a merged change says what the answer was."
            raise DataError(f"pull request {number} is not merged", fix=fix)
        return changes_of(repo, pulls, raw, {Extra.COMMENTS})[0]


def _changes(repo: MinedRepository, miner: Miner, options: SourceOptions) -> list[Change]:
    raw = RawAnswers(options.raw_dir / folder_name(repo.name))
    extras = {*miner.needs, *miner.wants}
    if not options.offline:
        with locked(raw.folder):
            Crawler(GitHub(), raw, repo.name).collect(extras, options.since)
    elif not raw.exists():
        fix = "Run once without --offline, or set --raw."
        raise DataError("no answers are stored here", path=raw.folder, fix=fix)
    pulls = []
    for pull in merged_pulls(raw):
        merged_at = parse_time(pull.merged_at)
        if merged_at and options.covers(merged_at):
            pulls.append(pull)
    return changes_of(repo, pulls, raw, extras)


SOURCE = Source(
    name="github", title="GitHub", supplies=(Extra.COMMENTS, Extra.CHECKS, Extra.ISSUES), changes=_changes
)
