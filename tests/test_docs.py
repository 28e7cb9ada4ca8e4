"""The manual's commands and examples work, on the starter set as it ships."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from curation.cli.app import app
from curation.core.toml import read_toml

PROJECT = Path(__file__).parent.parent
PAGES = sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")])
# These want a server, another repository, a model or a sandbox; other tests run them against what they set up.
NOT_OFFLINE = re.compile(
    r"download-benchmark|audit serve|pallets/|cue-lang/|https://|work/(proven|click|flask|issues)"
    r"|--(root|local-dir) data|eval-agent|/path/to"
)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [line.removeprefix(".venv/bin/") for line in lines if re.match(r"(\.venv/bin/)?arb ", line)]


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


def test_every_command_shown_parses():
    examples = [
        " ".join(command.help.partition("Example:")[2].split()) for command in every_command().values()
    ]
    for line in [*examples, *(line for page in PAGES for line in commands(page))]:
        name = max((name for name in every_command() if f"{line} ".startswith(f"arb {name} ")), key=len)
        every_command()[name].make_context(name, shlex.split(line, comments=True)[1 + len(name.split()) :])


def test_the_offline_commands_and_the_python_example_run(arb, capsys):
    shutil.copytree(PROJECT / "benchmark/v1", "benchmark/v1")
    shutil.copytree(PROJECT / "releases/v1", "releases/v1", ignore=shutil.ignore_patterns("*.zst*", ".*"))
    arb("release", "v1", "--jobs", 1)
    offline = [line for page in PAGES for line in commands(page) if not NOT_OFFLINE.search(line)]
    assert len(offline) > 10
    for line in offline:
        arb(*shlex.split(line, comments=True)[1:])
    example, comparison = blocks(PROJECT / "docs/evaluating.md", "python")
    assert 0 < float(subprocess.check_output([sys.executable, "-c", example], env=os.environ)) <= 1
    compared = subprocess.check_output([sys.executable, "-c", comparison], env=os.environ, text=True)
    assert [line.split()[0] for line in compared.splitlines()] == ["MRR", "Recall@10"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_settings_fit_their_schema(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists()
    for block in blocks(page, "toml"):
        Path("settings.toml").write_text(block)
        schema = "tool" if page.name == "tools.md" else "repository" if "[roles]" in block else "recipe"
        assert read_toml(Path("settings.toml"), schema)


if __name__ == "__main__":
    (PROJECT / "docs/commands.md").write_text(reference())
