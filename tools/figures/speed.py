"""A release beside the original's steps, on repositories that the code was not tuned on. ORIGINAL names its program."""

import os
import sys
from pathlib import Path

from tools.speed.bench import as_table, bench
from tools.speed.workloads import SET_ASIDE


def measure(folder):
    if not os.environ.get("ORIGINAL"):
        sys.exit("Name the original's program: make figures ORIGINAL=path/to/its/arb")
    figures = bench(SET_ASIDE, folder, Path(os.environ["ORIGINAL"]))
    return {
        "speed": as_table(figures),
        "speed-headline": f"A release of {figures.samples} snapshots takes {figures.cold:.0f} s, where the original takes "
        f"{figures.original.seconds:.0f} s. `lexical` and `bm25` give its top 20 on every sample.",
    }
