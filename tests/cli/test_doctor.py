import shutil
from pathlib import Path

import pytest

from tests.support.server import Reply


@pytest.fixture
def bare_machine(tmp_path, monkeypatch):
    """It has git, and a bubblewrap that is refused."""
    folder = tmp_path / "programs"
    folder.mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    (folder / "bwrap").write_text("#!/bin/sh\necho 'setting up uid map: Permission denied'; exit 1")
    (folder / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setattr("curation.environments.toolchains._installed", lambda kind: [])
    monkeypatch.setattr("curation.campaigns.checkup.get_token", lambda: None)


def test_each_failure_comes_with_its_cure_and_no_token_is_shown(arb, bare_machine, github, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "expired-token")
    github.intercept = lambda call: Reply({"message": "Bad credentials"}, 401)
    Path("file").touch()
    monkeypatch.setenv("ARB_CACHE", "file/cache")
    told = arb("doctor", "--json", code=1)
    findings = {each["name"]: each for each in told.json}
    assert {name for name, each in findings.items() if each["state"] == "failed"} == {
        "sandbox",
        "GitHub",
        "cache",
    }
    assert all(each["cure"] for each in findings.values() if each["state"] != "ok")
    assert "Permission denied" in findings["sandbox"]["found"]
    assert "expired-token" not in told.out


def test_the_sandboxs_own_error_gives_the_same_cure_first(arb, bare_machine, workspace):
    [cure] = [each["cure"] for each in arb("doctor", "--json", code=1).json if each["name"] == "sandbox"]
    Path("tool.toml").write_text('name = "ours"\nsearch = ["git", "{query}"]')
    error = arb("eval", 'tool("tool.toml")', "v1", "--root", workspace, code=1).err
    assert error.index(cure.partition(" Mining")[0]) < error.index("--no-sandbox")


@pytest.mark.full
def test_a_machine_that_runs_the_whole_suite_passes(arb, monkeypatch):
    monkeypatch.setattr("curation.campaigns.checkup.get_token", lambda: None)
    assert "ok      sandbox" in arb("doctor").out
