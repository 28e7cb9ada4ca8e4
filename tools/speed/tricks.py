"""What each speed trick is worth: how much longer a cold run takes with its plain version swapped in.

It prints a Markdown table. The last row goes by the wall clock, and so needs a quiet machine.
"""

import argparse
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from statistics import median

from tools.running import ARB
from tools.speed import plain
from tools.speed.bench import SAMPLES
from tools.speed.timing import measure
from tools.speed.workloads import WORKLOADS, mined, new_workspace

FORKING = "forking"
DESCRIPTIONS = {name: trick.description for name, trick in plain.TRICKS.items()} | {
    FORKING: "The workers are forked early (by the wall clock)"
}
YARDSTICKS = {
    "release": ["release", "v1", "--root", "data"],
    "hybrid": ["eval", "hybrid", *SAMPLES, "--out", "hybrid_summary.json"],
}
# This is not in `plain`, whose imports would be done before the moment at which the workers are forked.
WITHOUT_FORKING = """
from curation.cli import main
from curation.core.executor import Workers
Workers.fork_now = lambda *_: None
main()
"""


def time_cold(name, command, folder, samples):
    new_workspace(folder, samples)
    return measure(name, command, folder, folder / "cache")


def seconds(trick, folder, samples, *, is_plain):
    """One cold run's processor time, with the workers'; for forking, its wall time."""
    name = f"{trick}, {'plain' if is_plain else 'as it is'}"
    if trick == FORKING:
        program = [sys.executable, "-c", WITHOUT_FORKING] if is_plain else ARB
        return time_cold(name, [*program, *YARDSTICKS["release"]], folder, samples).wall
    # Both sides go through `plain`, so that they load the same modules at the same time.
    # NumPy then loads before `arb` can limit its threads, and a process with threads forks no workers.
    settings = [f"{plain.VARIABLE}={trick if is_plain else ''}", "OPENBLAS_NUM_THREADS=1"]
    program = ["env", *settings, sys.executable, "-m", plain.__name__]
    return time_cold(name, [*program, *YARDSTICKS[plain.TRICKS[trick].yardstick]], folder, samples).cpu


def worth(trick, folder, samples, runs):
    """The median over pairs of runs, which are taken in turn because a machine's speed drifts."""
    extras = []
    for _ in range(runs):
        usual = seconds(trick, folder, samples, is_plain=False)
        extras.append(seconds(trick, folder, samples, is_plain=True) / usual - 1)
    return median(extras)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("work/bench"))
    parser.add_argument("--workload", choices=list(WORKLOADS), help="Default: all.")
    parser.add_argument("--trick", choices=list(DESCRIPTIONS), action="append", help="Default: all.")
    parser.add_argument("--runs", type=int, default=3, help="Pairs of runs for each figure.")
    arguments = parser.parse_args()
    # The runs start in other folders, and must find this package and the `curation` beside it.
    os.environ["PYTHONPATH"] = str(Path(__file__).resolve().parents[2])
    names = [arguments.workload] if arguments.workload else list(WORKLOADS)
    folders = [arguments.folder.absolute() / name for name in names]
    samples_in = {folder: mined(WORKLOADS[folder.name], folder / "workload")[0] for folder in folders}
    print(f"| Trick | {' | '.join(name.capitalize() for name in names)} |")
    print("|---|" + "---:|" * len(names))
    for trick in arguments.trick or DESCRIPTIONS:
        with redirect_stdout(sys.stderr):
            figures = [worth(trick, each / "tricks", samples_in[each], arguments.runs) for each in folders]
        print(f"| {DESCRIPTIONS[trick]} | {' | '.join(f'{figure:+.0%}' for figure in figures)} |", flush=True)


if __name__ == "__main__":
    main()
