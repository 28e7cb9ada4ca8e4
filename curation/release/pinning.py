"""`arb add-run`: a finished run becomes part of a version's recipe, pinned by its digest."""

import hashlib
import re
from pathlib import Path

import tomlkit
from tomlkit.items import AoT, Array

from curation.benchmark import FrozenBenchmark
from curation.core.errors import UsageError
from curation.core.files import locked, read_text, write_file
from curation.health.assessment import recipe_systems
from curation.health.stored_runs import read_stored_run
from curation.scoring.run import SUMMARY_SUFFIX, details_path, read_run
from curation.workspace.fields import NAME_RULE
from curation.workspace.recipe import StoredRun


def add_run(benchmark: FrozenBenchmark, path: Path, *, name: str | None = None) -> None:
    """Pins a summary, details or an outside run, in place of any of the same name. A run at fault changes nothing."""
    version = benchmark.frozen.version
    recipe = benchmark.recipe
    if path.name.endswith(SUMMARY_SUFFIX) or (path.suffix == ".json" and details_path(path).exists()):
        name = name or _as_name(read_run(path).label)
        path = details_path(path)
    name = name or _as_name(path.stem.removesuffix("_details"))
    if not re.search(NAME_RULE["pattern"], name):
        raise UsageError(f"{name!r} is not {NAME_RULE['description']}", fix="Give another with --name.")
    with locked(version.releases):
        baseline = recipe_systems(recipe).get(name)
        if baseline and baseline.retriever.is_cacheable:
            raise UsageError(f"{version.name} has a baseline called {name}", fix="Give another with --name.")
        read_stored_run(path, benchmark)
        content = path.read_bytes()
        sha256 = hashlib.sha256(content).hexdigest()
        # Its digest is in its name, so that the recipe is valid at whatever moment this is killed.
        entry = StoredRun(name=name, path=f"runs/{name}.{sha256[:8]}{path.suffix}", sha256=sha256)
        write_file(recipe.file(entry.path), content)
        _pin(recipe.path, entry)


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
