"""A repository's own settings: file roles, and how to run its tests."""

from dataclasses import dataclass, field
from pathlib import Path

from curation.core.jsonl import Json
from curation.core.toml import read_toml
from curation.languages.roles import Roles
from curation.repos.finder import RepoFinder


@dataclass(frozen=True)
class RepoSettings:
    roles: Roles = field(default_factory=Roles)
    tests: Json = field(default_factory=dict)


def load_settings(repo: str, finder: RepoFinder, config: Path | None = None) -> RepoSettings:
    """`config` is a file, or a folder of `<owner>__<name>.toml`. By default such a file lies beside the clone."""
    path = finder.path(repo).with_suffix(".toml")
    if config:
        path = config / path.name if config.is_dir() else config
    if not path.exists() and path != config:
        return RepoSettings()
    settings = read_toml(path, "repository")
    return RepoSettings(Roles(settings.get("roles", {})), settings.get("tests", {}))
