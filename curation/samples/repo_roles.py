"""Each repository's own file roles: as a version froze them, else from the repository's settings."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from curation.languages.roles import Roles
from curation.repos.finder import RepoFinder
from curation.repos.settings import load_settings
from curation.samples.sample import Sample
from curation.workspace.manifest import Provenance, RolePatterns


def roles_by_repo(
    samples: Iterable[Sample], provenance: Provenance, finder: RepoFinder, config: Path | None = None
) -> dict[str, Roles]:
    """The settings count only for a repository that the provenance does not list, as for loose samples."""
    frozen = frozen_roles(provenance)
    roles = {}
    for repo in sorted({sample.repo for sample in samples}):
        roles[repo] = frozen[repo] if repo in frozen else load_settings(repo, finder, config).roles
    return roles


def frozen_roles(provenance: Provenance) -> dict[str, Roles]:
    return {repo: _roles(entries) for repo, entries in (provenance.roles or {}).items()}


def for_manifest(roles: Roles) -> list[RolePatterns]:
    overrides: Mapping[str, Sequence[str]] = roles.overrides
    return [RolePatterns(role=role, patterns=list(patterns)) for role, patterns in overrides.items()]


def _roles(entries: Iterable[RolePatterns]) -> Roles:
    return Roles({entry.role: entry.patterns for entry in entries})
