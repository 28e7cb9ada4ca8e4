"""A version's runs and its health: the recipe's baselines, its stored runs, and the controls."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from curation.benchmark import Benchmark
from curation.core.errors import DataError, UsageError, some
from curation.core.progress import notice
from curation.health.gates import failed_gates
from curation.health.measuring import controls, health
from curation.health.report import Health
from curation.health.stored_runs import pinned_run
from curation.retrieval.registry import parse_retriever
from curation.scoring.outside import answers_in
from curation.scoring.rules import FAIR
from curation.scoring.run import Run
from curation.scoring.system import System
from curation.workspace.recipe import Recipe


@dataclass(frozen=True)
class Assessment:
    """All that is measured about a version."""

    # The baselines and the stored runs, by the stem of their result files.
    runs: dict[str, Run]
    controls: list[Run]
    health: Health
    # For a version that keeps the original's protocol: the same systems under `fair`, likewise by stem.
    fair_runs: dict[str, Run] = field(default_factory=dict)

    def require_gates(self, recipe: Recipe) -> None:
        failed = list(failed_gates(self.health, recipe.gates))
        if failed:
            raise DataError(f"a health gate failed: {some(failed, 4)}", path=recipe.path)


def assess(benchmark: Benchmark, *, allow_skips: bool = False, against: Sequence[Path] = ()) -> Assessment:
    """Scores every system of the recipe, and measures health. `against` has more collections to check for overlap."""
    recipe = benchmark.recipe
    baselines = recipe_systems(recipe)
    stored_runs = {entry.name: pinned_run(entry, benchmark) for entry in recipe.runs}
    for name in stored_runs.keys() & baselines.keys():
        if not baselines[name].retriever.is_cacheable:
            notice(f"{name} is not asked, since the recipe pins a run of that name.")
            del baselines[name]
    if len(baselines.keys() | stored_runs.keys()) < len(baselines) + len(recipe.runs):
        raise DataError("runs: a stored run has the name of another system", path=recipe.path)
    # A control that the recipe lists among its baselines has its result files, and is still one system.
    listed = {
        (each.label, each.candidate_filter) for each in baselines.values() if each.retriever.mode == "control"
    }
    unlisted = [each for each in controls(benchmark) if (each.label, each.candidate_filter) not in listed]
    scored = benchmark.run([*baselines.values(), *unlisted], allow_skips=allow_skips)
    runs = dict(zip(baselines, scored[: len(baselines)], strict=True)) | stored_runs
    control_runs = scored[len(baselines) :]

    overlap_with = {name: recipe.file(name) for name in recipe.gates.overlap_with}
    names = Counter([*overlap_with, *(path.name for path in against)])
    overlap_with |= {path.name if names[path.name] == 1 else str(path): path for path in against}
    return Assessment(runs, control_runs, health(benchmark, [*runs.values(), *control_runs], overlap_with))


def with_fair_runs(assessment: Assessment, benchmark: Benchmark, *, allow_skips: bool) -> Assessment:
    """Adds each system's run under `fair`. One from outside arb is scored again, and not asked again."""
    fair = benchmark.under(protocol=FAIR)
    ours = {
        stem: system
        for stem, system in recipe_systems(benchmark.recipe).items()
        if system.retriever.is_cacheable
    }
    runs = dict(zip(ours, fair.run(list(ours.values()), allow_skips=allow_skips), strict=True))
    for stem, run in assessment.runs.items():
        if stem not in ours:
            scored = fair.with_samples(fair.scorable(allow_skips=allow_skips)).score(
                answers_in(run.details, stem), name=run.label, candidate_filter=run.about["candidate_filter"]
            )
            runs[stem] = replace(scored, about={**scored.about, "mode": run.about["mode"]})
    return replace(assessment, fair_runs=runs)


def recipe_systems(recipe: Recipe) -> dict[str, System]:
    """The recipe's baselines, by the stem of their result files."""
    systems: dict[str, System] = {}
    for baseline in recipe.baselines:
        try:
            retriever = parse_retriever(baseline.retriever, recipe.path.parent)
        except UsageError as error:
            raise DataError(f"baselines: {error.cause}", path=recipe.path, fix=error.fix) from error
        system = System(retriever, baseline.candidate_filter, baseline.name or "", spec=baseline.retriever)
        if system.file_stem.lower() in map(str.lower, systems):
            cause = f"two baselines are called {system.label}"
            raise DataError(cause, path=recipe.path, fix="Give one a `name`.")
        systems[system.file_stem] = system
    return systems
