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
    before, start, peak = os.times(), time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), cwd=cwd, env=env, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(
                peak, sum(its.memory_info().rss for its in (process, *process.children(recursive=True)))
            )
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=0.1)
    if process.returncode:
        sys.exit(f"{name} failed")
    wall, after = time.perf_counter() - start, os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"{name:<44}{wall:8.2f} s wall{cpu:8.2f} s CPU{peak / 2**20:7.0f} MB", flush=True)
    return {"wall": wall, "cpu": cpu, "peak": peak}


def workload(folder):
    """The newest code2test samples of each repository, and one more for the child version."""
    if not (folder / "extra.jsonl").exists():
        chosen = []
        for repo, count in WORKLOAD.items():
            out = folder / f"{repo.partition('/')[2]}.jsonl"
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
            source, remote = RepoFinder.configured().path(repo), folder / "remote" / f"{repo}.git"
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
        steps = {"build-corpus": [program, *corpus]} | {
            name: [program, *evaluation(name, "data/eval/v1")] for name in BASELINES
        }
        steps["tar | zstd"] = ["sh", "-c", "tar -cf - -C data . | zstd -q -f -o bundle.tar.zst"]
        write_json(
            folder / "times.json",
            {name: measure(f"original {name}", its, folder) for name, its in steps.items()},
        )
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


def agreement(ours, theirs):
    for name in BASELINES:
        mine, peer = (
            [
                json.loads(line)["top_files"]
                for line in (its / f"{name}_details.jsonl").read_bytes().splitlines()
            ]
            for its in (ours, theirs)
        )
        same, overlap = (
            sum(a == b for a, b in zip(mine, peer, strict=True)),
            sum(len({*a} & {*b}) / len(b) for a, b in zip(mine, peer, strict=True)),
        )
        print(
            f"{name}: the same top 20 on {same} of {len(peer)} samples, mean overlap {overlap / len(peer):.3f}"
        )
        if name != "repomap" and same < len(peer):
            sys.exit(f"{name} disagrees with the original")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--original", type=Path)
    parser.add_argument("--folder", type=Path, default=Path("work/bench"))
    arguments = parser.parse_args()
    folder = arguments.folder.absolute()
    samples, extra = workload(folder / "workload")
    original = arguments.original and run_original(
        arguments.original.absolute(), folder / "original", samples
    )
    ours = fresh(folder / "ours")
    write_version(Version(ours / "data", "v1"), samples)
    write_version(Version(ours / "data", "v2"), samples + extra)
    releases = {"cold": "v1", "nothing changed": "v1", "child with one more sample": "v2"}
    times = {
        name: measure(f"release, {name}", [*ARB, "release", v, "--root", "data"], ours, ours / "cache")
        for name, v in releases.items()
    }
    chunks = folder / "original" if original else fresh(folder / "chunks")
    if not original:
        write_version(Version(chunks / "data", "v1"), samples)
        measure(
            "build-corpus, cold",
            [*ARB, "build-corpus", *SAMPLES, "--out", "data/corpus/v1"],
            chunks,
            ours / "cache-2",
        )
    for state in ("cold", "warm"):
        walls = [
            measure(
                f"{n} on chunk files, {state}",
                [*ARB, *evaluation(n, ours / "eval")],
                chunks,
                ours / "cache-3",
            )["wall"]
            for n in BASELINES
        ]
        times[f"baselines, {state}"] = {"wall": sum(walls)}
    measure(
        "bm25 alone on chunk files, cold",
        [*ARB, *evaluation("bm25", ours / "eval")],
        chunks,
        ours / "cache-4",
    )
    measure(
        "bm25s on chunk files", [sys.executable, Path(__file__).with_name("with_bm25s.py"), "data"], chunks
    )
    if original:
        agreement(ours / "eval", chunks / "data/eval/v1")
        # The lesser of its wall and CPU time, so that other load on the machine cannot flatter us.
        cost = {name: min(its["wall"], its["cpu"]) for name, its in original.items()}
        print(
            f"cold release: {sum(cost.values()) / times['cold']['wall']:.1f} times as fast as {sum(cost.values()):.0f} s"
        )
        for state in ("cold", "warm"):
            print(
                f"baselines, {state}: {sum(cost[n] for n in BASELINES) / times[f'baselines, {state}']['wall']:.1f} times as fast"
            )
        sizes = [chunks / "bundle.tar.zst", *(ours / "data/releases/v1").glob("*.zst")]
        packed = sum(
            path.stat().st_size
            for kind in ("corpus", "benchmark")
            for path in (ours / "data" / kind / "v1").iterdir()
        )
        print(
            "MB of its bundle, ours, and ours packed:",
            *(f"{size / 1e6:.1f}" for size in (*(p.stat().st_size for p in sizes), packed)),
        )


if __name__ == "__main__":
    main()
