"""`arb draft`: from any repository to an unaudited version, with no token."""

import json
from itertools import chain, zip_longest
from pathlib import Path

from curation.checks.gates import Funnel
from curation.core.environment import hide_credentials
from curation.core.errors import DataError, some
from curation.core.executor import Workers
from curation.core.files import write_file
from curation.mining.pipeline import Selection, mine, miner_for
from curation.mining.sources.choosing import site_of
from curation.mining.sources.history import scan_history
from curation.repos.naming import NamedRepository
from curation.versions.admission import provenance
from curation.versions.freeze import write_version
from curation.workspace.version import DRAFT, Version

# The tasks that history alone can answer, with no tests run.
_TASKS = ("code2test", "edit2ripple")
_GENERATED = "# Written by `arb draft`, which rewrites it for as long as this line stands.\n"


def freeze_draft(
    origin: NamedRepository, root: Path, limit: int, workers: Workers, config: Path | None
) -> Version:
    site, changes = site_of(origin, config), scan_history(origin.name, origin.repository)
    funnels = [
        mine(origin, site, changes, miner_for(task), Selection(limit=limit), workers) for task in _TASKS
    ]
    samples = list(filter(None, chain.from_iterable(zip_longest(*(funnel.kept for funnel in funnels)))))[
        :limit
    ]
    if not samples:
        reasons = Funnel(dropped=funnels[0].dropped).reasons
        raise DataError(
            f"none of the {len(changes)} changes of {origin.name} makes a sample",
            fix=f"Dropped as: {some((f'{reason} ({count})' for reason, count in reasons.items()), 5)}.",
        )
    version = Version(root, DRAFT)
    recipe = version.releases / "release.toml"
    if not recipe.exists() or recipe.read_text(errors="replace").startswith(_GENERATED):
        sources = (
            f'"{repo}" = {json.dumps(hide_credentials(place), ensure_ascii=False)}\n'
            for repo, place in origin.finder.sources.items()
        )
        write_file(recipe, f"{_GENERATED}schema_version = 1\n\n[sources]\n{''.join(sources)}")
    write_version(version, samples, provenance(samples, {sample.id for sample in samples}))
    return version
