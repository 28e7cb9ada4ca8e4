"""Times cold releases in turn with those of the released commit, under each protocol. It needs a quiet machine."""

import argparse
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from statistics import median

from tools.figures import released
from tools.speed.timing import measure
from tools.speed.workloads import WORKLOADS, mined, new_workspace

CONDITIONS = [("published", "published"), ("fair", "syntax")]


def cold_seconds(python_path, folder, samples, conditions):
    new_workspace(folder, samples, *conditions)
    program = ["env", f"PYTHONPATH={python_path}", sys.executable, "-P", "-m", "curation"]
    with redirect_stdout(sys.stderr):
        return measure(
            "release", [*program, "release", "v1", "--root", "data"], folder, folder / "cache"
        ).wall


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("work/bench"))
    parser.add_argument("--runs", type=int, default=5, help="Pairs of runs for each row.")
    arguments = parser.parse_args()
    folder = arguments.folder.absolute()
    paths = [released.environment(folder / "released")["PYTHONPATH"], os.fspath(released.ROOT)]
    print(f"| Workload | Protocol | {released.COMMIT} | Today | Ratio |\n|---|---|---:|---:|---:|")
    for name, shares in WORKLOADS.items():
        samples, _ = mined(shares, folder / name / "workload")
        for conditions in CONDITIONS:
            pairs = [
                [cold_seconds(path, folder / name / "turns", samples, conditions) for path in paths]
                for _ in range(arguments.runs)
            ]
            before, now = map(median, zip(*pairs, strict=True))
            ratio = median(ours / theirs for theirs, ours in pairs)
            print(f"| {name} | `{conditions[0]}` | {before:.1f} s | {now:.1f} s | {ratio:.2f} |", flush=True)


if __name__ == "__main__":
    main()
