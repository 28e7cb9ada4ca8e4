"""What a release is made from and where it goes, worked out once before anything is written."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from msgspec import structs

from curation.benchmark import FrozenBenchmark
from curation.core.errors import DataError, some
from curation.core.files import sha256_file
from curation.core.jsonl import digest
from curation.core.progress import notice
from curation.core.resources import code_digest
from curation.corpus.corpus import Corpus
from curation.corpus.from_git import GitCorpus
from curation.corpus.leaving_out import LeavingOut
from curation.corpus.opening import FirstOf, is_corpus, open_corpus, sibling_corpora
from curation.corpus.profile import Profile, profile_named
from curation.health.assessment import recipe_systems
from curation.release.stamps import Stamps
from curation.repos.finder import RepoFinder
from curation.repos.globs import ignore_matcher
from curation.samples.frozen import Frozen, lineage
from curation.samples.sample import SnapshotRef, snapshot_refs
from curation.scoring.run import DETAILS_SUFFIX, SUMMARY_SUFFIX
from curation.workspace.recipe import PUBLISHED_NAME, STARTER_NAME, Recipe
from curation.workspace.version import DRAFT, Version

# Where results go when the workspace already holds someone else's.
REBUILT = "rebuilt"
_DRAFT_NAME = "arb"


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Everything that the steps of a release share."""

    # Its corpus is never one that an earlier release wrote here.
    benchmark: FrozenBenchmark
    # The bundle is `<name>_<v>.tar.zst`.
    name: str
    # Where the outputs go: the version's own folders, or those under `rebuilt/`.
    target: Version
    # Every sample's snapshot, and those of the samples that can be scored. They differ only if skips are allowed.
    refs: list[SnapshotRef]
    scorable_refs: list[SnapshotRef]
    allow_skips: bool

    @property
    def bundle(self) -> Path:
        return self.target.bundle(self.name)

    @cached_property
    def corpus_digest(self) -> str:
        return digest([self.benchmark.corpus.fingerprint(ref) for ref in self.scorable_refs])

    @cached_property
    def is_reproducible(self) -> bool:
        """No tool, model or plug-in is asked, so the same inputs give the same bytes."""
        return all(system.retriever.is_cacheable for system in recipe_systems(self.benchmark.recipe).values())

    @cached_property
    def inputs_digest(self) -> str | None:
        """A digest of all that decides the bundle. None where a plug-in or a model may answer differently."""
        benchmark = self.benchmark
        recipe = benchmark.recipe
        if not self.is_reproducible:
            return None
        files = [sha256_file(path) for path in (*benchmark.frozen.files, *recipe.named_files)]
        # Where the recipe and the repositories lie does not reach the bundle.
        settings = repr([structs.replace(recipe, path=Path(), sources={}), benchmark.rules])
        return digest([files, settings, self.corpus_digest, benchmark.without_history, code_digest("")])


def plan_release(benchmark: FrozenBenchmark, *, allow_skips: bool) -> Plan:
    """Clones what is missing. Raises if a sample cannot be scored and skips are not allowed."""
    version = benchmark.frozen.version
    name = bundle_name(benchmark.frozen, benchmark.recipe)
    corpus = _corpus(version, profile_named(benchmark.corpus.profile), benchmark.finder)
    _check_what_is_left_out(benchmark)
    benchmark = replace(benchmark, corpus=LeavingOut(corpus, benchmark.recipe.publish.leave_out))
    target = output_place(version, benchmark.recipe)
    if (stamps := Stamps(version)).is_damaged:
        notice(
            f"{stamps.path} is damaged, so it is not known which of the version's results were built here."
        )
    if target != version:
        notice(f"{version.name} has a bundle or results that were not built here; ours go to {target.root}")
    return Plan(
        benchmark=benchmark,
        name=name,
        target=target,
        refs=snapshot_refs(benchmark.samples),
        scorable_refs=snapshot_refs(benchmark.scorable(allow_skips=allow_skips)),
        allow_skips=allow_skips,
    )


def _check_what_is_left_out(benchmark: FrozenBenchmark) -> None:
    patterns = benchmark.recipe.publish.leave_out
    repos = sorted({sample.repo for sample in benchmark.samples})
    if unknown := sorted(patterns.keys() - repos):
        cause = f"[publish.leave_out] names {some(unknown)}, which is no repository of this version"
        raise DataError(cause, path=benchmark.recipe.path, fix=f"It has {some(repos)}.")
    for sample in benchmark.samples:
        if sample.repo in patterns and (
            lost := list(filter(ignore_matcher(patterns[sample.repo]), sample.gold_files))
        ):
            cause = f"[publish.leave_out] takes away {some(lost)}, which is gold of sample {sample.id}"
            fix = "Accept the file instead, or freeze a version without the sample."
            raise DataError(cause, path=benchmark.recipe.path, fix=fix)


def bundle_name(frozen: Frozen, recipe: Recipe) -> str:
    """The recipe's name for the bundle, or the usual one. The starter set's is fixed, so it cannot pass for V1."""
    if frozen.is_starter:
        if recipe.name and recipe.name != STARTER_NAME:
            cause = f"the starter set is released only as {STARTER_NAME}"
            raise DataError(cause, path=recipe.path, fix="Remove `name`.")
        return STARTER_NAME
    if recipe.name:
        return recipe.name
    return _DRAFT_NAME if frozen.version.name == DRAFT else PUBLISHED_NAME


def output_place(version: Version, recipe: Recipe) -> Version:
    """Returns the workspace itself, unless that would overwrite a bundle or results that came from elsewhere."""
    stems = [*recipe_systems(recipe), *(run.name for run in recipe.runs)]
    results = [version.eval / f"{stem}{end}" for stem in stems for end in (SUMMARY_SUFFIX, DETAILS_SUFFIX)]
    existing = [*version.bundles(), *filter(Path.exists, results), *version.reports.glob("[!.]*")]
    if existing and not Stamps(version).has_begun("release"):
        return Version(version.root / REBUILT, version.name)
    return version


def has_foreign_corpus(version: Version) -> bool:
    """The version has a corpus folder that no release here wrote, such as one that came with a download."""
    return is_corpus(version.corpus) and not Stamps(version).has_begun("corpus")


def _corpus(version: Version, profile: Profile, finder: RepoFinder) -> Corpus:
    """The foreign corpora of the version and its ancestors are used as they are. What they lack comes from git.

    Unlike `corpus_for`, this never reads a corpus that a release here wrote: that is an output, and may be stale.
    """
    usable = []
    for relative in lineage(version):
        usable += [corpus for corpus in sibling_corpora(relative) if corpus.profile == profile.label]
        if not has_foreign_corpus(relative):
            continue
        corpus = open_corpus(relative.corpus)
        if corpus.profile == profile.label:
            usable.append(corpus)
        elif relative == version:
            cause = f"this corpus has the profile {corpus.profile}, but the release needs {profile.label}"
            raise DataError(cause, path=version.corpus, fix="Move it away, or set `profile` in the recipe.")
    return FirstOf([*usable, GitCorpus(finder, profile)])
