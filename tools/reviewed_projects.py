"""The projects whose reviews the comment miner is fitted and measured on."""

import os
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from curation.mining.miner import miner_for
from curation.mining.pipeline import MiningOptions, RepositoryMiner
from curation.mining.repository import open_repositories
from curation.mining.sources.source import SourceOptions
from curation.repos.finder import RepoFinder
from curation.samples.dates import parse_time
from tests.support.github import GitHubStandIn
from tools.pins import repository

FITTED_ON = (
    "eclipse-jgit/jgit",
    "cue-lang/cue",
    "redhat-openstack/infrared",
    "bitcoin-core/gui",
    "eclipse-egit/egit",
)
SET_ASIDE = ("GerritCodeReview/gitiles", "GerritCodeReview/git-repo", "cue-lang/cuelang.org")
# GitHub's answers for a project, which the stand-in replays.
RECORDED = {"bitcoin-core/gui": "bitcoin-data/github-metadata-backup-bitcoin-core-gui"}
MINER = miner_for("comment2context")


@contextmanager
def mining(name):
    """Yields what `arb mine` uses for the project, with default flags."""
    # Reviews lie beside the branch, so only a day keeps out those that came after the pin.
    until = parse_time(repository(name).text("show", "--no-patch", "--format=%cI", "HEAD"))
    [repo] = open_repositories([name], RepoFinder.configured())
    with TemporaryDirectory() as raw, GitHubStandIn() as github:
        if name in RECORDED:
            github.replay(name, repository(RECORDED[name]).git_dir)
        source = "github" if name in RECORDED else "gerrit"
        with patch.dict(os.environ, GITHUB_API_URL=github.url):
            yield RepositoryMiner(
                repo, MiningOptions(changes=SourceOptions(until=until, raw_dir=Path(raw)), source=source)
            )
