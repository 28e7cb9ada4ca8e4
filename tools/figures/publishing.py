"""The share of `publish --stage` that goes to scanning the corpus for secrets. It needs a quiet machine."""

import argparse
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median

from curation.release.hub.corpus_scan import files_with_secrets
from tools.speed.timing import measure
from tools.speed.workloads import ARB, WORKLOADS, mined, new_workspace

RUNS = 3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("work/bench"))
    workload = parser.parse_args().folder.absolute() / "large"
    samples, _ = mined(WORKLOADS["large"], workload / "workload")
    folder = workload / "publishing"
    new_workspace(folder, samples, "fair", "syntax")
    repos = [f'"{share.repo}"' for share in WORKLOADS["large"]]
    accepted = ", ".join(f'{repo} = ["*"]' for repo in repos)
    with (folder / "data/releases/v1/release.toml").open("a") as recipe:
        recipe.write(
            f"[publish]\naccept_files = {{ {accepted} }}\naccept_unlicensed = [{', '.join(repos)}]\n"
        )
    subprocess.run(
        [*ARB, "release", "v1", "--root", "data"], cwd=folder, check=True, stdout=subprocess.DEVNULL
    )
    publish = [
        *ARB,
        "publish",
        "v1",
        "--root",
        "data",
        "--repo-id",
        "me/large",
        "--private",
        "--stage",
        "staged",
    ]
    wholes, scans = [], []
    for _ in range(RUNS):
        shutil.rmtree(folder / "staged", ignore_errors=True)
        wholes.append(measure("publish --stage", publish, folder).wall)
        started = time.perf_counter()
        files_with_secrets(folder / "staged/packed/v1/corpus")
        scans.append(time.perf_counter() - started)
    whole, scan = median(wholes), median(scans)
    print(f"Scanning takes {scan:.1f} s of {whole:.1f} s, and so adds {scan / (whole - scan):.0%}")


if __name__ == "__main__":
    main()
