"""Reads the finished runs that a recipe pins."""

from dataclasses import replace
from pathlib import Path

from curation.benchmark import Benchmark
from curation.core.errors import DataError, some
from curation.core.files import sha256_file
from curation.core.jsonl import read_records
from curation.core.progress import notice
from curation.corpus.manifest import PUBLISHED_PROFILE
from curation.samples.sample import Sample
from curation.scoring.outside import OutsideRun, mrr_cutoff, read_outside_run
from curation.scoring.records import About, SampleResult
from curation.scoring.rules import PUBLISHED
from curation.scoring.run import Run, read_details
from curation.workspace.recipe import StoredRun


def pinned_run(entry: StoredRun, benchmark: Benchmark) -> Run:
    path = benchmark.recipe.file(entry.path)
    sha256 = sha256_file(path)
    if sha256 != entry.sha256:
        raise DataError(f"its SHA-256 is {sha256}, not the one that the recipe pins", path=path)
    run = read_stored_run(path, benchmark)
    return replace(run, about={**run.about, "mode": "stored", "model": entry.name, "sha256": sha256})


def read_stored_run(path: Path, benchmark: Benchmark) -> Run:
    """Reads details, which keep the metrics that only the retriever's chunks could give, or scores plain rankings."""
    rows = [record.value for record in read_records(path)] if path.suffix == ".jsonl" else []
    # Details that hold the whole answers can be scored under any protocol.
    is_rescored = all(
        "ranked_files" in row and row.get("protocol", PUBLISHED) != benchmark.protocol for row in rows
    )
    if any("gold_ranks" in row for row in rows) and not is_rescored:
        run = _run_from_details(path, benchmark)
        if _passes_over_the_same(run, benchmark):
            return run
        notice(f"{path} was scored with other supporting files, so its rankings are scored again.")
    rankings = read_outside_run(path).about(benchmark.samples, path)
    return benchmark.score(rankings, name=path.stem)


def _passes_over_the_same(run: Run, benchmark: Benchmark) -> bool:
    supporting = {sample.id: benchmark.rules.passed_over(sample) for sample in benchmark.samples}
    return all(
        supporting[row["sample_id"]].intersection(row.get("top_files", ())) == set(row.get("passed_over", ()))
        for row in run.details
    )


def _is_about(row: SampleResult, sample: Sample) -> bool:
    has_its_snapshot = row.get("base_commit", sample.base_commit) == sample.base_commit
    return has_its_snapshot and "gold_ranks" in row and set(row["gold_ranks"]) == set(sample.gold_files)


def _run_from_details(path: Path, benchmark: Benchmark) -> Run:
    rows = {row["sample_id"]: row for row in read_details(path)}
    answered = [sample for sample in benchmark.samples if sample.id in rows]
    absent = [sample for sample in benchmark.samples if sample.id not in rows]
    stale = [sample for sample in answered if not _is_about(rows[sample.id], sample)]
    if stale or not answered:
        cause = f"has no result on this version's gold and snapshot for {some(each.id for each in stale or absent)}"
        raise DataError(cause, path=path, fix="Run the system again.")
    details: list[SampleResult] = [
        {**rows[each.id], "change": each.change, "repo": each.repo} for each in answered
    ]
    if others := {row.get("protocol", PUBLISHED) for row in details} - {benchmark.protocol}:
        cause = f"is scored by the protocol {min(others)}, but the recipe's is {benchmark.protocol}"
        raise DataError(cause, path=path, fix=f"Run the system again with --protocol {benchmark.protocol}.")
    about = About(
        mrr_cutoff=mrr_cutoff(details),
        candidate_filter=details[0].get("candidate_filter", "all_files"),
        profile=details[0].get("profile", PUBLISHED_PROFILE),
    )
    if not benchmark.rules.is_published:
        about["protocol"] = benchmark.protocol
    unanswered = benchmark.with_samples(absent).score(
        OutsideRun({}), name="", candidate_filter=about["candidate_filter"]
    )
    return Run(about, [*details, *unanswered.details])
