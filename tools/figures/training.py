"""Tunes a small model with the lines of docs/exporting.md, and compares it with its untuned self on the test split."""

import json
import subprocess
import sys

from curation.core.files import write_file
from tests.support.manual import PROJECT, arguments_of, blocks, commands, model_commands
from tools.pins import pinned
from tools.running import ARB, arb, json_of, rows_of

PAGE = PROJECT / "docs/exporting.md"
REPOS = ("gin-gonic/gin", "pallets/click")
YEARS = ("--since", "2021-01-01", "--until", "2025-12-31")
RECIPE = '[splits]\nby = "time"\ncutoff = 2024-07-01\ntrain_share = 1\n'


def measure(folder):
    pinned(*REPOS)
    if not (folder / "benchmark/v1").exists():
        write_file(folder / "releases/v1/release.toml", RECIPE)
        arb("mine", *REPOS, "--task", "code2test", *YEARS, "--out", "mined.jsonl", cwd=folder)
        arb("freeze", "v1", "mined.jsonl", "--allow-unaudited", cwd=folder)
    if not (folder / "work/tuned").exists():
        arb(*arguments_of(commands(PAGE)[-1]), cwd=folder)
        subprocess.run([sys.executable, "-c", blocks(PAGE, "python")[-1]], cwd=folder, check=True)
    *evaluations, comparison = map(arguments_of, model_commands(PAGE))
    for arguments in evaluations:
        arb(*arguments, cwd=folder)
    compared = json.loads(subprocess.check_output([*ARB, *comparison, "--json"], cwd=folder))
    [gain] = [row for row in compared if row["metric"] == "MRR"]
    before, after = (
        json_of(folder / f"work/{name}_summary.json")["metrics"]["overall"]["MRR"]
        for name in ("untuned", "tuned")
    )
    triplets = len(rows_of(folder / "work/triplets.jsonl"))
    low, high = gain["interval"]
    return {
        "training": f"On {gain['samples']} samples, {triplets} triplets took the MRR from {before:.3f} to {after:.3f}. "
        f"The gain's 95% interval is {low:.2f} to {high:.2f}."
    }
