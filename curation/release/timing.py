"""Times arb's own searches as an agent would call them, so that their cost can stand beside a tool's."""

import subprocess
import sys
import time
from dataclasses import replace

from curation.benchmark import Benchmark
from curation.core.progress import progress
from curation.health.assessment import Assessment, recipe_systems
from curation.retrieval.words import count_tokens
from curation.samples.sample import Sample
from curation.scoring.records import SampleResult

_TIMED_SAMPLES = 3


def with_own_searches_timed(assessment: Assessment, benchmark: Benchmark) -> Assessment:
    """Adds to a few of each built-in baseline's results what one whole call of `arb locate` cost."""
    specs = {
        stem: system.spec
        for stem, system in recipe_systems(benchmark.recipe).items()
        if system.retriever.is_cacheable and system.retriever.mode != "control"
    }
    local = [
        each for each in benchmark.samples if each.gold_files and each.repo not in benchmark.without_history
    ]
    # From the middle of equal parts, so that they are spread over the tasks and the repositories.
    timed = {
        local[len(local) * (2 * part + 1) // (2 * _TIMED_SAMPLES)].id
        for part in range(_TIMED_SAMPLES)
        if local
    }
    runs = dict(assessment.runs)
    with progress("Timing arb's own searches"):
        for stem, spec in specs.items():
            costs = {
                each.id: cost for each in local if each.id in timed and (cost := _cost(spec, each, benchmark))
            }
            details: list[SampleResult] = [
                {**row, "cost": costs[row["sample_id"]]} if row["sample_id"] in costs else row
                for row in runs[stem].details
            ]
            runs[stem] = replace(runs[stem], details=details)
    return replace(assessment, runs=runs)


def _cost(retriever: str, sample: Sample, benchmark: Benchmark) -> dict[str, float] | None:
    git_dir = benchmark.finder.get(sample.repo, [sample.base_commit]).git_dir
    flags = [
        f"--repo={git_dir}",
        f"--commit={sample.base_commit}",
        f"--retriever={retriever}",
        f"--task={sample.task.name}",
    ]
    # -P keeps a folder called `curation` in the user's workspace from standing in for ours.
    command = [sys.executable, "-P", "-m", "curation", "locate", *flags]
    started = time.monotonic()
    done = subprocess.run(command, input=sample.query.plain.encode(errors="replace"), capture_output=True)
    seconds = round(time.monotonic() - started, 4)
    if done.returncode:
        return None
    return {"latency_seconds": seconds, "output_tokens": count_tokens(done.stdout.decode(errors="replace"))}
