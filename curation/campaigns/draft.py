"""`arb draft`: from any repositories to an unaudited version and its report, with no token."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import tomlkit

from curation.benchmark import Benchmark
from curation.campaigns.streams import SampleStream, in_turn
from curation.core.environment import hide_credentials
from curation.core.errors import DataError, UsageError
from curation.core.executor import Workers
from curation.core.files import locked, write_file
from curation.core.journal import Journal
from curation.core.progress import notice, progress
from curation.core.records import to_json
from curation.corpus.profile import profile_named
from curation.health.stored_runs import pinned_run
from curation.mining.miner import Miner, miner_for, miners
from curation.mining.pipeline import MiningOptions, RepositoryMiner
from curation.mining.repository import MinedRepository
from curation.mining.sources.source import SourceOptions
from curation.opening import open_candidates, open_version
from curation.proving.options import ProofOptions
from curation.proving.prover import Prover
from curation.release.pipeline import Release, release
from curation.repos.finder import RepoFinder
from curation.repos.history import is_shallow
from curation.retrieval.retrievers.tool import tool
from curation.retrieval.tools.definition import presets
from curation.samples.sample import Sample
from curation.samples.task import tasks
from curation.sandbox.process import SandboxOptions
from curation.scoring.rules import FAIR
from curation.versions.admission import provenance
from curation.versions.freeze import write_version
from curation.workspace.recipe import Recipe, StoredRun, recipe_path
from curation.workspace.version import DRAFT, Version

SAMPLES_PER_REPO = 50
_GENERATED = "# Written by `arb draft`, which rewrites it for as long as this line stands.\n"


@dataclass(frozen=True, kw_only=True)
class DraftOptions:
    # The most samples in all. None allows `SAMPLES_PER_REPO` for each repository.
    limit: int | None = None
    since: datetime | None = None
    # None named takes all that history alone can answer.
    tasks: Sequence[str] = ()
    profile: str = "syntax"
    # Tool files and presets.
    tools: Sequence[str] = ()
    # Prove the gold of every task that can be proven.
    prove: bool = False
    # Its sandbox holds the tools too.
    proof: ProofOptions = field(default_factory=ProofOptions)


def draft(repos: Sequence[MinedRepository], root: Path, options: DraftOptions, workers: Workers) -> Release:
    """Mines, freezes and releases. Whatever is wrong with the options is said before any of that."""
    chosen_miners = _miners(options)
    profile_named(options.profile)
    tool_specs = [_tool_spec(name, options.proof.sandbox) for name in options.tools]
    finder = repos[0].finder
    for repo in repos:
        finder = finder.with_sources(repo.finder.sources)
    version = Version(root, DRAFT)
    workers.fork_now()
    # Another draft in this workspace would replace the samples under this one's release.
    with locked(version.releases.with_name(f"{DRAFT}-campaign")):
        is_own_recipe = _has_own_recipe(version)
        empty = open_candidates([], version, None, finder, workers)
        # What was typed now goes before the sources of an earlier draft's recipe.
        empty = replace(empty, finder=empty.finder.with_sources(finder.sources))
        # The earlier draft's conditions do not carry over.
        recipe = empty.recipe if is_own_recipe else Recipe(Path(), profile=options.profile)
        empty = empty.under(protocol=recipe.protocol or FAIR, profile=recipe.profile or options.profile)
        if not options.prove and (
            required := [each.task for each in chosen_miners if recipe.requires_proof(each.task)]
        ):
            raise UsageError(f"{recipe.path} requires proofs of {required[0]}", fix="Add --prove.")
        streams = _streams(repos, chosen_miners, options, empty)
        drafted = empty.with_samples(_take(streams, options.limit or SAMPLES_PER_REPO * len(repos)))
        if not is_own_recipe:
            _write_recipe(drafted, [*_baselines(repos), *tool_specs], finder)
        write_version(
            version, drafted.samples, provenance(drafted, unaudited={each.id for each in drafted.samples})
        )
        return release(open_version(version, finder, workers))


def _streams(
    repos: Sequence[MinedRepository], chosen_miners: Sequence[Miner], options: DraftOptions, empty: Benchmark
) -> list[SampleStream]:
    work = empty.versions[0].folder("work")
    profile = empty.corpus.profile
    prover = None
    if options.prove:
        prover = Prover(options.proof, empty.finder, profile, Journal(work / "journal.jsonl"), work / "logs")
    changes = SourceOptions(since=options.since, raw_dir=work / "raw")
    mining = MiningOptions(changes=changes, profile=profile, proves_next=True, finds_spans=False)
    return [
        SampleStream(RepositoryMiner(repo, mining, empty.workers), chosen_miners, prover, empty)
        for repo in repos
    ]


def _miners(options: DraftOptions) -> list[Miner]:
    chosen = [miner_for(task) for task in dict.fromkeys(options.tasks)]
    if not chosen:
        chosen = [miner for miner in miners().values() if not miner.needs and not miner.needs_proof]
    unproven = [miner.task for miner in chosen if miner.needs_proof]
    if unproven and not options.prove:
        raise UsageError(f"{unproven[0]} samples come from running tests", fix="Add --prove.")
    if options.prove and not (options.tasks and any(tasks()[each.task].can_be_proven for each in chosen)):
        chosen += [miner for miner in miners().values() if miner.needs_proof]
    return chosen


def _tool_spec(name: str, sandbox: SandboxOptions) -> str:
    """The tool as a recipe names it. Raises where it cannot be started."""
    found = tool(name, sandbox.isolated)
    found.require_installed()
    location = json.dumps(name if name in presets() else str(found.path), ensure_ascii=False)
    return f"tool({location})" if sandbox.isolated else f"tool({location}, sandbox=False)"


def _take(streams: Sequence[SampleStream], limit: int) -> list[Sample]:
    """Takes samples from the repositories in turn."""
    samples: dict[str, Sample] = {}
    with progress("Mining", limit) as advance:
        for sample in in_turn(map(iter, streams)):
            # A repository may have been named twice.
            samples[sample.id] = sample
            advance(1)
            if len(samples) == limit:
                break
    yielded = {sample.repo for sample in samples.values()}
    barren = [stream.why_empty() for stream in streams if stream.repo not in yielded]
    if not samples:
        raise DataError("; ".join(barren))
    if len(samples) < limit:
        for reason in barren:
            notice(f"Left out: {reason}.")
    return list(samples.values())


def _baselines(repos: Sequence[MinedRepository]) -> list[str]:
    """The controls are listed too, so that they stand on the leaderboard."""
    without_history = ["lexical", "bm25", "repomap", "random", "size", "twin"]
    if any(is_shallow(repo.git) for repo in repos):
        return ["hybrid(commits=0)", *without_history]
    return ["hybrid", *without_history, "churn", "fitted"]


def _has_own_recipe(version: Version) -> bool:
    path = recipe_path(version)
    is_own = path.exists() and not path.read_text(errors="replace").startswith(_GENERATED)
    if is_own:
        notice(f"{path} is your own, so it decides the profile and the systems.")
    return is_own


def _write_recipe(drafted: Benchmark, baselines: list[str], finder: RepoFinder) -> None:
    # TOML cannot hold a path that is not UTF-8. The kept copy serves for such a one.
    sources = {name: hide_credentials(place) for name, place in finder.sources.items() if place.isprintable()}
    recipe = {
        "schema_version": 1,
        "protocol": drafted.protocol,
        "profile": drafted.corpus.profile,
        "baselines": baselines,
        "sources": sources,
    }
    if runs := [to_json(entry) for entry in drafted.recipe.runs if _still_fits(entry, drafted)]:
        recipe["runs"] = runs
    write_file(drafted.recipe.path, _GENERATED + tomlkit.dumps(recipe))


def _still_fits(entry: StoredRun, drafted: Benchmark) -> bool:
    """Says whether a run that was added to an earlier draft has answers to this one's samples."""
    try:
        pinned_run(entry, drafted)
    except DataError as error:
        notice(
            f"The run {entry.name} leaves the draft, since {drafted.recipe.file(entry.path)} {error.cause}."
        )
        return False
    return True
