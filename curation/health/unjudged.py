"""The files that systems rank highly, and of which no label speaks. Any of them may be missing gold."""

from collections.abc import Sequence
from statistics import fmean

from curation.benchmark import Benchmark
from curation.health.report import Judged
from curation.scoring.records import SampleResult
from curation.scoring.run import Run, scored_files

TOP = 5


def unjudged_files(run: Run, benchmark: Benchmark, depth: int = TOP) -> dict[str, dict[str, int]]:
    """Returns, by sample id, each such file with its rank. One that is given or of another role cannot be gold."""
    samples = {sample.id: sample for sample in benchmark.samples if sample.gold_files}
    found = {}
    for row in run.details:
        if sample := samples.get(row["sample_id"]):
            judged = sample.judged_files.union(row.get("paths_not_in_snapshot", ()))
            may_be_gold = benchmark.fair_rules.eligibility(sample) or bool
            top = enumerate(scored_files(row)[:depth], 1)
            found[sample.id] = {path: rank for rank, path in top if path not in judged and may_be_gold(path)}
    return found


def judged_shares(runs: Sequence[Run], benchmark: Benchmark) -> list[Judged]:
    """For each system, what would become of the order if its own unjudged files were right, for every system."""
    rows = [[row for row in run.details if "MRR" in row["metrics"]] for run in runs]
    systems = [(run, own) for run, own in zip(runs, rows, strict=True) if own]
    now = [_mrr(own, {}) for _, own in systems]
    shares = []
    for number, (run, own) in enumerate(systems):
        unjudged = unjudged_files(run, benchmark)
        then = [_mrr(each, unjudged) for _, each in systems]
        listed = sum(len(scored_files(row)[:TOP]) for row in own)
        overtaken = [
            other.label
            for (other, _), its_now, its_then in zip(systems, now, then, strict=True)
            if its_now > now[number] and its_then < then[number]
        ]
        share = 1 - sum(map(len, unjudged.values())) / listed if listed else 1
        shares.append(
            Judged(label=run.label, share=share, mrr_at_best=then[number], would_overtake=overtaken)
        )
    return shares


def _mrr(rows: Sequence[SampleResult], more_gold: dict[str, dict[str, int]]) -> float:
    scores = []
    for row in rows:
        more = more_gold.get(row["sample_id"], ())
        gains = [1 / rank for rank, path in enumerate(scored_files(row), 1) if path in more]
        scores.append(max([row["metrics"]["MRR"], *gains]))
    return fmean(scores)
