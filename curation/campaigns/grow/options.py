"""What a growth is asked for, by its flags, its recipe and its earlier runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from curation.campaigns.grow.candidates import Proving, RepoTask
from curation.campaigns.grow.status import GrowthStatus, grown_from
from curation.core.errors import UsageError
from curation.mining.miner import miner_for
from curation.proving.options import ProofOptions
from curation.samples.dates import parse_date
from curation.samples.frozen import Frozen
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
    # Fetch new commits and reviews first.
    update: bool = False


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


def repo_tasks(
    options: GrowOptions, recipe: Recipe, parent: Frozen | None, tasks: Sequence[str]
) -> list[RepoTask]:
    """The recipe's repositories take the place of the parent's. Those that are named add to either."""
    listed = list(recipe.repos or (_repos_of(parent, is_alone=not options.repos) if parent else ()))
    known = {each for entry in listed for each in (entry.repo, entry.name)}
    entries = [*listed, *(GrowRepo(repo=repo) for repo in dict.fromkeys(options.repos) if repo not in known)]
    if not entries:
        raise UsageError("no repository is named", fix="Name some, or list them as [[repos]] in the recipe.")
    return [
        RepoTask(_under_flags(entry, options), miner_for(task), Proving.of(task, recipe))
        for task in tasks
        for entry in entries
        if task in (entry.tasks or [task])
    ]


def _repos_of(parent: Frozen, *, is_alone: bool) -> list[GrowRepo]:
    """Those that it was grown from. If it was not grown and no others are named, those of its samples."""
    growth = parent.provenance.growth
    if not growth:
        return (
            [GrowRepo(repo=repo) for repo in sorted({each.repo for each in parent.samples})]
            if is_alone
            else []
        )
    # Only the workspace that grew it knows the paths of the curator's clones.
    return grown_from(parent.version) or growth.repos


def _under_flags(entry: GrowRepo, options: GrowOptions) -> GrowRepo:
    """Adds --branch to the entry's own branches, and takes the later of its date and --since."""
    since = max(filter(None, [entry.since, options.since]), key=parse_date, default=None)
    return structs.replace(
        entry, branches=tuple(dict.fromkeys([*entry.branches, *options.branches])), since=since
    )
