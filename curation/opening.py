"""Opens versions, files and candidates as a benchmark.

The commands and the Python API open samples here and nowhere else, so that all of them see a version alike.
"""

from collections import ChainMap, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from msgspec import UNSET, structs

from curation.benchmark import Benchmark, FrozenBenchmark
from curation.core.executor import SERIAL, Workers
from curation.core.jsonl import read_json
from curation.core.records import from_json
from curation.corpus.conditions import Conditions, conditions_of
from curation.corpus.corpus import Corpus
from curation.corpus.leaving_out import left_out_of
from curation.corpus.opening import corpus_for
from curation.corpus.profile import profile_named
from curation.repos.finder import RepoFinder
from curation.repos.settings import TestsTable
from curation.samples.frozen import (
    Frozen,
    frozen_layouts,
    frozen_roles,
    load_checked,
    load_frozen,
    read_manifest,
    read_provenance,
    role_patterns,
)
from curation.samples.sample import Sample, stated_origins
from curation.scoring.recipe_names import load_checked_recipe
from curation.workspace.manifest import GrowthRecord, Provenance
from curation.workspace.recipe import Recipe, load_recipe
from curation.workspace.version import (
    DEFAULT_PROFILE,
    DEFAULT_PROTOCOL,
    GROWTH_STATUS,
    PROPOSALS,
    Version,
    place_of,
    version_of,
)


def load(
    version: str, root: Path | str = ".", *, split: str | None = None, after: str | date | None = None
) -> Benchmark:
    """Opens a frozen version of a workspace. Snapshots come from its corpus, else from git.

    `split` keeps one side of the version's split, and `after` the samples that became public after a date.
    """
    return open_version(Version.at(root, version), RepoFinder.configured()).narrowed(split=split, after=after)


def open_version(version: Version, finder: RepoFinder, workers: Workers = SERIAL) -> FrozenBenchmark:
    frozen = load_frozen(version)
    finder = _with_layouts_of(frozen.provenance, frozen.samples, finder)
    opened = _assemble(frozen.samples, [version], frozen.provenance, finder, workers, offline=False)
    return FrozenBenchmark(frozen=frozen, **vars(opened))


def open_samples(
    names: Sequence[str | Path],
    root: Path,
    finder: RepoFinder,
    workers: Workers = SERIAL,
    *,
    offline: bool = False,
) -> Benchmark:
    """Opens versions, folders and files as one benchmark. The first version among them gives the recipe.

    A queue of `arb grow` takes the recipe and the parent of the version that is growing. With `offline`, a snapshot
    that is not on this machine counts as missing.
    """
    places = [place_of(name, root) for name in names]
    samples = load_checked(places)
    place = next(filter(version_of, places), places[0])
    growing = version_of(place, "work")
    if growing and (status := growing.folder("work") / GROWTH_STATUS).exists():
        # What `arb grow` has queued is seen as `arb freeze` will see it.
        parent_name = read_json(status).get("parent")
        parent = load_frozen(Version.at(growing.root, parent_name)) if parent_name else None
        return open_candidates(samples, growing, parent, finder, workers, offline=offline)
    version = version_of(place)
    provenance = _together([place, *(other for other in places if other != place)])
    if provenance.layouts or (version and version.name != PROPOSALS):
        finder = _with_layouts_of(provenance, samples, finder)
    return _assemble(samples, [version] if version else [], provenance, finder, workers, offline=offline)


def _together(places: Sequence[Path]) -> Provenance:
    """What the manifests say of their samples and repositories. Where they differ, the first decides."""
    every = [read_provenance(own.benchmark if (own := version_of(place)) else place) for place in places]
    if len(every) == 1:
        return every[0]
    splits: defaultdict[str, list[str]] = defaultdict(list)
    for name, ids in (side for each in every for side in (each.splits or {}).items()):
        splits[name] += ids
    by_key = {
        name: dict(ChainMap(*(getattr(each, name) or {} for each in every))) or UNSET
        for name in ("roles", "layouts", "origins", "shortcuts")
    }
    unaudited = [sample_id for each in every for sample_id in each.unaudited_ids or ()]
    return structs.replace(every[0], **by_key, splits=dict(splits), unaudited_ids=unaudited)


