"""The speed benchmark: `make bench [ORIGINAL=path/to/the/original/arb]`. It asserts nothing about time."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from curation.core.jsonl import write_json, write_jsonl
from curation.repos.finder import RepoFinder
from curation.samples.reading import load_samples
from curation.versions.freeze import write_version
from curation.workspace.version import Version

WORKLOAD = {"gin-gonic/gin": 40, "pallets/click": 30, "tokio-rs/tokio": 20, "vitejs/vite": 10}
SINCE = {
    "gin-gonic/gin": "2021-01-01",
    "pallets/click": "2024-01-01",
    "tokio-rs/tokio": "2025-09-01",
    "vitejs/vite": "2026-06-01",
}
ARB = [sys.executable, "-m", "curation"]
SAMPLES = ["--derived", "data/benchmark/v1"]
BASELINES = {
    "lexical": ["eval-baseline", "--ranker", "lexical"],
    "bm25": ["eval-baseline", "--ranker", "bm25"],
    "repomap": ["eval-repomap"],
}


def measure(name, command, cwd, cache=None):
    """Wall and CPU seconds, and the peak of the memory that the process and its children hold together."""
    env = os.environ | ({"ARB_CACHE": str(cache)} if cache else {})
    before = os.times()
    start = time.perf_counter()
    peak = 0
    process = psutil.Popen(list(map(str, command)), cwd=cwd, env=env, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=0.1)
    if process.returncode:
        sys.exit(f"{name} failed")
    wall = time.perf_counter() - start
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"{name:<44}{wall:8.2f} s wall{cpu:8.2f} s CPU{peak / 2**20:7.0f} MB", flush=True)
    return {"wall": wall, "cpu": cpu, "peak": peak}


def workload(folder):
    """The newest code2test samples of each repository, and one more for the child version."""
    if not (folder / "extra.jsonl").exists():
        chosen = []
        for repo, count in WORKLOAD.items():
            _, name = repo.split("/")
            out = folder / f"{name}.jsonl"
            subprocess.run(
                [*ARB, "mine", repo, "--task", "code2test", "--since", SINCE[repo], "--out", out, "--json"],
                check=True,
                stdout=subprocess.DEVNULL,
            )
            newest = sorted(
                load_samples([out]), key=lambda sample: sample.metadata["merged_at"], reverse=True
            )
            chosen += newest[:count]
        write_jsonl(folder / "samples.jsonl", (sample.row for sample in chosen))
        write_jsonl(folder / "extra.jsonl", [newest[count].row])
    return load_samples([folder / "samples.jsonl"]), load_samples([folder / "extra.jsonl"])


def fresh(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def run_original(program, folder, samples):
    """Its results are kept, since they take a quarter of an hour; delete the folder to run it again."""
    if not (folder / "times.json").exists():
        write_version(Version(fresh(folder) / "data", "v1"), samples)
        # It fetches into its repositories, so it gets clones of its own.
        for repo in WORKLOAD:
            source = RepoFinder.configured().path(repo)
            remote = folder / "remote" / f"{repo}.git"
            for clone in (remote, folder / "repos" / source.name):
                subprocess.run(["git", "clone", "--quiet", "--bare", "--shared", source, clone], check=True)
        corpus = [
            "build-corpus",
            *SAMPLES,
            "--out",
            "data/corpus/v1",
            "--repos-dir",
            "repos",
            "--remote-base",
            folder / "remote",
        ]
        steps = {"build-corpus": [program, *corpus]}
        for name in BASELINES:
            steps[name] = [program, *evaluation(name, "data/eval/v1")]
        steps["tar | zstd"] = ["sh", "-c", "tar -cf - -C data . | zstd -q -f -o bundle.tar.zst"]
        times = {name: measure(f"original {name}", command, folder) for name, command in steps.items()}
        write_json(folder / "times.json", times)
    return json.loads((folder / "times.json").read_text())


def evaluation(name, out):
    return [
        *BASELINES[name],
        *SAMPLES,
        "--corpus",
        "data/corpus/v1",
        "--out",
        f"{out}/{name}_summary.json",
        "--no-progress",
    ]


def top_files(folder, name):
    lines = (folder / f"{name}_details.jsonl").read_bytes().splitlines()
    return [json.loads(line)["top_files"] for line in lines]


def check_agreement(our_results, original_results):
    for name in BASELINES:
        pairs = list(zip(top_files(our_results, name), top_files(original_results, name), strict=True))
        same = sum(ours == theirs for ours, theirs in pairs)
        overlap = sum(len(set(ours) & set(theirs)) / len(theirs) for ours, theirs in pairs) / len(pairs)
        print(f"{name}: the same top 20 on {same} of {len(pairs)} samples, mean overlap {overlap:.3f}")
        if name != "repomap" and same < len(pairs):
            sys.exit(f"{name} disagrees with the original")


def time_releases(ours, samples, extra):
    """Returns the cold release's wall seconds."""
    write_version(Version(ours / "data", "v1"), samples)
    write_version(Version(ours / "data", "v2"), samples + extra)

    def release(name, version):
        return measure(f"release, {name}", [*ARB, "release", version, "--root", "data"], ours, ours / "cache")

    cold = release("cold", "v1")
    release("nothing changed", "v1")
    release("child with one more sample", "v2")
    return cold["wall"]


