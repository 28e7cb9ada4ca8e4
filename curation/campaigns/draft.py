"""`arb draft`: from any repositories to an unaudited version and its report, with no token."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path

import tomlkit
from msgspec import structs

from curation.campaigns.streams import SampleStreams, in_turn
from curation.core.environment import hide_credentials
from curation.core.errors import DataError, UsageError, some
from curation.core.executor import Workers
from curation.core.files import locked, write_file
from curation.core.progress import notice, progress
from curation.corpus.opening import corpus_for
from curation.corpus.profile import profile_named
from curation.mining.miner import Miner, miner_for, miners
from curation.mining.pipeline import Selection
from curation.mining.repository import MinedRepository
from curation.proving.reproduce import ReproduceOptions, reproduce
from curation.release.pipeline import Release, release
from curation.repos.finder import RepoFinder, folder_name
from curation.repos.history import is_shallow
from curation.repos.naming import NamedRepository
from curation.retrieval.retrievers.tool import tool
from curation.retrieval.tools.definition import presets
from curation.samples.repo_roles import for_manifest
from curation.samples.sample import Sample
from curation.sandbox.process import SandboxOptions, require_bubblewrap
from curation.scoring.rules import FAIR
from curation.scoring.tagging import Tagger
from curation.versions.admission import provenance
from curation.versions.freeze import write_version
from curation.workspace.recipe import recipe_path
from curation.workspace.version import DRAFT, Version

SAMPLES_PER_REPO = 50
_GENERATED = "# Written by `arb draft`, which rewrites it for as long as this line stands.\n"
_REASONS_SHOWN = 5
# Older changes are used only where these give too few samples.
_RECENT = timedelta(days=730)
_MAX_FAILED_PROOFS_IN_A_ROW = 12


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
    # Run tests, for trace2code samples.
    prove: bool = False
    sandbox: SandboxOptions = field(default_factory=SandboxOptions)
    config: Path | None = None


def draft(origins: Sequence[NamedRepository], root: Path, options: DraftOptions, workers: Workers) -> Release:
    """Mine, freeze and release. Whatever is wrong with the options is said before any of that."""
    chosen_miners = _miners(options)
    profile_named(options.profile)
    tool_specs = [_tool_spec(name, options.sandbox) for name in options.tools]
    if options.prove and options.sandbox.isolated:
        require_bubblewrap()
    finder = origins[0].finder
    for origin in origins:
        finder = finder.with_sources(origin.finder.sources)
    repos = [MinedRepository(origin, options.config) for origin in origins]
    version = Version(root, DRAFT)
    workers.start_as_copies()
    # Another draft in this workspace would replace the samples under this one's release.
    with locked(version.releases.with_name(f"{DRAFT}-campaign")):
        samples = _mine(repos, chosen_miners, options, workers, root / "work" / DRAFT)
        _write_recipe(version, [*_baselines(repos), *tool_specs], options, finder)
        _freeze(version, samples, repos, finder, workers)
        return release(version, finder, workers)


def _miners(options: DraftOptions) -> list[Miner]:
    chosen = [miner_for(task) for task in dict.fromkeys(options.tasks)]
    if not chosen:
        chosen = [miner for miner in miners().values() if not miner.needs and not miner.needs_proof]
    unproven = [miner.task for miner in chosen if miner.needs_proof]
    if unproven and not options.prove:
        raise UsageError(f"{unproven[0]} samples come from running tests", fix="Add --prove.")
    if options.prove and not unproven:
        chosen += [miner for miner in miners().values() if miner.needs_proof]
    return chosen


def _tool_spec(name: str, sandbox: SandboxOptions) -> str:
    """The tool as a recipe names it. Raises where it cannot be started."""
    found = tool(name, sandbox.isolated)
    found.require_installed()
    location = json.dumps(name if name in presets() else str(found.path), ensure_ascii=False)
    return f"tool({location})" if sandbox.isolated else f"tool({location}, sandbox=False)"


def _mine(
    repos: Sequence[MinedRepository],
    chosen_miners: Sequence[Miner],
    options: DraftOptions,
    workers: Workers,
    work: Path,
) -> list[Sample]:
    """The repositories take turns, and so do the tasks of each."""
    limit = options.limit or SAMPLES_PER_REPO * len(repos)
    selection = Selection(profile=options.profile, proves_next=True)
    all_streams = [
        SampleStreams(repo, selection, workers, since=options.since, raw=work / "raw") for repo in repos
    ]
    found = in_turn(_samples_of(streams, chosen_miners, options, workers, work) for streams in all_streams)
    samples: dict[str, Sample] = {}
    with progress("Mining", limit) as advance:
        for sample in found:
            # A repository may have been named twice.
            samples[sample.id] = sample
            advance(1)
            if len(samples) == limit:
                break
    yielded = {sample.repo for sample in samples.values()}
    barren = [_why_none(streams) for streams in all_streams if streams.repo.name not in yielded]
    if not samples:
        raise DataError("; ".join(barren))
    if len(samples) < limit:
        for reason in barren:
            notice(f"Left out: {reason}.")
    return list(samples.values())


def _samples_of(
    streams: SampleStreams,
    chosen_miners: Sequence[Miner],
    options: DraftOptions,
    workers: Workers,
    work: Path,
) -> Iterator[Sample]:
    recent = []
    older = []
    for miner in chosen_miners:
        changes = streams.changes(miner)
        newest = max((change.merged_at for change in changes), default=None)
        is_recent = {
            change.fix: newest is not None and newest - change.merged_at <= _RECENT for change in changes
        }
        recent_samples = streams.samples(miner, [change for change in changes if is_recent[change.fix]])
        if miner.needs_proof:
            # Older failures would each need an environment of their own.
            recent.append(_proven(recent_samples, streams, options, workers, work))
        else:
            recent.append(recent_samples)
            older.append(streams.samples(miner, [change for change in changes if not is_recent[change.fix]]))
    yield from in_turn(recent)
    yield from in_turn(older)


def _proven(
    candidates: Iterator[Sample], streams: SampleStreams, options: DraftOptions, workers: Workers, work: Path
) -> Iterator[Sample]:
    repo = streams.repo
    out = work / f"{folder_name(repo.name)}.jsonl"
    proof_options = ReproduceOptions(
        finder=repo.finder, sandbox=options.sandbox, config=options.config, profile=options.profile
    )
    tried: list[Sample] = []
    failures = 0
    while failures < _MAX_FAILED_PROOFS_IN_A_ROW and (batch := list(islice(candidates, workers.size))):
        # Earlier proofs come from the journal, and stay in the files that this writes.
        tried += batch
        funnel = reproduce(tried, out, proof_options, workers).funnel
        new_ids = {sample.id for sample in batch}
        proven = [sample for sample in funnel.kept if sample.id in new_ids]
        streams.dropped += [drop for drop in funnel.dropped if drop.sample and drop.sample.id in new_ids]
        failures = 0 if proven else failures + len(batch)
        yield from proven
    if failures >= _MAX_FAILED_PROOFS_IN_A_ROW:
        notice(
            f"No more of {repo.name}'s failures are tried, after {failures} in a row were not proven: see {work}"
        )


def _why_none(streams: SampleStreams) -> str:
    reasons = Counter(str(drop.reason) for drop in streams.dropped)
    if not reasons:
        return f"{streams.repo.name} has no change in that period"
    counts = [f"{reason} ({count})" for reason, count in reasons.most_common()]
    return f"no change of {streams.repo.name} makes a sample; dropped as {some(counts, _REASONS_SHOWN)}"


def _baselines(repos: Sequence[MinedRepository]) -> list[str]:
    """The controls are listed too, so that they stand on the leaderboard."""
    without_history = ["lexical", "bm25", "repomap", "random", "size", "twin"]
    if any(is_shallow(repo.git) for repo in repos):
        return ["hybrid(commits=0)", *without_history]
    return ["hybrid", *without_history, "churn", "fitted"]


def _write_recipe(version: Version, baselines: list[str], options: DraftOptions, finder: RepoFinder) -> None:
    """Unless the user has made the recipe their own."""
    path = recipe_path(version)
    if path.exists() and not path.read_text(errors="replace").startswith(_GENERATED):
        notice(f"{path} is your own, so it decides the profile and the systems.")
        return
    # TOML cannot hold a path that is not UTF-8. The kept copy serves for such a one.
    sources = {name: hide_credentials(place) for name, place in finder.sources.items() if place.isprintable()}
    recipe = {
        "schema_version": 1,
        "protocol": FAIR,
        "profile": options.profile,
        "baselines": baselines,
        "sources": sources,
    }
    write_file(path, _GENERATED + tomlkit.dumps(recipe))


def _freeze(
    version: Version,
    samples: Sequence[Sample],
    repos: Sequence[MinedRepository],
    finder: RepoFinder,
    workers: Workers,
) -> None:
    roles = {repo.name: repo.roles for repo in repos}
    tagger = Tagger(corpus=corpus_for(version, finder), finder=finder, roles=roles, workers=workers)
    whole_provenance = structs.replace(
        provenance(samples, unaudited={sample.id for sample in samples}),
        roles={name: for_manifest(repo_roles) for name, repo_roles in roles.items()},
        shortcuts=tagger.tags(samples),
    )
    write_version(version, samples, whole_provenance)
