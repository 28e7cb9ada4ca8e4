"""`releases/<v>/release.toml`: what a release holds. Every key is optional, and so is the file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from curation.core.jsonl import Json
from curation.core.toml import read_toml
from curation.workspace.version import Version

PUBLISHED_NAME = "agent_retrieval_bench"
STARTER_NAME = "arb_starter"


@dataclass(frozen=True)
class Baseline:
    retriever: str
    candidate_filter: str = "all_files"
    name: str = ""


@dataclass(frozen=True)
class Recipe:
    path: Path
    name: str = ""
    profile: str = "published"
    baselines: tuple[Baseline, ...] = (Baseline("lexical"), Baseline("bm25"), Baseline("repomap"))
    sources: Mapping[str, str] = field(default_factory=dict)
    settings: Json = field(default_factory=dict)

    def section(self, name: str) -> Json:
        return dict(self.settings.get(name, {}))


def load_recipe(version: Version) -> Recipe:
    path = version.releases / "release.toml"
    if not path.exists():
        return Recipe(path)
    settings = read_toml(path, "recipe")
    baselines = tuple(
        Baseline(entry) if isinstance(entry, str) else Baseline(**entry)
        for entry in settings.get("baselines", ())
    )
    return Recipe(
        path,
        name=settings.get("name", ""),
        profile=settings.get("profile", Recipe.profile),
        baselines=baselines or Recipe.baselines,
        sources={repo: _locate(source, path.parent) for repo, source in settings.get("sources", {}).items()},
        settings=settings,
    )


def _locate(source: str, folder: Path) -> str:
    """A path is relative to the recipe; a URL stays as it is."""
    is_url = ":" in source.split("/")[0]
    return source if is_url else str((folder / Path(source).expanduser()).absolute())