def time_baselines(ours, chunks):
    """Returns the wall seconds of the three baselines on the chunk files, cold and warm."""
    walls = {"cold": 0, "warm": 0}
    for state in walls:
        for name in BASELINES:
            command = [*ARB, *evaluation(name, ours / "eval")]
            walls[state] += measure(f"{name} on chunk files, {state}", command, chunks, ours / "cache-3")[
                "wall"
            ]
    bm25 = [*ARB, *evaluation("bm25", ours / "eval")]
    measure("bm25 alone on chunk files, cold", bm25, chunks, ours / "cache-4")
    measure(
        "bm25s on chunk files", [sys.executable, Path(__file__).with_name("with_bm25s.py"), "data"], chunks
    )
    return walls


def print_speedups(original_times, release_wall, baseline_walls):
    # The lesser of its wall and CPU time, so that other load on the machine cannot flatter us.
    cost = {step: min(times["wall"], times["cpu"]) for step, times in original_times.items()}
    total = sum(cost.values())
    print(f"cold release: {total / release_wall:.1f} times as fast as {total:.0f} s")
    baselines = sum(cost[name] for name in BASELINES)
    for state, wall in baseline_walls.items():
        print(f"baselines, {state}: {baselines / wall:.1f} times as fast")


def print_sizes(ours, original):
    bundles = [original / "bundle.tar.zst", *(ours / "data/releases/v1").glob("*.zst")]
    packed = [*(ours / "data/corpus/v1").iterdir(), *(ours / "data/benchmark/v1").iterdir()]
    sizes = [bundle.stat().st_size for bundle in bundles]
    sizes.append(sum(path.stat().st_size for path in packed))
    print("MB of its bundle, ours, and ours packed:", *(f"{size / 1e6:.1f}" for size in sizes))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--original", type=Path)
    parser.add_argument("--folder", type=Path, default=Path("work/bench"))
    arguments = parser.parse_args()
    folder = arguments.folder.absolute()
    samples, extra = workload(folder / "workload")
    original_times = None
    if arguments.original:
        original_times = run_original(arguments.original.absolute(), folder / "original", samples)
    ours = fresh(folder / "ours")
    release_wall = time_releases(ours, samples, extra)
    if original_times:
        chunks = folder / "original"
    else:
        chunks = fresh(folder / "chunks")
        write_version(Version(chunks / "data", "v1"), samples)
        build = [*ARB, "build-corpus", *SAMPLES, "--out", "data/corpus/v1"]
        measure("build-corpus, cold", build, chunks, ours / "cache-2")
    baseline_walls = time_baselines(ours, chunks)
    if original_times:
        check_agreement(ours / "eval", chunks / "data/eval/v1")
        print_speedups(original_times, release_wall, baseline_walls)
        print_sizes(ours, chunks)


if __name__ == "__main__":
    main()
