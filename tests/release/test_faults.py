"""Whatever befalls a release, the next one ends with the same bytes."""

import json
import random
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.bundles import tree_of

RELEASE = [sys.executable, "-m", "curation", "release", "v1", "--root", "again", "--jobs", "1", "--json"]


@pytest.fixture
def expected(bundle, workspace):
    shutil.copytree(workspace / "benchmark", "again/benchmark")
    return bundle.read_bytes()


def rebuilt(arb):
    return Path(arb("release", "v1", "--root", "again", "--json").json["bundle"]).read_bytes()


def test_two_at_once_on_one_workspace_and_one_cache(arb, expected):
    shutil.rmtree("cache")
    both = [subprocess.Popen(RELEASE, stdout=subprocess.PIPE) for _ in range(2)]
    assert sorted(json.loads(process.communicate()[0])["up_to_date"] for process in both) == [False, True]
    assert rebuilt(arb) == expected


def test_a_write_that_finds_no_room_is_named_and_loses_nothing(arb, expected):
    shutil.rmtree("cache")
    frozen = tree_of(Path("again/benchmark"))
    done = subprocess.run(
        RELEASE,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000)),
    )
    assert done.returncode == 1, done.stderr
    assert done.stderr.startswith("error: again/")
    assert done.stderr.count("\n") == 1
    assert tree_of(Path("again/benchmark")) == frozen
    assert rebuilt(arb) == expected


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_cache(arb, expected, seed):
    chance = random.Random(seed)
    for path in Path("cache").glob("*.sqlite"):
        data = bytearray(path.read_bytes())
        for _ in range(10 ** (seed + 1)):
            data[chance.randrange(len(data))] ^= 0xFF
        path.write_bytes(data)
    assert rebuilt(arb) == expected
