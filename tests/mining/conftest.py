from pathlib import Path
from types import SimpleNamespace

import pytest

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
