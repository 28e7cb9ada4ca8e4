"""A benchmark: samples, with the repositories, corpus, roles, rules and tags that belong to them.

The commands and the Python API open samples here and nowhere else, so that all of them see a version alike.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Self

from curation.core.errors import DataError, require_among, some
from curation.core.executor import SERIAL, Workers
from curation.core.jsonl import read_json
from curation.core.progress import notice
from curation.corpus.conditions import Conditions, conditions_of, descends_from_original
from curation.corpus.corpus import Corpus, by_repo
from curation.corpus.opening import corpus_for
from curation.corpus.profile import profile_named
from curation.corpus.snapshot import Snapshot
from curation.repos.finder import RepoFinder
from curation.repos.history import is_shallow
from curation.retrieval.protocol import Retriever
from curation.retrieval.registry import RankFunction, as_retriever
from curation.samples.dates import parse_date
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
from curation.samples.sample import Sample, by_snapshot, snapshot_refs, stated_origins
from curation.scoring.evaluate import evaluate, set_aside_unscorable
from curation.scoring.outside import OutsideRun, score_outside_run
from curation.scoring.recipe_names import load_checked_recipe
from curation.scoring.records import About
from curation.scoring.rules import FAIR, Rules
from curation.scoring.run import Run
from curation.scoring.slices import SLICES, HardSlice, hard_slice, proven_ids
from curation.scoring.system import System
from curation.scoring.tagging import HARD, Tags, find_shortcuts
from curation.workspace.manifest import Provenance
from curation.workspace.recipe import Recipe
from curation.workspace.version import (
    DEFAULT_PROFILE,
    DEFAULT_PROTOCOL,
    GROWTH_STATUS,
    PROPOSALS,
    Version,
    place_of,
    version_of,
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Benchmark:
    """Samples, and all that it takes to score a retriever on them."""

    samples: Sequence[Sample]
    # Knows the recipe's sources, and each repository's roles.
    finder: RepoFinder
    corpus: Corpus
    recipe: Recipe
    protocol: str
    # The version that the samples belong to or are meant for, and then those that lend it their corpus.
    versions: Sequence[Version] = ()
    workers: Workers = SERIAL
    # A snapshot that is not on this machine counts as missing.
    is_offline: bool = False
    # The tags that samples were frozen with. They are never worked out again.
    frozen_tags: Tags = field(default_factory=dict)
    provenance: Provenance = field(default_factory=Provenance)
    # How the samples were narrowed, as a run's summary records it.
    chosen_by: About = field(default_factory=lambda: About())

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[tuple[Sample, Snapshot]]:
        """Goes by repository and age, so that one snapshot at a time is in memory."""
        samples_at = by_snapshot(self.scorable())
        for snapshot in self.corpus.snapshots(samples_at):
            for sample in samples_at[snapshot.ref]:
                yield sample, snapshot

    def with_samples(self, samples: Sequence[Sample]) -> Self:
        return replace(self, samples=samples)

    def under(self, *, protocol: str | None = None, profile: str | None = None) -> Self:
        """Returns the same samples under another protocol or corpus profile. None leaves either as it is."""
        corpus = self.corpus
        if profile:
            corpus = corpus_for(self.versions, profile_named(profile), self.finder, offline=self.is_offline)
        return replace(self, protocol=protocol or self.protocol, corpus=corpus)

    def narrowed(
        self,
        *,
        split: str | None = None,
        after: str | date | None = None,
        repos: Sequence[str] = (),
        tasks: Sequence[str] = (),
    ) -> Self:
        """Keeps one side of the split, the samples that became public after a date, or some repositories or tasks."""
        samples = self.samples
        chosen_by = self.chosen_by.copy()
        if repos:
            wanted = [repo.lower() for repo in repos]
            require_among(wanted, {sample.repo.lower() for sample in samples}, "repository")
            samples = [sample for sample in samples if sample.repo.lower() in wanted]
            chosen_by["repos"] = sorted(repos)
        if tasks:
            require_among(tasks, {sample.task.name for sample in samples}, "task")
            samples = [sample for sample in samples if sample.task.name in tasks]
            chosen_by["tasks"] = sorted(tasks)
        if split:
            splits = self.provenance.splits or {}
            require_among([split], splits, "split")
            ids = set(splits[split])
            samples = [sample for sample in samples if sample.id in ids]
            chosen_by["split"] = split
        if after is not None:
            moment = parse_date(str(after), end_of_day=True)
            if undated := sum(sample.date is None for sample in samples):
                notice(f"Leaving out {undated} samples that have no date.")
            samples = [sample for sample in samples if sample.date and sample.date > moment]
            # Narrowed twice, the samples are those after the later date.
            chosen_by["after"] = max(str(after), chosen_by.get("after") or str(after), key=parse_date)
        if not samples:
            raise DataError("--after and --split leave no sample")
        return replace(self, samples=samples, chosen_by=chosen_by)

    def sliced(self, name: str | None) -> Self:
        """Keeps the samples of the named slice, or all of them for None."""
        if name is None:
            return self
        require_among([name], SLICES, "slice")
        if name == HARD:
            hard = self._hard_by(self.shortcuts())
            ids, cautions = hard.ids, hard.cautions
            fix = " ".join(cautions) or "`arb health` counts the samples that each shortcut answers."
        else:
            ids, cautions, fix = proven_ids(self.samples), [], "`arb reproduce` proves samples."
        if not ids:
            raise DataError(f"of the {len(self)} samples, none is {name}", fix=fix)
        notice(" ".join([f"{len(ids)} of {len(self)} samples are {name}.", *cautions]))
        samples = [sample for sample in self.samples if sample.id in ids]
        return replace(self, samples=samples, chosen_by={**self.chosen_by, "slice": name})

    @cached_property
    def hard(self) -> HardSlice:
        return self._hard_by(self.tags)

    def _hard_by(self, tags: Tags) -> HardSlice:
        is_lasting = any(version.is_frozen_for_good for version in self.versions[:1])
        return hard_slice(self.samples, tags, self.provenance.unaudited_ids or () if is_lasting else None)

    def scorable(self, *, allow_skips: bool = False) -> list[Sample]:
        """Returns the samples that have gold and a snapshot. Unless skips are allowed, any other is an error."""
        scorable, _ = set_aside_unscorable(self.samples, self.corpus, allow_skips=allow_skips)
        return scorable

    @property
    def is_from_original(self) -> bool:
        return any(map(descends_from_original, self.versions))

    @cached_property
    def rules(self) -> Rules:
        repos = sorted({sample.repo for sample in self.samples})
        return Rules(self.protocol, {repo: self.finder.roles(repo) for repo in repos})

    @cached_property
    def fair_rules(self) -> Rules:
        return replace(self.rules, protocol=FAIR)

    @cached_property
    def without_history(self) -> list[str]:
        """The repositories whose whole history up to the base commits is not on this machine."""
        lacking = []
        for repo, refs in by_repo(snapshot_refs(self.samples)):
            commits = [ref.commit for ref in refs]
            repository = self.finder.get_offline(repo, commits)
            if not repository or repository.missing_commits(commits) or is_shallow(repository):
                lacking.append(repo)
        return lacking

    @cached_property
    def tags(self) -> dict[str, list[str]]:
        """The shortcuts that answer each sample, for those that were frozen with them or can be tagged here."""
        new = [sample for sample in self.samples if sample.id not in self.frozen_tags]
        new = [sample for sample in new if sample.repo not in self.without_history]
        absent = set(self.corpus.missing(snapshot_refs(new)))
        new = [sample for sample in new if sample.ref not in absent]
        known = {
            **self.frozen_tags,
            **find_shortcuts(new, self.corpus, self.finder, self.fair_rules, self.workers),
        }
        return {sample.id: list(known[sample.id]) for sample in self.samples if sample.id in known}

    def shortcuts(self) -> dict[str, list[str]]:
        """Returns `tags` for every sample, cloning what that takes, or else raises."""
        new = [sample for sample in self.samples if sample.id not in self.frozen_tags]
        for repo, refs in by_repo(snapshot_refs(new)):
            self.finder.get(repo, [ref.commit for ref in refs])
        # A copy, since `tags` may have been asked for before the clones were there.
        tags = replace(self).tags
        if repos := sorted({sample.repo for sample in new if sample.id not in tags}):
            cause = f"shortcuts cannot be told without the snapshots and the whole history of {some(repos)}"
            raise DataError(cause, fix="Put full clones of these in ARB_REPOS.")
        return tags

    def run(self, systems: Sequence[System], *, allow_skips: bool = False, resume: bool = True) -> list[Run]:
        """Scores the systems together, so that they share each snapshot's indexes."""
        runs = evaluate(
            systems,
            self.samples,
            self.corpus,
            finder=self.finder,
            rules=self.rules,
            workers=self.workers,
            allow_skips=allow_skips,
            resume=resume,
        )
        return [replace(run, about={**run.about, **self.chosen_by}) for run in runs]

    def score(self, rankings: OutsideRun, *, name: str, candidate_filter: str = "all_files") -> Run:
        """Scores rankings that were made elsewhere."""
        run = score_outside_run(
            rankings,
            self.samples,
            self.corpus,
            name=name,
            candidate_filter=candidate_filter,
            rules=self.rules,
            finder=self.finder,
        )
        return replace(run, about={**run.about, **self.chosen_by})

    def evaluate(
        self,
        retriever: str | Retriever | RankFunction,
        *,
        candidate_filter: str = "all_files",
        name: str = "",
        split: str | None = None,
        after: str | date | None = None,
        protocol: str | None = None,
        slice: str | None = None,
    ) -> Run:
        """Scores a built-in retriever by name, or a function from a Request to paths, best first.

        `split` and `after` narrow the samples as they do in `load`, and `slice` to the "hard" or the "proven"
        ones. `protocol` takes the place of the version's own.
        """
        spec = retriever if isinstance(retriever, str) else ""
        system = System(as_retriever(retriever), candidate_filter, name, spec=spec)
        [run] = self.under(protocol=protocol).narrowed(split=split, after=after).sliced(slice).run([system])
        return run


@dataclass(frozen=True, kw_only=True, eq=False)
class FrozenBenchmark(Benchmark):
    """The benchmark of one whole frozen version."""

    frozen: Frozen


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
    provenance = read_provenance(version.benchmark if version else place)
    if provenance.layouts or (version and version.name != PROPOSALS):
        finder = _with_layouts_of(provenance, samples, finder)
    return _assemble(samples, [version] if version else [], provenance, finder, workers, offline=offline)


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
    # A tag holds for as long as the roles do, and until a correction takes the sample's id.
    alike = {repo for repo in patterns if opened.finder.roles(repo).layout == layouts.get(repo)}
    kept = {sample.id for sample in parent.samples if sample.repo in alike} - {
        sample.id for sample in samples
    }
    tags = {id_: names for id_, names in (parent.provenance.shortcuts or {}).items() if id_ in kept}
    return replace(opened, frozen_tags=tags)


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
