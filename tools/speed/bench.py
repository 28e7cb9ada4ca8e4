"""The speed benchmark: `make bench [ORIGINAL=path/to/the/original/arb]`. It asserts nothing about time.

Both programs are timed by the wall clock in one run, so nothing else should run on the machine meanwhile.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import median

from curation.repos.finder import RepoFinder
from curation.versions.freeze import write_version
from curation.workspace.manifest import Provenance
from curation.workspace.version import Version
from tools.speed.bound import print_bound
from tools.speed.timing import measure
from tools.speed.workloads import ARB, WORKLOADS, mined, new_workspace

SAMPLES = ["--derived", "data/benchmark/v1"]
BASELINES = {
    "lexical": ["eval-baseline", "--ranker", "lexical"],
    "bm25": ["eval-baseline", "--ranker", "bm25"],
    "repomap": ["eval-repomap"],
}
COLD_RUNS = 3


def original_steps(program, folder, samples):
    """Yields the wall seconds of its corpus, of its three baselines and of a bundle."""
    new_workspace(folder, samples)
    # It fetches into its repositories, so it gets clones of its own.
    for repo in {sample.repo for sample in samples}:
        source = RepoFinder.configured().path(repo)
        for clone in (folder / "remote" / f"{repo}.git", folder / "repos" / source.name):
            subprocess.run(["git", "clone", "--quiet", "--bare", "--shared", source, clone], check=True)
    places = ["--out", "data/corpus/v1", "--repos-dir", "repos", "--remote-base", folder / "remote"]
    steps = {"build-corpus": [program, "build-corpus", *SAMPLES, *places]}
    for name, command in BASELINES.items():
        files = ["--corpus", "data/corpus/v1", "--out", f"data/eval/v1/{name}_summary.json"]
        steps[name] = [program, *command, *SAMPLES, *files, "--no-progress"]
    steps["tar | zstd"] = ["sh", "-c", "tar -cf - -C data . | zstd -q -f -o bundle.tar.zst"]
    for name, command in steps.items():
        yield measure(f"original {name}", command, folder).wall


def time_release(name, folder, version):
    command = [*ARB, "release", version, "--root", "data"]
    return measure(f"release, {name}", command, folder, folder / "cache").wall


def time_cold_release(folder, samples):
    new_workspace(folder, samples)
    return time_release("cold", folder, "v1")


def time_later_releases(folder, samples, extra):
    time_release("nothing changed", folder, "v1")
    write_version(
        Version(folder / "data", "v2"), samples + extra, Provenance(protocol="published", profile="published")
    )
    time_release("child with one more sample", folder, "v2")


def time_hybrid(folder):
    """Cold is from git with an empty cache. Warm has the files' facts, and none of the scores."""
    for state in ("cold", "warm"):
        walls = {}
        for name in ("bm25", "hybrid"):
            cache = folder / f"cache-{name}"
            for scores in cache.glob("scores.*"):
                scores.unlink()
            command = [*ARB, "eval", name, *SAMPLES, "--out", folder / f"{name}_summary.json"]
            walls[name] = measure(f"eval {name}, {state}", command, folder, cache).wall
        print(f"hybrid, {state}: {walls['hybrid'] / walls['bm25']:.1f} times the time of bm25")


def top_files(folder, name):
    [path] = (folder / "data/eval/v1").glob(f"*{name}_details.jsonl")
    rows = map(json.loads, path.read_bytes().splitlines())
    return {row["sample_id"]: row["top_files"] for row in rows}


def check_agreement(our_folder, original_folder):
    for name in BASELINES:
        ours = top_files(our_folder, name)
        pairs = [(ours[sample_id], top) for sample_id, top in top_files(original_folder, name).items()]
        same = sum(mine == theirs for mine, theirs in pairs)
        overlap = sum(len(set(mine) & set(theirs)) / len(theirs) for mine, theirs in pairs) / len(pairs)
        print(f"{name}: the same top 20 on {same} of {len(pairs)} samples, mean overlap {overlap:.3f}")
        if name != "repomap" and same < len(ours):
            sys.exit(f"{name} disagrees with the original")


def bench(name, folder, original):
    print(f"\nThe {name} workload")
    samples, extra = mined(WORKLOADS[name], folder / "workload")
    cold_walls = [time_cold_release(folder / "ours", samples) for _ in range(COLD_RUNS)]
    original_wall = 0
    if original:
        # A virtual machine's speed drifts, so releases are timed between the original's steps as well.
        for wall in original_steps(original.absolute(), folder / "original", samples):
            original_wall += wall
            cold_walls.append(time_cold_release(folder / "ours", samples))
    cold_wall = median(cold_walls)
    print(f"cold release: {cold_wall:.1f} s, the median of {len(cold_walls)}")
    time_later_releases(folder / "ours", samples, extra)
    [bundle] = (folder / "ours/data/releases/v1").glob("*.zst")
    print_bound(samples, bundle, cold_wall)
    new_workspace(folder / "hybrid", samples)
    time_hybrid(folder / "hybrid")
    if original:
        check_agreement(folder / "ours", folder / "original")
        original_size = (folder / "original/bundle.tar.zst").stat().st_size
        print(f"bundle: {bundle.stat().st_size / 1e6:.1f} MB, the original's {original_size / 1e6:.1f} MB")
        print(f"cold release: {original_wall / cold_wall:.1f} times as fast as {original_wall:.0f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--original", type=Path)
    parser.add_argument("--folder", type=Path, default=Path("work/bench"))
    parser.add_argument("--workload", choices=list(WORKLOADS), help="Default: all.")
    arguments = parser.parse_args()
    for name in [arguments.workload] if arguments.workload else WORKLOADS:
        bench(name, arguments.folder.absolute() / name, arguments.original)


if __name__ == "__main__":
    main()
