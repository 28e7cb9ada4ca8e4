"""The manual's examples work, and its reference and links are current. `test_manual` runs its commands."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from curation.core.toml import read_toml
from tests.support.manual import PAGES, PROJECT, blocks, copy_starter
from tests.support.samples import read_rows
from tools.command_reference import every_command
from tools.generate import generated_files


def test_the_generated_files_are_current():
    """Write them again with `make generate`."""
    stale = [name for name, text in generated_files().items() if (PROJECT / name).read_text() != text]
    assert stale == []


def test_the_example_in_each_commands_help_parses():
    for name, command in every_command().items():
        example = shlex.split(command.help.partition("Example:")[2], comments=True)
        assert example[: 1 + len(name.split())] == ["arb", *name.split()]
        command.make_context(name, example[1 + len(name.split()) :])


def test_the_python_examples_run():
    copy_starter()
    example, comparison = blocks(PROJECT / "docs/evaluating.md", "python")
    assert 0 < float(subprocess.check_output([sys.executable, "-c", example], env=os.environ)) <= 1
    compared = subprocess.check_output([sys.executable, "-c", comparison], env=os.environ, text=True)
    assert [line.split()[0] for line in compared.splitlines()] == ["MRR", "Recall@10"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_settings_fit_their_schema(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
    for block in blocks(page, "toml"):
        Path("settings.toml").write_text(block)
        is_of_repository = "[roles]" in block or "[tests]" in block
        schema = "tool" if page.name == "tools.md" else "repository" if is_of_repository else "recipe"
        assert read_toml(Path("settings.toml"), schema)


def test_the_whole_sample_is_one_of_the_starter_set():
    [shown] = blocks(PROJECT / "docs/formats.md", "json")
    assert json.loads(shown) in read_rows(PROJECT / "benchmark/v1/samples.jsonl")
