"""The two sources of changes, behind one call each."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from curation.core.errors import DataError, UsageError
from curation.core.files import locked
from curation.mining.change import Change
from curation.mining.miner import Miner, Site
from curation.mining.pipeline import Selection
from curation.mining.sources.github.changes import changes_of, merged_pulls
from curation.mining.sources.github.client import GitHub
from curation.mining.sources.github.crawl import Crawler
from curation.mining.sources.github.raw import RawAnswers
from curation.mining.sources.history import scan_history
from curation.repos.finder import folder_name
from curation.repos.naming import NamedRepository
from curation.repos.settings import load_settings
from curation.samples.sample import parse_time


def site_of(origin: NamedRepository, config: Path | None = None, *, offline: bool = False) -> Site:
    asked: set[str] = set()

    def fetch(commits: Sequence[str]) -> None:
        wanted = [commit for commit in commits if commit.isalnum() and commit not in asked]
        asked.update(wanted)
        # A repository of the user's own is never written to.
        if wanted and not offline and origin.repository.git_dir == origin.finder.path(origin.name).absolute():
            origin.finder.get(origin.name, wanted)

    return Site(origin.repository, load_settings(origin.name, origin.finder, config).roles, fetch)


def from_history(origin: NamedRepository, miner: Miner, tip: str = "HEAD") -> list[Change]:
    if not miner.works_from_history:
        raise UsageError(
            f"git history holds no {' or '.join(miner.wants)}, which {miner.task} needs",
            fix="Use --source github.",
        )
    return scan_history(origin.name, origin.repository, tip)


def from_github(
    origin: NamedRepository,
    site: Site,
    miner: Miner,
    selection: Selection,
    raw_dir: Path,
    *,
    offline: bool = False,
) -> list[Change]:
    raw = RawAnswers(raw_dir / folder_name(origin.name))
    if not offline:
        with locked(raw.folder):
            Crawler(GitHub(), raw, origin.name).collect(miner.wants, selection.since)
    elif not raw.exists():
        raise DataError(
            "no answers are stored here", path=raw.folder, fix="Run once without --offline, or set --raw."
        )
    pulls = [
        pull for pull in merged_pulls(raw) if (at := parse_time(pull["merged_at"])) and selection.covers(at)
    ]
    return changes_of(origin.name, pulls, raw, site)


def one_pull(origin: NamedRepository, site: Site, number: int) -> Change:
    """Three requests, which need no token."""
    with TemporaryDirectory() as scratch:
        raw = RawAnswers(Path(scratch))
        Crawler(GitHub(), raw, origin.name).collect_pull(number)
        if not (pulls := merged_pulls(raw)):
            raise DataError(
                f"pull request {number} is not merged", fix="Only a merged change says what the answer was."
            )
        return changes_of(origin.name, pulls, raw, site)[0]
