import os
import subprocess
import sys
from pathlib import Path

import pytest

from curation.cli.app import app
from tests.support.samples import write_rows

GROUPS = [([], app), *(([group.name], group.typer_instance) for group in app.registered_groups)]
COMMANDS = [[*prefix, command.name] for prefix, group in GROUPS for command in group.registered_commands]


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_every_help_has_an_example(arb, command):
    assert f"Example: arb {' '.join(command)}" in arb(*command, "--help").out


def test_help_loads_nothing_heavy():
    script = (
        "import sys; from curation.cli.app import run; run(['--help']); print(*sys.modules, file=sys.stderr)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stderr.split()
    assert not {"numpy", "scipy", "jsonschema", "httpx2", "pyarrow", "git", "rich"}.intersection(loaded)


def test_a_keep_list_and_a_limit_choose_samples(arb, workspace, tmp_path):
    verdicts = {"ship": "valid", "cents": "", "discount": "noisy"}
    keep = write_rows(
        tmp_path / "keep.jsonl", [{"sample_id": id, "verdict": v} for id, v in verdicts.items()]
    )
    command = ("eval-repomap", "--derived", workspace / "benchmark/v1", "--keep-list", keep)
    assert [
        arb(*command, *more).json["evaluated"] for more in ([], ["--no-keep-list"], ["--limit-samples", 1])
    ] == [2, 4, 1]
    write_rows(keep, [{"sample_id": "ship", "verdict": "leaked"}])
    assert "keeps none" in arb(*command, code=1).err


def test_errors_are_short_and_carry_no_terminal_commands(arb):
    assert arb("eval-baseline", "gone\x1b[2J.jsonl", code=1).err == (
        "error: gone\\x1b[2J.jsonl: cannot read the file: No such file or directory\n"
    )
    assert "no samples given" in arb("eval-baseline", code=2).err
    arb("eval-baseline", "--ranker", "nope", code=2)


def test_excerpt_prints_the_failure_and_refuses_a_green_log(arb, tmp_path):
    (log := tmp_path / "build.log").write_text(
        "go: downloading x\n--- FAIL: TestFee (0.01s)\n    fee_test.go:9: want 7\nFAIL\n"
    )
    assert arb("excerpt", log).out == "--- FAIL: TestFee\n    fee_test.go:9: want 7\n"
    log.write_text("ok  shop 0.01s\n")
    assert "found no test failure" in arb("excerpt", log, code=1).err


def test_an_ascii_terminal_gets_escapes(tmp_path):
    (log := tmp_path / "build.log").write_text(
        "--- FAIL: TestFee (0.01s)\n    fee_test.go:9: want 7 €\nFAIL\n", encoding="utf-8"
    )
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert b"want 7 \\u20ac" in subprocess.check_output(
        [sys.executable, "-m", "curation", "excerpt", log], env=env
    )


def test_a_missing_version_is_answered_with_those_that_are_there(arb, rows):
    command = ("eval", "bm25", "--derived", "benchmark/v1")
    assert "Make one with `arb draft`" in arb(*command, code=1).err
    write_rows(Path("benchmark/draft/samples.jsonl"), rows)
    assert "This workspace has draft." in arb(*command, code=1).err
