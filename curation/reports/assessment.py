"""A version's runs and its health: the recipe's baselines, its stored runs, and the controls."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from curation.core.errors import DataError, UsageError, some
from curation.core.executor import Workers
from curation.core.files import sha256_file
from curation.core.jsonl import Json, read_records
from curation.corpus.corpus import Corpus
from curation.corpus.manifest import DEFAULT_PROFILE
from curation.repos.finder import RepoFinder
from curation.retrieval.registry import parse_retriever
from curation.samples.sample import Sample
from curation.scoring.evaluate import System, evaluate
from curation.scoring.health import controls, health, lacking_history
from curation.scoring.health_gates import failed_gates
from curation.scoring.outside import mrr_cutoff, read_outside_run, score_outside_run
from curation.scoring.run import Run, read_details
from curation.workspace.recipe import Recipe


@dataclass(frozen=True)
class Assessment:
    # By the stem of their result files.
    runs: dict[str, Run]
    controls: list[Run]
    health: Json

    def require_gates(self, recipe: Recipe) -> None:
        if failed := list(failed_gates(self.health, recipe.section("gates"))):
            raise DataError(f"a health gate failed: {some(failed, 4)}", path=recipe.path)


def assess(
    samples: Sequence[Sample],
    recipe: Recipe,
    corpus: Corpus,
    finder: RepoFinder,
    workers: Workers,
    *,
    allow_skips: bool = False,
    against: Sequence[Path] = (),
) -> Assessment:
    systems, lacking = recipe_systems(recipe), lacking_history(samples, finder)
    stored = {
        entry["name"]: _stored_run(entry, recipe, samples, corpus)
        for entry in recipe.settings.get("runs", ())
    }
    scored = evaluate(
        [*systems.values(), *controls(lacking)],
        samples,
        corpus,
        workers=workers,
        finder=finder,
        allow_skips=allow_skips,
    )
    runs = dict(zip(systems, scored, strict=False)) | stored
    if len(runs) < len(systems) + len(recipe.settings.get("runs", ())):
        raise DataError("runs: a stored run has the name of another system", path=recipe.path)
    others = {name: recipe.path.parent / name for name in recipe.section("gates").get("overlap_with", ())}
    report = health(
        samples,
        corpus,
        [*runs.values(), *scored[len(systems) :]],
        lacking,
        others | {p.name: p for p in against},
    )
    return Assessment(runs, scored[len(systems) :], report)


def named_files(recipe: Recipe) -> list[Path]:
    """What the recipe reads besides repositories."""
    names = [
        *(entry["path"] for entry in recipe.settings.get("runs", ())),
        *recipe.section("gates").get("overlap_with", ()),
    ]
    return [recipe.path.parent / name for name in names]


def recipe_systems(recipe: Recipe) -> dict[str, System]:
    systems = {}
    for baseline in recipe.baselines:
        try:
            system = System(parse_retriever(baseline.retriever), baseline.candidate_filter, baseline.name)
        except UsageError as error:
            raise DataError(f"baselines: {error.cause}", path=recipe.path, fix=error.fix) from error
        if system.file_stem in systems:
            raise DataError(
                f"two baselines are called {system.label}", path=recipe.path, fix="Give one a `name`."
            )
        systems[system.file_stem] = system
    return systems


def _stored_run(entry: Json, recipe: Recipe, samples: Sequence[Sample], corpus: Corpus) -> Run:
    """Details keep their metrics, which only the retriever's chunks could give; plain rankings are scored here."""
    path = recipe.path.parent / entry["path"]
    if (actual := sha256_file(path)) != entry["sha256"]:
        raise DataError(f"its SHA-256 is {actual}, not the one that the recipe pins", path=path)
    about = {"mode": "stored", "model": entry["name"], "sha256": actual}
    if path.suffix != ".jsonl" or not any("gold_ranks" in record.value for record in read_records(path)):
        run = score_outside_run(read_outside_run(path), samples, corpus, entry["name"])
        return Run(run.about | about, run.details)
    rows = {row["sample_id"]: row for row in read_details(path)}
    if stale := [
        s.id for s in samples if set(rows.get(s.id, {}).get("gold_ranks", [None])) != set(s.gold_files)
    ]:
        raise DataError(
            f"has no result on this version's gold for {some(stale)}", path=path, fix="Run the system again."
        )
    details = [rows[sample.id] | {"change": sample.change} for sample in samples]
    first, about = details[0], about | {"mrr_cutoff": mrr_cutoff(details)}
    return Run(
        about
        | {
            "candidate_filter": first.get("candidate_filter", "all_files"),
            "profile": first.get("profile", DEFAULT_PROFILE),
        },
        details,
    )
