"""What a growth is asked for, by its flags, its recipe and its earlier runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from curation.campaigns.grow.candidates import Proving, RepoTask
from curation.campaigns.grow.status import GrowthStatus
from curation.core.errors import UsageError
from curation.mining.miner import miner_for
from curation.proving.options import ProofOptions
from curation.samples.dates import parse_date
from curation.workspace.recipe import GrowRepo, Recipe
from curation.workspace.version import Version


@dataclass(frozen=True, kw_only=True)
class GrowOptions:
    """What a curator tells `arb grow`."""

    version: Version
    proof: ProofOptions
    # These add to the recipe's and to those of earlier runs.
    repos: Sequence[str]
    # Left out, each of these four is that of the last run.
    log: Path | None
    parent: str | None
    branches: Sequence[str]
    since: str | None
    budget_seconds: float | None
    # The share of samples that the audit is expected to reject.
    margin: float


def resumed(options: GrowOptions, earlier: GrowthStatus) -> GrowOptions:
    # One that could not even be opened may have been mistyped, and makes way for those that are named now.
    unopened = {row.repo for row in earlier.repo_tasks if options.repos and row.failure}
    unopened -= {row.repo for row in earlier.repo_tasks if not row.failure}
    return replace(
        options,
        repos=list(
            dict.fromkeys([*(repo for repo in earlier.repos if repo not in unopened), *options.repos])
        ),
        log=options.log or (Path(earlier.log) if earlier.log else None),
        parent=options.parent or earlier.parent,
        branches=options.branches or earlier.branches,
        since=options.since or earlier.since,
    )


def repo_tasks(options: GrowOptions, recipe: Recipe, tasks: Sequence[str]) -> list[RepoTask]:
    own = {entry.repo: entry for entry in recipe.repos}
    entries = [own.get(repo, GrowRepo(repo=repo)) for repo in dict.fromkeys([*own, *options.repos])]
    if not entries:
        raise UsageError("no repository is named", fix="Name some, or list them as [[repos]] in the recipe.")
    return [
        RepoTask(_under_flags(entry, options), miner_for(task), Proving.of(task, recipe))
        for task in tasks
        for entry in entries
        if task in (entry.tasks or [task])
    ]


def _under_flags(entry: GrowRepo, options: GrowOptions) -> GrowRepo:
    """Adds --branch to the entry's own branches, and takes the later of its date and --since."""
    since = max(filter(None, [entry.since, options.since]), key=parse_date, default=None)
    return structs.replace(entry, branches=(*entry.branches, *options.branches), since=since)