def open_candidates(
    samples: Sequence[Sample],
    version: Version,
    parent: Frozen | None,
    finder: RepoFinder,
    workers: Workers = SERIAL,
    *,
    offline: bool = False,
) -> Benchmark:
    """Opens samples as part of a version that is yet to be frozen.

    It takes after its parent. Without one it takes after the version, such as a draft, that the samples were read from.
    """
    read_from = (version_of(sample.origin.path) for sample in samples[:1] if sample.origin)
    if parent is None and (source := next(read_from, None)) and source.name not in (PROPOSALS, version.name):
        parent = Frozen(source, read_manifest(source.benchmark), [])
    if parent is None:
        return _assemble(samples, [version], Provenance(), finder, workers, offline=offline)
    # A repository keeps the parent's patterns, unless its settings now have others.
    patterns = {
        repo: lines
        for repo, lines in (parent.provenance.roles or {}).items()
        if role_patterns(finder.settings(repo).roles) in ([], lines)
    }
    # Its layout is surveyed again, where there is a clone to survey.
    layouts = frozen_layouts(parent.provenance)
    finder = replace(
        finder, layouts={repo: each for repo, each in layouts.items() if not finder.get_offline(repo)}
    )
    inherited = Provenance(roles=patterns, origins=parent.provenance.origins)
    opened = _assemble(samples, [version, parent.version], inherited, finder, workers, offline=offline)
    if parent.samples and not opened.recipe.splits:
        rules = parent.provenance.split_rules or load_recipe(parent.version).splits
        opened = replace(opened, recipe=structs.replace(opened.recipe, splits=rules))
    if (growth := parent.provenance.growth) and parent.samples:
        opened = _grown_alike(opened, growth)
    # A tag holds for as long as the roles do, and until a correction takes the sample's id.
    alike = {repo for repo in patterns if opened.finder.roles(repo).layout == layouts.get(repo)}
    kept = {sample.id for sample in parent.samples if sample.repo in alike} - {
        sample.id for sample in samples
    }
    tags = {id_: names for id_, names in (parent.provenance.shortcuts or {}).items() if id_ in kept}
    return replace(opened, frozen_tags=tags)


def _grown_alike(child: Benchmark, growth: GrowthRecord) -> Benchmark:
    """The parent's rules hold unless the child has a recipe, and its test settings unless a repository has some."""
    recipe = child.recipe
    if not recipe.path.exists():
        recipe = structs.replace(recipe, proof=growth.proof, balance=growth.balance, retire=growth.retire)
    tests = {repo: from_json(TestsTable, table) for repo, table in growth.tests.items()}
    return replace(child, recipe=recipe, finder=replace(child.finder, inherited_tests=tests))


def open_corpus_of(place: Path, finder: RepoFinder) -> Corpus:
    """Opens what this machine has of the corpus for a file or folder, whose samples may be malformed."""
    version = version_of(place)
    return _assemble([], [version] if version else [], Provenance(), finder, SERIAL, offline=True).corpus


def _with_layouts_of(provenance: Provenance, samples: Sequence[Sample], finder: RepoFinder) -> RepoFinder:
    """Has the finder keep to the layouts that a version was frozen with, even if that was none."""
    layouts = frozen_layouts(provenance)
    return replace(finder, layouts={sample.repo: layouts.get(sample.repo) for sample in samples})


def _assemble(
    samples: Sequence[Sample],
    versions: Sequence[Version],
    provenance: Provenance,
    finder: RepoFinder,
    workers: Workers,
    *,
    offline: bool,
) -> Benchmark:
    """Makes the benchmark. The first version gives the recipe, and the others fill in what it leaves open."""
    recipes = [load_checked_recipe(version) for version in versions]
    recipe = recipes[0] if recipes else Recipe(Path())
    repos = {sample.repo for sample in samples}
    inherited = {repo: patterns for repo, patterns in left_out_of(versions).items() if repo in repos}
    publish = structs.replace(recipe.publish, leave_out=inherited | recipe.publish.leave_out)
    recipe = structs.replace(recipe, publish=publish)
    sources = {repo: source for each in reversed(recipes) for repo, source in each.sources.items()}
    finder = finder.with_sources(sources).with_origins(stated_origins(samples) | (provenance.origins or {}))
    finder = replace(finder, frozen_roles=frozen_roles(provenance))
    conditions = Conditions()
    for version, its_recipe in zip(versions, recipes, strict=True):
        conditions = conditions.or_else(conditions_of(version, its_recipe))
    profile = profile_named(conditions.profile or DEFAULT_PROFILE, source=recipe.path)
    return Benchmark(
        samples=samples,
        finder=finder,
        corpus=corpus_for(versions, profile, finder, offline=offline),
        recipe=recipe,
        protocol=conditions.protocol or DEFAULT_PROTOCOL,
        versions=versions,
        is_offline=offline,
        workers=workers,
        frozen_tags=provenance.shortcuts or {},
        provenance=provenance,
    )
