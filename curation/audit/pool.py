"""Pooling: the files that systems rank highest, and that nobody has judged, go back to the auditors."""

from collections import defaultdict
from collections.abc import Sequence

from curation.audit.evidence import SLOTS
from curation.benchmark import Benchmark
from curation.health.assessment import recipe_systems
from curation.health.stored_runs import pinned_run
from curation.health.unjudged import unjudged_files
from curation.samples.sample import POOL, Sample
from curation.scoring.run import Run


def systems_to_pool(benchmark: Benchmark) -> list[Run]:
    """Returns the runs of the recipe's systems. What a control ranks highly says nothing of the query."""
    stored = {entry.name: pinned_run(entry, benchmark) for entry in benchmark.recipe.runs}
    baselines = [system for stem, system in recipe_systems(benchmark.recipe).items() if stem not in stored]
    asked = [system for system in baselines if system.retriever.mode != "control"]
    return [*(benchmark.run(asked) if asked else ()), *stored.values()]


def pool(benchmark: Benchmark, runs: Sequence[Run], depth: int) -> list[Sample]:
    """Returns the samples that have such files, each with as many as its page can show, the best ranked first."""
    # By sample id and path, the sum of its reciprocal ranks.
    votes: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for run in runs:
        for sample_id, ranks in unjudged_files(run, benchmark, depth).items():
            for path, rank in ranks.items():
                votes[sample_id][path] = votes[sample_id].get(path, 0) + 1 / rank
    pooled = []
    for sample in benchmark.samples:
        own = votes[sample.id]
        room = max(SLOTS - len(sample.gold_files), 0)
        if files := sorted(sorted(own), key=own.__getitem__, reverse=True)[:room]:
            pooled.append(sample.updated(metadata={POOL: {"schema_version": 1, "files": files}}))
    return pooled
