"""A version's runs and its health: the recipe's baselines, its stored runs, and the controls."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from curation.core.errors import DataError, UsageError, some
from curation.core.executor import Workers
from curation.core.files import sha256_file
from curation.core.jsonl import read_records
from curation.corpus.corpus import Corpus
from curation.corpus.manifest import DEFAULT_PROFILE
from curation.health.gates import failed_gates
from curation.health.measuring import controls, health
from curation.health.report import Health
from curation.repos.finder import RepoFinder
from curation.retrieval.registry import parse_retriever
from curation.samples.repo_roles import roles_by_repo
from curation.samples.sample import Sample
from curation.scoring.answers import answer_row
from curation.scoring.evaluate import System, evaluate
from curation.scoring.outside import mrr_cutoff, read_outside_run, score_outside_run
from curation.scoring.records import About, SampleResult
from curation.scoring.rules import PUBLISHED, Rules
from curation.scoring.run import Run, read_details
from curation.scoring.tagging import Tagger, Tags
from curation.workspace.manifest import Provenance
from curation.workspace.recipe import Recipe, StoredRun


@dataclass(frozen=True)
class Assessment:
    """All that is measured about a version."""

    # The baselines and the stored runs, by the stem of their result files.
    runs: dict[str, Run]
    controls: list[Run]
    health: Health
    tags: Tags

    def require_gates(self, recipe: Recipe) -> None:
        failed = list(failed_gates(self.health, recipe.gates))
        if failed:
            raise DataError(f"a health gate failed: {some(failed, 4)}", path=recipe.path)


def assess(
    samples: Sequence[Sample],
    recipe: Recipe,
    corpus: Corpus,
    *,
    provenance: Provenance,
    finder: RepoFinder,
    workers: Workers,
    without_history: Sequence[str],
    allow_skips: bool = False,
    against: Sequence[Path] = (),
) -> Assessment:
    """`without_history` is what `lacking_history` gives; `against` has more collections to check for overlap."""
    rules = Rules(recipe.protocol, roles_by_repo(samples, provenance, finder))
    baselines = recipe_systems(recipe)
    stored_runs = {entry.name: _stored_run(entry, recipe, samples, corpus, rules) for entry in recipe.runs}
    if len(baselines.keys() | stored_runs.keys()) < len(baselines) + len(recipe.runs):
        raise DataError("runs: a stored run has the name of another system", path=recipe.path)

    # One evaluation for all, so that they share each snapshot's indexes.
    systems = [*baselines.values(), *controls(without_history, rules)]
    scored = evaluate(
        systems, samples, corpus, workers=workers, finder=finder, allow_skips=allow_skips, rules=rules
    )
    baseline_runs = dict(zip(baselines, scored[: len(baselines)], strict=True))
    control_runs = scored[len(baselines) :]
    runs = baseline_runs | stored_runs

    overlap_with = {name: recipe.file(name) for name in recipe.gates.overlap_with}
    names = Counter([*overlap_with, *(path.name for path in against)])
    overlap_with |= {path.name if names[path.name] == 1 else str(path): path for path in against}
    # A control that the recipe lists among its baselines has its result files, and is still one system.
    listed = [(run.label, run.about["candidate_filter"]) for run in baseline_runs.values() if run.is_control]
    control_runs = [run for run in control_runs if (run.label, run.about["candidate_filter"]) not in listed]
    all_runs = [*runs.values(), *control_runs]
    tagger = Tagger(
        corpus=corpus,
        finder=finder,
        roles=rules.roles,
        frozen=provenance.shortcuts or {},
        workers=workers,
        without_history=without_history,
    )
    tags = tagger.tags(samples)
    report = health(
        samples,
        corpus,
        all_runs,
        rules=rules,
        tags=tags,
        without_history=without_history,
        overlap_with=overlap_with,
        finder=finder,
    )
    return Assessment(runs, control_runs, report, tags)


def recipe_systems(recipe: Recipe) -> dict[str, System]:
    """The recipe's baselines, by the stem of their result files."""
    systems = {}
    for baseline in recipe.baselines:
        try:
            retriever = parse_retriever(baseline.retriever, recipe.path.parent)
        except UsageError as error:
            raise DataError(f"baselines: {error.cause}", path=recipe.path, fix=error.fix) from error
        system = System(retriever, candidate_filter=baseline.candidate_filter, name=baseline.name or "")
        if system.file_stem in systems:
            cause = f"two baselines are called {system.label}"
            raise DataError(cause, path=recipe.path, fix="Give one a `name`.")
        systems[system.file_stem] = system
    return systems


def _stored_run(
    entry: StoredRun, recipe: Recipe, samples: Sequence[Sample], corpus: Corpus, rules: Rules
) -> Run:
    path = recipe.file(entry.path)
    sha256 = sha256_file(path)
    if sha256 != entry.sha256:
        raise DataError(f"its SHA-256 is {sha256}, not the one that the recipe pins", path=path)
    run = read_stored_run(path, entry.name, samples, corpus, rules)
    about: About = {**run.about, "mode": "stored", "model": entry.name, "sha256": sha256}
    return Run(about, run.details)


def read_stored_run(path: Path, name: str, samples: Sequence[Sample], corpus: Corpus, rules: Rules) -> Run:
    """Details keep their metrics, which only the retriever's chunks could give; plain rankings are scored here."""
    is_details = path.suffix == ".jsonl" and any(
        "gold_ranks" in record.value for record in read_records(path)
    )
    if is_details:
        return _run_from_details(path, samples, rules)
    rankings = read_outside_run(path)
    if not any(sample.id in rankings.answers for sample in samples):
        cause = "ranks none of this version's samples"
        raise DataError(cause, path=path, fix=f"Its ids are {some(rankings.answers)}.")
    return score_outside_run(rankings, samples, corpus, name=name, rules=rules)


def _is_about(row: SampleResult, sample: Sample) -> bool:
    has_its_snapshot = row.get("base_commit", sample.base_commit) == sample.base_commit
    return has_its_snapshot and "gold_ranks" in row and set(row["gold_ranks"]) == set(sample.gold_files)


def _run_from_details(path: Path, samples: Sequence[Sample], rules: Rules) -> Run:
    rows = {row["sample_id"]: row for row in read_details(path)}
    details = []
    stale = []
    absent = []
    for sample in samples:
        row = rows.get(sample.id)
        if row and _is_about(row, sample):
            row["change"] = sample.change
            row["repo"] = sample.repo
            details.append(row)
        elif row:
            stale.append(sample.id)
        else:
            absent.append(sample)
    if stale or not details:
        ids = stale or [sample.id for sample in absent]
        cause = f"has no result on this version's gold and snapshot for {some(ids)}"
        raise DataError(cause, path=path, fix="Run the system again.")
    others = {row.get("protocol", PUBLISHED) for row in details} - {rules.protocol}
    if others:
        cause = f"is scored by the protocol {min(others)}, but the recipe's is {rules.protocol}"
        raise DataError(cause, path=path, fix=f"Run the system again with --protocol {rules.protocol}.")
    about = About(
        mrr_cutoff=mrr_cutoff(details),
        candidate_filter=details[0].get("candidate_filter", "all_files"),
        profile=details[0].get("profile", DEFAULT_PROFILE),
    )
    if not rules.is_published:
        about["protocol"] = rules.protocol
    details += [answer_row(sample, None, None, about["candidate_filter"], rules) for sample in absent]
    return Run(about, details)
