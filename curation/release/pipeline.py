"""`arb release`: from a frozen version to a verified bundle."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from pathlib import Path

from curation.checks.validate import require_valid
from curation.core.errors import DataError
from curation.core.executor import Workers
from curation.core.files import clear_scratch, locked, sha256_file, write_file
from curation.core.jsonl import digest, read_json
from curation.core.progress import notice, progress
from curation.core.resources import code_digest
from curation.corpus.build import write_corpus
from curation.corpus.corpus import Corpus
from curation.corpus.from_git import GitCorpus
from curation.corpus.opening import FirstOf, is_corpus, open_corpus
from curation.corpus.profile import profile_named
from curation.release.archive import checksum_path
from curation.release.bundle import write_bundle
from curation.release.stamps import Stamps
from curation.release.verify import verify
from curation.reports.assessment import assess, named_files, recipe_systems
from curation.reports.leaderboard import LEADERBOARD_JSON, Leaderboard
from curation.reports.licences import survey
from curation.reports.result_files import result_files
from curation.repos.finder import RepoFinder
from curation.samples.frozen import Frozen, lineage, load_frozen
from curation.samples.sample import SnapshotRef, snapshot_refs
from curation.scoring.evaluate import set_aside_unscorable
from curation.scoring.health import lacking_history
from curation.workspace.recipe import PUBLISHED_NAME, STARTER_NAME, Recipe, load_recipe
from curation.workspace.version import DRAFT, Version

# Where results go when the workspace already holds someone else's.
REBUILT = "rebuilt"


@dataclass(frozen=True)
class Release:
    bundle: Path
    sha256: str
    leaderboard: Leaderboard
    was_up_to_date: bool


def release(version: Version, finder: RepoFinder, workers: Workers, *, allow_skips: bool = False) -> Release:
    frozen, recipe, finder = load_frozen(version), load_recipe(version), finder.for_version(version)
    require_valid(frozen.samples)
    name, refs = bundle_name(frozen, recipe), snapshot_refs(frozen.samples)
    with locked(version.releases):
        target, corpus = output_place(version), _corpus(version, recipe, finder)
        if target != version:
            notice(
                f"{version.name} has a bundle or results that were not built here; ours go to {target.root}"
            )
        present = snapshot_refs(set_aside_unscorable(frozen.samples, corpus, allow_skips=allow_skips)[0])
        snapshots = digest(list(map(corpus.fingerprint, present)))
        inputs, stamps, bundle = (
            _inputs(frozen, recipe, finder, snapshots),
            Stamps(target),
            target.bundle(name),
        )
        was_up_to_date = inputs is not None and stamps.is_fresh("release", inputs)
        if not was_up_to_date:
            stamps.claim("release")
            clear_scratch(target.releases)
            corpus.prepare(present, workers)
            assessed = assess(frozen.samples, recipe, corpus, finder, workers, allow_skips=allow_skips)
            assessed.require_gates(recipe)
            results = result_files(frozen, recipe, name, assessed, survey(corpus.snapshots(present), finder))
            for member, content in results.items():
                write_file(target.root / member, content)
            samples = {f"benchmark/{version.name}/{path.name}": path.read_bytes() for path in frozen.files}
            write_bundle(target, name, samples | results, corpus, refs, workers.size)
            with progress("Verifying the bundle"), ThreadPoolExecutor(1) as aside:
                verified = aside.submit(copy_context().run, verify, bundle)
                if not _has_foreign_corpus(version):
                    _keep_corpus(target, stamps, corpus, refs, recipe, snapshots)
                verified.result()
            outputs = [bundle, checksum_path(bundle), *(target.root / member for member in results)]
            for stale in set(stamps.outputs("release")) - set(outputs):
                stale.unlink(missing_ok=True)
            stamps.record("release", inputs or "", outputs)
        board = read_json(target.reports / LEADERBOARD_JSON)
        sha256 = checksum_path(bundle).read_text().split()[0]
    return Release(bundle, sha256, Leaderboard(board["rows"], board["cautions"]), was_up_to_date)


def _inputs(frozen: Frozen, recipe: Recipe, finder: RepoFinder, snapshots: str) -> str | None:
    """A digest of all that decides the bundle. None where a plug-in or a model may answer differently each time."""
    if not all(system.retriever.portable for system in recipe_systems(recipe).values()):
        return None
    files = [sha256_file(path) for path in (*frozen.files, *named_files(recipe))]
    return digest(
        [files, recipe.settings, snapshots, lacking_history(frozen.samples, finder), code_digest("")]
    )


def bundle_name(frozen: Frozen, recipe: Recipe) -> str:
    if frozen.is_starter and recipe.name not in ("", STARTER_NAME):
        raise DataError(
            f"the starter set is released only as {STARTER_NAME}", path=recipe.path, fix="Remove `name`."
        )
    return (
        STARTER_NAME
        if frozen.is_starter
        else recipe.name or ("arb" if frozen.version.name == DRAFT else PUBLISHED_NAME)
    )


def output_place(version: Version) -> Version:
    """The workspace itself, unless that would overwrite a bundle or results that came from elsewhere."""
    occupied = version.bundles() or any(
        any(folder.glob("[!.]*")) for folder in (version.eval, version.reports)
    )
    return (
        Version(version.root / REBUILT, version.name)
        if occupied and not Stamps(version).claims("release")
        else version
    )


def _has_foreign_corpus(version: Version) -> bool:
    return is_corpus(version.corpus) and not Stamps(version).claims("corpus")


def _corpus(version: Version, recipe: Recipe, finder: RepoFinder) -> Corpus:
    """Corpora that came with a download are used as they are. What they lack comes from git."""
    profile = profile_named(recipe.profile, source=recipe.path)
    given = {its: open_corpus(its.corpus) for its in lineage(version) if _has_foreign_corpus(its)}
    if version in given and given[version].profile != profile.label:
        cause = f"this corpus has the profile {given[version].profile}, but the release needs {profile.label}"
        raise DataError(cause, path=version.corpus, fix="Move it away, or set `profile` in the recipe.")
    usable = [corpus for corpus in given.values() if corpus.profile == profile.label]
    return FirstOf([*usable, GitCorpus(finder, profile)])


def _keep_corpus(
    target: Version, stamps: Stamps, corpus: Corpus, refs: Sequence[SnapshotRef], recipe: Recipe, inputs: str
) -> None:
    """Leave the corpus in the workspace for later evaluations: packed, where whole files are known."""
    if not stamps.is_fresh("corpus", inputs):
        stamps.claim("corpus")
        clear_scratch(target.corpus)
        write_corpus(
            corpus,
            refs,
            target.corpus,
            packed_as=profile_named(recipe.profile) if corpus.has_whole_files else None,
        )
        stamps.record("corpus", inputs, filter(Path.is_file, target.corpus.rglob("*")))
