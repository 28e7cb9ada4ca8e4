"""The speed benchmark: `make bench [ORIGINAL=path/to/the/original/arb]`. It asserts nothing about time.

Both programs are timed by the wall clock in one run, so nothing else should run on the machine meanwhile.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

from curation.repos.finder import RepoFinder
from curation.versions.freeze import write_version
from curation.workspace.manifest import Provenance
from curation.workspace.version import Version
from tools.running import ARB
from tools.speed.bound import bound_seconds
from tools.speed.timing import measure
from tools.speed.workloads import WORKLOADS, mined, new_workspace
from tools.tables import table

SAMPLES = ["--derived", "data/benchmark/v1"]
BASELINES = {
    "lexical": ["eval-baseline", "--ranker", "lexical"],
    "bm25": ["eval-baseline", "--ranker", "bm25"],
    "repomap": ["eval-repomap"],
}
COLD_RUNS = 3


@dataclass(frozen=True)
class Original:
    seconds: float
    bundle_bytes: int
    # The mean share of its top 20 that ours has too.
    repomap_overlap: float


@dataclass(frozen=True)
class Figures:
    """Times are in seconds, by the wall clock."""

    samples: int
    cold: float
    unchanged: float
    child: float
    bound: float
    peak_bytes: int
    bundle_bytes: int
    # Over that of BM25, with an empty cache and once the files have been parsed.
    hybrid: list[float]
    original: Original | None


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
    return measure(f"release, {name}", command, folder, folder / "cache")


def time_cold_release(folder, samples):
    new_workspace(folder, samples)
    return time_release("cold", folder, "v1")


def time_later_releases(folder, samples, extra):
    unchanged = time_release("nothing changed", folder, "v1")
    write_version(
        Version(folder / "data", "v2"), samples + extra, Provenance(protocol="published", profile="published")
    )
    return unchanged.wall, time_release("child with one more sample", folder, "v2").wall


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
        yield walls["hybrid"] / walls["bm25"]


def top_files(folder, name):
    [path] = (folder / "data/eval/v1").glob(f"*{name}_details.jsonl")
    rows = map(json.loads, path.read_bytes().splitlines())
    return {row["sample_id"]: row["top_files"] for row in rows}


def repomap_overlap(our_folder, original_folder):
    """Stops unless the other two baselines give the very same files."""
    for name in ("lexical", "bm25"):
        if top_files(our_folder, name) != top_files(original_folder, name):
            sys.exit(f"{name} disagrees with the original")
    ours, theirs = top_files(our_folder, "repomap"), top_files(original_folder, "repomap")
    return fmean(len(set(ours[key]) & set(top)) / len(top) for key, top in theirs.items())


def bench(shares, folder, program):
    samples, extra = mined(shares, folder / "workload")
    colds = [time_cold_release(folder / "ours", samples) for _ in range(COLD_RUNS)]
    original = None
    if program:
        seconds = 0
        # A virtual machine's speed drifts, so releases are timed between the original's steps as well.
        for wall in original_steps(program.absolute(), folder / "original", samples):
            seconds += wall
            colds.append(time_cold_release(folder / "ours", samples))
        size = (folder / "original/bundle.tar.zst").stat().st_size
        original = Original(seconds, size, repomap_overlap(folder / "ours", folder / "original"))
    unchanged, child = time_later_releases(folder / "ours", samples, extra)
    [bundle] = (folder / "ours/data/releases/v1").glob("*.zst")
    new_workspace(folder / "hybrid", samples)
    return Figures(
        samples=len(samples),
        cold=median(each.wall for each in colds),
        unchanged=unchanged,
        child=child,
        bound=bound_seconds(samples, bundle),
        peak_bytes=max(each.peak for each in colds),
        bundle_bytes=bundle.stat().st_size,
        hybrid=list(time_hybrid(folder / "hybrid")),
        original=original,
    )


def as_table(figures):
    rows = {
        "`arb release`, cold": f"{figures.cold:.1f} s",
        "The same with nothing changed": f"{figures.unchanged:.1f} s",
        "A child version with one more sample": f"{figures.child:.1f} s",
        "The bound: git, SHA-256 and zstd alone": f"{figures.bound:.1f} s",
        "Peak memory": f"{figures.peak_bytes / 1e9:.2f} GB",
        "The bundle": f"{figures.bundle_bytes / 1e6:.1f} MB",
        "`hybrid`'s time over BM25's, cold and once the files are parsed": "{:.1f}, {:.1f}".format(
            *figures.hybrid
        ),
    }
    if original := figures.original:
        rows |= {
            "The original, which uses one core": f"{original.seconds:.0f} s",
            "Its output under plain `tar` and `zstd`": f"{original.bundle_bytes / 1e6:.1f} MB",
            "The share of its RepoMap's top 20 that arb's has too": f"{original.repomap_overlap:.2f}",
        }
    return table([f"On {figures.samples} samples", "Result"], rows.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--original", type=Path)
    parser.add_argument("--folder", type=Path, default=Path("work/bench"))
    parser.add_argument("--workload", choices=list(WORKLOADS), help="Default: all.")
    arguments = parser.parse_args()
    for name in [arguments.workload] if arguments.workload else WORKLOADS:
        print(as_table(bench(WORKLOADS[name], arguments.folder.absolute() / name, arguments.original)))


if __name__ == "__main__":
    main()
