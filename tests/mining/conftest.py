from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.gerrit import GerritChange
from tests.support.repos import SHOP
from tests.support.samples import read_rows


@pytest.fixture
def shop(repo):
    repo.commit("Open the shop", SHOP)
    return repo


@pytest.fixture
def mine(arb):
    """The kept rows, and the dropped ones with their reasons."""

    def call(task="code2test", *flags, repo="acme/shop"):
        arb("mine", repo, "--task", task, "--out", "out.jsonl", "--jobs", 1, *flags)
        dropped = [row for row in read_rows(Path("out.dropped.jsonl")) if row["reason"] != "root_commit"]
        return SimpleNamespace(
            kept=read_rows(Path("out.jsonl")), dropped=dropped, reasons=[r["reason"] for r in dropped]
        )

    return call


@pytest.fixture
def change(shop):
    """A change of the shop on Gerrit, with no patch set yet."""
    return GerritChange(shop, 1207)


@pytest.fixture
def reviews(mine):
    """Mines comments from Gerrit. `gold` lists the gold files by comment."""

    def call(*flags, repo="acme/shop"):
        mined = mine("comment2context", "--source", "gerrit", *flags, repo=repo)
        mined.gold = {
            row["query"]["review_comment"]: [entry["path"] for entry in row["gold"]["must_context_files"]]
            for row in mined.kept
        }
        return mined

    return call
