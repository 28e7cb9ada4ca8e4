"""`arb add-run`: a finished run becomes part of a version's recipe, pinned by its digest."""

import hashlib
import re
from pathlib import Path

import tomlkit
from tomlkit.items import AoT, Array

from curation.core.errors import UsageError
from curation.core.files import locked, read_text, write_file
from curation.corpus.opening import corpus_for
from curation.health.assessment import read_stored_run, recipe_systems
from curation.repos.finder import RepoFinder
from curation.samples.frozen import load_frozen
from curation.samples.repo_roles import roles_by_repo
from curation.scoring.recipe_names import load_checked_recipe
from curation.scoring.rules import Rules
from curation.scoring.run import SUMMARY_SUFFIX, details_path, read_run
from curation.workspace.fields import NAME_RULE
from curation.workspace.recipe import StoredRun
from curation.workspace.version import Version


def add_run(version: Version, path: Path, finder: RepoFinder, *, name: str | None = None) -> StoredRun:
    """`path` is a summary, details or an outside run. One of the same name is replaced. A run at fault changes nothing."""
    frozen = load_frozen(version)
    if path.name.endswith(SUMMARY_SUFFIX) or (path.suffix == ".json" and details_path(path).exists()):
        name = name or _as_name(read_run(path).label)
        path = details_path(path)
    name = name or _as_name(path.stem.removesuffix("_details"))
    if not re.search(NAME_RULE["pattern"], name):
        raise UsageError(f"{name!r} is not {NAME_RULE['description']}", fix="Give another with --name.")
    with locked(version.releases):
        recipe = load_checked_recipe(version)
        if name in recipe_systems(recipe):
            raise UsageError(f"{version.name} has a baseline called {name}", fix="Give another with --name.")
        finder = finder.for_version(version)
        rules = Rules(recipe.protocol, roles_by_repo(frozen.samples, frozen.provenance, finder))
        read_stored_run(path, name, frozen.samples, corpus_for(version, finder), rules)

        content = path.read_bytes()
        sha256 = hashlib.sha256(content).hexdigest()
        # Its digest is in its name, so that the recipe is valid at whatever moment this is killed.
        entry = StoredRun(name=name, path=f"runs/{name}.{sha256[:8]}{path.suffix}", sha256=sha256)
        write_file(recipe.file(entry.path), content)
        _pin(recipe.path, entry)
    return entry


def _as_name(label: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.+-]+", "_", label).strip("_.+-")


def _pin(recipe_path: Path, entry: StoredRun) -> None:
    """The recipe keeps its comments and its layout."""
    document = tomlkit.parse(read_text(recipe_path) if recipe_path.exists() else "schema_version = 1\n")
    fields = {"name": entry.name, "path": entry.path, "sha256": entry.sha256}
    runs: AoT | Array = document.setdefault("runs", tomlkit.aot())
    earlier = next((run for run in runs if run["name"] == entry.name), None)
    if earlier is None:
        runs.append(fields)
    else:
        earlier.update(fields)
    write_file(recipe_path, tomlkit.dumps(document))
