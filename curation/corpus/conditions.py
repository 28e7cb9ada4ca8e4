"""The protocol and the corpus profile under which a version is scored."""

from typing import NamedTuple

from curation.core.jsonl import read_json, read_records
from curation.corpus.manifest import CORPUS_MANIFEST
from curation.samples.frozen import lineage, read_manifest
from curation.workspace.recipe import Recipe, load_recipe
from curation.workspace.version import HEALTH, PROPOSALS, STAMPS, Version


class Conditions(NamedTuple):
    """A protocol and a profile. None leaves one of them open."""

    protocol: str | None = None
    profile: str | None = None

    def or_else(self, other: "Conditions") -> "Conditions":
        return Conditions(self.protocol or other.protocol, self.profile or other.profile)


_PUBLISHED = Conditions("published", "published")


def conditions_of(version: Version, recipe: Recipe) -> Conditions:
    """Returns what the recipe says, else what the version was frozen or released with, else what its parent has."""
    conditions = Conditions(recipe.protocol, recipe.profile)
    for each in lineage(version):
        own_recipe = recipe if each == version else load_recipe(each)
        conditions = conditions.or_else(Conditions(own_recipe.protocol, own_recipe.profile)).or_else(
            _carried_by(each)
        )
    return conditions


def descends_from_original(version: Version) -> bool:
    """Says whether the version is one of the original's releases, or has grown from one."""
    manifests = [read_manifest(each.benchmark) for each in lineage(version) if each.benchmark.is_dir()]
    return any(manifest is None or manifest.from_original for manifest in manifests)


def _carried_by(version: Version) -> Conditions:
    if version.name == PROPOSALS or not version.benchmark.is_dir():
        return Conditions()
    manifest = read_manifest(version.benchmark)
    if manifest is None:
        return _PUBLISHED
    frozen_with = Conditions(manifest.protocol or None, manifest.profile or None)
    is_built_here = (version.releases / STAMPS).exists()
    if (version.reports / HEALTH).exists() and not is_built_here:
        # A download has no recipe, and its own figures must come out again.
        return _released_with(version).or_else(frozen_with)
    # Older manifests name neither.
    return frozen_with.or_else(_released_with(version))


def _released_with(version: Version) -> Conditions:
    """Reads the conditions off what a release of the version has left in the workspace."""
    health = version.reports / HEALTH
    corpus = version.corpus / CORPUS_MANIFEST
    protocol = read_json(health).get("protocol", _PUBLISHED.protocol) if health.exists() else None
    rows = read_records(corpus) if corpus.exists() else ()
    # A label such as `syntax(max_files=10)` is of a corpus that someone built by hand.
    profile = next(
        (str(row.value.get("profile", _PUBLISHED.profile)).partition("(")[0] for row in rows), None
    )
    return Conditions(protocol, profile).or_else(_PUBLISHED if version.bundles() else Conditions())
