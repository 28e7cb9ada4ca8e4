"""Tunes a small model with the lines of docs/exporting.md, and compares it with its untuned self on the test split.

Run it with a Python that has the extra `embed`. It takes a quarter of an hour on two cores, and resumes.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from tests.support.manual import PROJECT, arguments_of, blocks, commands, model_commands
from tools.speed.proofs import ARB

PAGE = PROJECT / "docs/exporting.md"
MINE = "arb mine gin-gonic/gin pallets/click --task code2test --since 2021-01-01 --until 2025-12-31 --out mined.jsonl"
RECIPE = '[splits]\nby = "time"\ncutoff = 2024-07-01\ntrain_share = 1\n'


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("work/figures/training"))
    folder = parser.parse_args().folder.absolute()
    (folder / "releases/v1").mkdir(parents=True, exist_ok=True)

    def arb(line):
        subprocess.run([*ARB, *arguments_of(line)], cwd=folder, check=True)

    if not (folder / "benchmark/v1").exists():
        (folder / "releases/v1/release.toml").write_text(RECIPE)
        arb(MINE)
        arb("arb freeze v1 mined.jsonl --allow-unaudited")
    if not (folder / "work/tuned").exists():
        arb(commands(PAGE)[-1])
        subprocess.run([sys.executable, "-c", blocks(PAGE, "python")[-1]], cwd=folder, check=True)
    for line in model_commands(PAGE):
        arb(line)


if __name__ == "__main__":
    main()
