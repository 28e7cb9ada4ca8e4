import gc
import json
import os
import shlex
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest
from huggingface_hub import constants
from hypothesis import HealthCheck, settings

from curation.cli.app import run
from curation.core.executor import collect_garbage_rarely
from curation.repos.finder import RepoFinder
from tests.support.github import GitHubStandIn
from tests.support.hub import TOKEN, HubStandIn, point_hub_client_at
from tests.support.repos import RepoBuilder, shop_history
from tests.support.samples import read_rows, shop_samples, write_rows

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Loading these takes a quarter of a run of pytest on a tiny project.
IDLE_PLUGINS = (
    "debugging doctest faulthandler junitxml legacypath logging pastebin unraisableexception".split()
)
REAL_REPOS = os.environ.get("ARB_REPOS")


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="count a skipped test as a failure")


def pytest_configure():
    """As the command does. At the usual pace, the collector takes a seventh of the tests' time."""
    collect_garbage_rarely()


def pytest_unconfigure():
    """Spares each worker a last walk over all that it has loaded."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--fail-on-skip"):
        report.outcome, report.longrepr = "failed", f"skipped, which is a failure here: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def isolated(request, tmp_path, monkeypatch):
    """No test sees the user's cache, settings or tokens, and no default points at the network."""
    for name in list(os.environ):
        if name.startswith(
            (
                "GITHUB_",
                "GH_",
                "LABEL_STUDIO_",
                "OPENAI_",
                "GEMINI_",
                "GIT_AUTHOR",
                "GIT_COMMITTER",
                "HF_TOKEN",
            )
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("ARB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config-home"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data-home"))
    monkeypatch.setenv("ARB_REMOTE_BASE", str(tmp_path / "remote"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    if not request.node.get_closest_marker("real"):
        monkeypatch.setenv("ARB_REPOS", str(tmp_path / "repos"))
    # A scheme that no client speaks, until a stand-in takes its place.
    monkeypatch.setenv("GITHUB_API_URL", "unset://github")
    if not request.node.get_closest_marker("models"):
        point_hub_client_at("unset://hub", monkeypatch)
    monkeypatch.chdir(tmp_path)


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def arb(capsys):
    """Run the command line, and insist on its exit code."""

    def call(*arguments, code=0):
        capsys.readouterr()
        outcome = Outcome(run([str(argument) for argument in arguments]), *capsys.readouterr())
        assert outcome.code == code, outcome.err + outcome.out
        return outcome

    return call


@pytest.fixture
def finder():
    return RepoFinder.configured()


@pytest.fixture
def repo(tmp_path):
    """An empty repository, found as acme/shop."""
    builder = RepoBuilder(tmp_path / "shop")
    (tmp_path / "repos").mkdir(exist_ok=True)
    (tmp_path / "repos/acme__shop.git").symlink_to(builder.path / ".git")
    return builder


@pytest.fixture
def rows(repo):
    """Four samples over three snapshots of acme/shop."""
    return shop_samples(shop_history(repo))


@pytest.fixture
def workspace(tmp_path, rows):
    """A workspace with v1 as the original lays it out: no digests."""
    write_rows(tmp_path / "work/benchmark/v1/samples.jsonl", rows)
    return tmp_path / "work"


@pytest.fixture
def real_repo():
    def find(name):
        path = Path(REAL_REPOS or "", name.replace("/", "__") + ".git")
        if not REAL_REPOS or not path.exists():
            pytest.skip(f"{name} is not in ARB_REPOS")
        return path

    return find


@pytest.fixture
def pauses(monkeypatch):
    """The waits between retries, recorded instead of slept."""
    waited = []
    monkeypatch.setattr("curation.core.http.pause", waited.append)
    return waited


@pytest.fixture
def github(monkeypatch, pauses):
    with GitHubStandIn() as stand_in:
        monkeypatch.setenv("GITHUB_API_URL", stand_in.url)
        yield stand_in


@pytest.fixture
def empty_hub(monkeypatch, tmp_path, pauses):
    with HubStandIn() as stand_in:
        point_hub_client_at(stand_in.url, monkeypatch)
        # The client reads these when it is imported.
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "no-token"))
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        monkeypatch.setattr(time, "sleep", lambda seconds: None)
        yield stand_in


@pytest.fixture
def local_pytest(tmp_path):
    """Have acme/shop tested by the pytest that is running, so that nothing is installed."""
    (tmp_path / "repos").mkdir(exist_ok=True)
    command = json.dumps(
        f"{shlex.quote(sys.executable)} -m pytest {' '.join(f'-p no:{name}' for name in IDLE_PLUGINS)}"
    )
    settings = f'[tests]\ninstall = []\ncommand = {command}\nenv.PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1"\n'
    (tmp_path / "repos/acme__shop.toml").write_text(settings)


@pytest.fixture
def reproduce(arb):
    """Mine acme/shop's shortlist and prove it."""

    def call(*flags):
        arb("mine", "acme/shop", "--task", "trace2code", "--out", "candidates.jsonl", "--jobs", 1)
        arb("reproduce", "candidates.jsonl", "--out", "proven.jsonl", "--jobs", 1, "--repeats", 2, *flags)
        dropped = read_rows(Path("proven.dropped.jsonl"))
        return SimpleNamespace(
            kept=read_rows(Path("proven.jsonl")), dropped=dropped, reasons=[r["reason"] for r in dropped]
        )

    return call


@pytest.fixture
def exported(arb):
    """The names of the fail-to-pass and of the pass-to-pass tests that the one proven sample is exported with."""

    def call(*flags):
        arb("export", "proven.jsonl", "--format", "swebench", "--out", "tasks.jsonl", "--jobs", 1, *flags)
        [task] = read_rows(Path("tasks.jsonl"))
        lists = (json.loads(task[key]) for key in ("FAIL_TO_PASS", "PASS_TO_PASS"))
        return tuple([test.rpartition("::")[2] for test in tests] for tests in lists)

    return call
