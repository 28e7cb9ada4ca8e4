"""A full disk stops the run, and is never saved as a fact about a candidate."""

import errno
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from curation.environments.environment import Environment
from tests.support.samples import read_rows

pytestmark = pytest.mark.slow
NO_SPACE = "No space left on device"
PROVE = ("reproduce", "mined.jsonl", "--out", "proven.jsonl", "--no-sandbox", "--keep-named", "-j", 1)


@pytest.fixture
def candidate(arb, repo, local_pytest, tmp_path):
    """Its test complains of the disk for as long as the file `full` is there."""
    test = f"""import os
from shop import tax
def test_rate():
    assert not os.path.exists({str(tmp_path / "full")!r}), {NO_SPACE!r}
    assert tax.RATE == 10, {NO_SPACE!r}
"""
    repo.commit("Start", {"shop/__init__.py": "", "shop/tax.py": "RATE = 5\n"})
    repo.commit("Raise it", {"shop/tax.py": "RATE = 10\n", "tests/test_all.py": test})
    arb("mine", "acme/shop", "--task", "trace2code", "--out", "mined.jsonl", "-j", 1)


def no_room(*_):
    raise OSError(errno.ENOSPC, NO_SPACE)


@pytest.mark.parametrize("met_by", ["the install", "the tests", "arb"])
def test_a_rerun_with_room_proves_the_candidate(arb, candidate, monkeypatch, tmp_path, met_by):
    (tmp_path / "full").touch()
    if met_by == "the install":
        settings = tmp_path / "repos/acme__shop.toml"
        install = f"test ! -e {tmp_path}/full || {{ echo {NO_SPACE}; exit 1; }}"
        settings.write_text(settings.read_text().replace("install = []", f'install = ["{install}"]'))
    with monkeypatch.context() as patched:
        patched.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
        if met_by == "arb":
            patched.setattr(Environment, "show", no_room)
        assert "the disk is full" in arb(*PROVE, code=1).err
    (tmp_path / "full").unlink()
    # The failing test now prints the same words on a disk with room, and that is the project's own affair.
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2**40))
    arb(*PROVE)
    assert [row["gold"]["root_cause_files"] for row in read_rows(Path("proven.jsonl"))] == [["shop/tax.py"]]
