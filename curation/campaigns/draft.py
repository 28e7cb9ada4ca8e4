"""`arb draft`: from any repository to an unaudited version, with no token."""

import json
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

from msgspec import structs

from curation.checks.gates import Funnel
from curation.core.environment import hide_credentials
from curation.core.errors import DataError, some
from curation.core.executor import Workers
from curation.core.files import write_file
from curation.corpus.opening import corpus_for
from curation.mining.miner import miners
from curation.mining.pipeline import Selection, mine_changes
from curation.mining.repository import MinedRepository
from curation.mining.sources.history import scan_history
from curation.repos.naming import NamedRepository
from curation.samples.repo_roles import for_manifest
from curation.samples.sample import Sample
from curation.scoring.protocol import FAIR
from curation.scoring.tagging import Tagger
from curation.versions.admission import provenance
from curation.versions.freeze import write_version
from curation.workspace.version import DRAFT, Version

_GENERATED = "# Written by `arb draft`, which rewrites it for as long as this line stands.\n"
_REASONS_SHOWN = 5


def freeze_draft(
    origin: NamedRepository, root: Path, *, limit: int, workers: Workers, config: Path | None = None
) -> Version:
    """Mine each task that history alone can answer with no tests run, and freeze the best samples as the draft."""
    repo = MinedRepository(origin, config)
    changes = scan_history(repo)
    funnels = []
    for miner in miners().values():
        if not miner.needs and not miner.needs_proof:
            funnels.append(mine_changes(repo, changes, miner, Selection(limit=limit), workers))
    samples = _interleave(funnels)[:limit]
    if not samples:
        counts = [f"{reason} ({count})" for reason, count in funnels[0].reasons.items()]
        raise DataError(
            f"none of the {len(changes)} changes of {repo.name} makes a sample",
            fix=f"Dropped as: {some(counts, _REASONS_SHOWN)}.",
        )
    version = Version(root, DRAFT)
    _write_recipe(version, repo.finder.sources)
    corpus = corpus_for(version, repo.finder)
    tagger = Tagger(corpus=corpus, finder=repo.finder, roles={repo.name: repo.roles}, workers=workers)
    whole_provenance = structs.replace(
        provenance(samples, unaudited={sample.id for sample in samples}),
        roles={repo.name: for_manifest(repo.roles)},
        shortcuts=tagger.tags(samples),
    )
    write_version(version, samples, whole_provenance)
    return version


def _interleave(funnels: Sequence[Funnel]) -> list[Sample]:
    """The best sample of each task, then the second best of each, and so on."""
    samples = []
    for same_rank in zip_longest(*(funnel.kept for funnel in funnels)):
        samples += [sample for sample in same_rank if sample is not None]
    return samples


def _write_recipe(version: Version, sources: Mapping[str, str]) -> None:
    """Record where the repositories come from, unless the user has made the recipe their own."""
    path = version.releases / "release.toml"
    if path.exists() and not path.read_text(errors="replace").startswith(_GENERATED):
        return
    text = f'{_GENERATED}schema_version = 1\nprotocol = "{FAIR}"\n\n[sources]\n'
    for name, location in sources.items():
        # A JSON string is a TOML string too.
        quoted = json.dumps(hide_credentials(location), ensure_ascii=False)
        text += f'"{name}" = {quoted}\n'
    write_file(path, text)
