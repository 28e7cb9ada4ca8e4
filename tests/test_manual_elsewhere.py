"""The manual's commands that are not typed as `arb` in a shell: make's, the container's and a CI job's."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.manual import PROJECT, arguments_of, blocks, copy_starter

pytestmark = pytest.mark.full


def line_of(page, start):
    [line, *_] = [each for each in (PROJECT / page).read_text().splitlines() if each.startswith(start)]
    return line


def make(line):
    """With the environment that is running, so that nothing is installed."""
    shutil.copy(PROJECT / "Makefile", ".")
    ready = [f"--assume-old={sys.prefix}/.installed{extra}" for extra in ("", "-dev")]
    return subprocess.check_output([*shlex.split(line), f"VENV={sys.prefix}", *ready], text=True)


def test_make_releases_the_starter_set_and_checks_proposals():
    copy_starter()
    assert "Built and verified" in make(line_of("README.md", "make release"))
    make(line_of("CONTRIBUTING.md", "make check-proposals"))


def test_make_figures_writes_the_table_that_the_manual_has():
    """The scheduler's is the one part that is quick and needs no repository."""
    shutil.copytree(PROJECT / "tools", "tools")
    shutil.copy(PROJECT / "README.md", ".")
    page = (PROJECT / "docs/performance.md").read_text()
    Path("docs").mkdir()
    Path("docs/performance.md").write_text(page.replace("| without time limits |", "| stale |"))
    assert "stale" in Path("docs/performance.md").read_text()
    make(line_of("docs/performance.md", "make figures PARTS="))
    assert Path("docs/performance.md").read_text() == page


def test_the_job_for_ci_passes_on_a_retriever_that_is_as_it_was(arb):
    copy_starter()
    Path("mine.py").write_text(blocks(PROJECT / "README.md", "python")[0])
    [job] = yaml.safe_load(blocks(PROJECT / "docs/evaluating.md", "yaml")[0]).values()
    score, gate = (
        arguments_of(step["run"]) for step in job["steps"] if step.get("run", "").startswith("arb ")
    )
    arb(*score[:-1], "baseline/old_summary.json")
    arb(*score)
    assert "MRR" in arb(*gate).out


def test_the_containers_command_reaches_the_engine_whole():
    """`container/try` runs the image itself, on a machine that has an engine."""
    program, *arguments = shlex.split(line_of("docs/installing.md", "path/to/clone/container/arb"))
    program = program.replace("path/to/clone", str(PROJECT))
    said = subprocess.check_output([program, *arguments], env=os.environ | {"ARB_ENGINE": "echo"}, text=True)
    assert said.split()[-len(arguments) :] == arguments
    assert "--privileged" not in said
