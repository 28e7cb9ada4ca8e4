import os
from pathlib import Path

import pytest

from curation.environments.store import first_free, repository_home


@pytest.fixture
def cache(tmp_path):
    names = [
        "environments/acme__old/installed/a-0/ready.json",
        "environments/acme__new/installed/a-0/ready.json",
        "execution/acme__format1/envs/tools.txt",
        "toolchains/python-3.8/conda-meta/history",
        "repos/local__mine.git/HEAD",
    ]
    for name in names:
        path = tmp_path / "cache" / name
        path.parent.mkdir(parents=True)
        path.write_bytes(b"x" * 2_000_000)
    for path in (tmp_path / "cache").rglob("*"):
        if "acme__new" not in path.parts:
            os.utime(path, (0, 0))


def names(entries):
    return sorted(entry["name"] for entry in entries)


def test_pruning_by_age_keeps_what_is_recent_and_every_repository(arb, cache):
    assert "holds 10 MB" in arb("cache").out
    pruned = arb("cache", "--prune", "--older-than", 30, "--json").json
    assert names(pruned["removed"]) == ["acme/format1", "acme/old", "python-3.8"]
    assert names(arb("cache", "--json").json["kept"]) == ["acme/new", "local/mine"]


def test_what_a_running_job_may_use_is_left(arb, cache):
    with first_free(repository_home("acme/old") / "slots", "slot") as slot:
        slot.mkdir()
        assert names(arb("cache", "--prune", "--json").json["removed"]) == ["acme/format1", "acme/new"]
    assert names(arb("cache", "--prune", "--repo", "acme/old", "--json").json["removed"]) == ["acme/old"]
    assert Path("cache/toolchains/python-3.8/conda-meta/history").exists()


def test_choosing_what_to_prune_without_pruning_is_a_wrong_call(arb):
    assert "--prune" in arb("cache", "--older-than", 1, code=2).err


def test_the_users_own_files_in_the_same_folder_are_left(arb, cache):
    names = ["customers.sqlite", "logs/app.log", "environments/staging/main.tf", "toolchains/gcc-9/bin/gcc"]
    own = [Path("cache", name) for name in names]
    for path in own:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    arb("cache", "--prune")
    assert [path for path in own if not path.exists()] == []
