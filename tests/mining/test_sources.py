"""Choosing a source, and what `arb mine` prints."""

from curation.checks.reasons import Reason

MINE = ("mine", "acme/shop", "--out", "out.jsonl", "--jobs", 1)


def test_an_unknown_task_or_source_lists_the_known_ones(arb):
    assert "code2test, comment2context" in arb(*MINE, "--task", "guess", code=2).err
    assert "gerrit, git, github" in arb(*MINE, "--task", "code2test", "--source", "guess", code=2).err


def test_a_source_must_supply_what_the_miner_needs(arb):
    error = arb(*MINE, "--task", "comment2context", code=2).err
    assert "git history holds no comments, which comment2context needs" in error
    assert "Use --source gerrit or github" in error


def test_the_funnel_says_what_each_reason_means(arb, shop):
    assert Reason.ROOT_COMMIT.meaning in arb(*MINE, "--task", "code2test").out
