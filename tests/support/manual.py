"""The manual's pages, and the blocks of code in them."""

import re
import shlex
import shutil
from pathlib import Path

PROJECT = Path(__file__).parent.parent.parent
PAGES = sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")])
# Its commands need Label Studio, and so are run beside the other tests that do.
AUDITING = PROJECT / "docs/auditing.md"


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [line.removeprefix(".venv/bin/") for line in lines if re.match(r"(\.venv/bin/)?arb ", line)]


def model_commands(page):
    """Those that need a model stand in blocks of their own, since most tests run without one."""
    return [line.removeprefix("$ ") for block in blocks(page, "console") for line in block.splitlines()]


def arguments_of(line):
    return shlex.split(line, comments=True)[1:]


def copy_starter():
    shutil.copytree(PROJECT / "benchmark/v1", "benchmark/v1")
    shutil.copytree(PROJECT / "releases/v1", "releases/v1", ignore=shutil.ignore_patterns("*.zst*", ".*"))
