"""The manual's examples work, and its reference and links are current. `test_manual` runs its commands."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from curation.cli.app import app
from curation.core.toml import read_toml
from tests.support.manual import PAGES, PROJECT, blocks, copy_starter


def every_command():
    root = typer.main.get_command(app).commands
    found = {name: command for name, command in root.items() if name != "audit"}
    return found | {f"audit {name}": command for name, command in root["audit"].commands.items()}


def reference():
    parts = [
        "# Command reference\n\nExit 0 is success, 1 a fault in the data, and 2 a wrong call. Progress goes to standard error.\n"
    ]
    for name, command in every_command().items():
        summary, _, example = (" ".join(part.split()) for part in command.help.partition("Example:"))
        shown = [p for p in command.params if not getattr(p, "hidden", False)]
        rows = "".join(
            f"| `{p.opts[0] if p.opts[0][0] == '-' else p.opts[0].upper()}` | {p.help or ''} |\n"
            for p in shown
        )
        parts.append(
            f"## arb {name}\n\n{summary}\n\n    {example}\n\n| Argument | Meaning |\n|---|---|\n{rows}".replace(
                "<", "&lt;"
            )
        )
    return "\n".join(parts)


def test_the_command_reference_is_current():
    """Write it again with: python -m tests.test_docs"""
    assert (PROJECT / "docs/commands.md").read_text() == reference()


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
        schema = "tool" if page.name == "tools.md" else "repository" if "[roles]" in block else "recipe"
        assert read_toml(Path("settings.toml"), schema)


if __name__ == "__main__":
    (PROJECT / "docs/commands.md").write_text(reference())
