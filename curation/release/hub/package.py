"""Everything of one version that goes to the Hub, made from its verified bundle."""

import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from curation.benchmark import FrozenBenchmark
from curation.core.errors import DataError, some
from curation.core.files import sha256_file
from curation.core.jsonl import read_json, write_json
from curation.core.records import from_json, to_json
from curation.corpus.build import write_corpus
from curation.corpus.corpus import Corpus
from curation.corpus.from_git import GitCorpus
from curation.corpus.leaving_out import LeavingOut
from curation.corpus.manifest import read_corpus_manifest
from curation.corpus.opening import FirstOf, is_corpus, open_corpus
from curation.corpus.packed import FILES_TABLE, SNAPSHOTS_TABLE
from curation.corpus.profile import Profile, profile_named
from curation.health.report import Health
from curation.release.archive import checksum_path
from curation.release.bundle import CONTENTS
from curation.release.hub.datasheet import datasheet_of
from curation.release.hub.index import INDEX, Lineage, ReleaseIndex, index_path
from curation.release.hub.objections import require_clean_results, require_current_files, require_no_objection
from curation.release.hub.tables import write_tables
from curation.release.plan import bundle_name, output_place
from curation.release.verify import verify
from curation.reports.leaderboard import read_leaderboard
from curation.reports.result_files import title_of
from curation.repos.finder import RepoFinder
from curation.samples.frozen import Frozen, load_frozen
from curation.samples.sample import SnapshotRef, snapshot_refs
from curation.scoring.run import DETAILS_SUFFIX
from curation.workspace.recipe import STARTER_NAME
from curation.workspace.sources import SOURCES
from curation.workspace.version import HEALTH, Version


@dataclass(frozen=True)
class Package:
    """A version, ready to be uploaded."""

    # As the bundle has it.
    frozen: Frozen
    # Local files, by their path in the dataset. The index comes last.
    files: dict[str, Path]
    index: ReleaseIndex


def build_package(benchmark: FrozenBenchmark, repo_id: str, scratch: Path) -> Package:
    """Checks that the version may be published, and makes its files in the folder `scratch`."""
    in_workspace = benchmark.frozen
    version = in_workspace.version
    recipe = benchmark.recipe
    name = bundle_name(in_workspace, recipe)
    bundle = output_place(version, recipe).bundle(name)
    _require_publishable_names(in_workspace, repo_id)
    frozen = _unpack_verified(bundle, in_workspace, scratch / "bundle")
    require_current_files(frozen, recipe)
    require_clean_results(sorted(frozen.version.eval.glob(f"*{DETAILS_SUFFIX}")))

    dataset = scratch / "dataset"
    reports = frozen.version.reports
    packed = f"packed/{version.name}"
    shutil.copytree(reports, dataset / "reports" / version.name, ignore=shutil.ignore_patterns(CONTENTS))
    shutil.copytree(frozen.version.benchmark, dataset / packed / "benchmark")
    profile = profile_named(benchmark.corpus.profile)
    refs = _bundled_snapshots(frozen)
    corpus = LeavingOut(_whole_files(version, refs, profile, benchmark.finder), recipe.publish.leave_out)
    write_corpus(corpus, refs, dataset / packed / "corpus", packed_as=profile, workers=benchmark.workers)
    require_no_objection(frozen, recipe, dataset / packed / "corpus")
    packed_refs = set(refs)
    in_corpus = [sample for sample in benchmark.samples if sample.ref in packed_refs]
    configs = write_tables(frozen, replace(benchmark, corpus=corpus, samples=in_corpus), dataset)
    configs["files"] = f"{packed}/corpus/{FILES_TABLE}"
    configs["snapshots"] = f"{packed}/corpus/{SNAPSHOTS_TABLE}"

    files = {
        path.relative_to(dataset).as_posix(): path for path in sorted(dataset.rglob("*")) if path.is_file()
    }
    for path in (bundle, checksum_path(bundle)):
        files[f"releases/{version.name}/{path.name}"] = path
    index = ReleaseIndex(
        schema_version=1,
        version=version.name,
        title=title_of(name, benchmark),
        license=recipe.publish.license,
        bundle=f"releases/{version.name}/{bundle.name}",
        configs=configs,
        sha256={place: sha256_file(path) for place, path in files.items()},
        lineage=Lineage.of(frozen.provenance),
        datasheet=datasheet_of(frozen),
        leaderboard=read_leaderboard(reports),
        health=from_json(Health, read_json(reports / HEALTH), bundle),
    )
    write_json(scratch / INDEX, to_json(index))
    files[index_path(version.name)] = scratch / INDEX
    return Package(frozen, files, index)


def _require_publishable_names(frozen: Frozen, repo_id: str) -> None:
    if not re.fullmatch(r"\w+", frozen.version.name):
        raise DataError(f"{frozen.version.name} cannot name a split, which allows no hyphen")
    _, _, dataset_name = repo_id.rpartition("/")
    if frozen.is_starter and dataset_name.lower().replace("-", "_") != STARTER_NAME:
        raise DataError(
            f"the starter set is published only as OWNER/{STARTER_NAME}, so that it cannot pass for V1"
        )


def _unpack_verified(bundle: Path, in_workspace: Frozen, folder: Path) -> Frozen:
    """The version as its bundle has it, unpacked into a folder. It must be the one in the workspace."""
    name = in_workspace.version.name
    if not bundle.exists():
        raise DataError("there is no bundle to publish", path=bundle, fix=f"Run `arb release {name}` first.")
    verify(bundle, keep_in=folder)
    frozen = load_frozen(Version(folder, name))
    if frozen.samples != in_workspace.samples or not (frozen.version.reports / SOURCES).exists():
        cause = "this bundle is not of the version as it is now"
        raise DataError(cause, path=bundle, fix=f"Run `arb release {name}`.")
    return frozen


def _bundled_snapshots(frozen: Frozen) -> list[SnapshotRef]:
    built = read_corpus_manifest(frozen.version.corpus)
    return [ref for ref in snapshot_refs(frozen.samples) if ref in built]


def _whole_files(version: Version, refs: list[SnapshotRef], profile: Profile, finder: RepoFinder) -> Corpus:
    """A corpus that has these snapshots' whole files. Chunk files lack them, so they may have to come from git."""
    corpora = []
    if is_corpus(version.corpus):
        kept = open_corpus(version.corpus)
        if kept.has_whole_files and kept.profile == profile.label:
            corpora.append(kept)
    corpus = FirstOf([*corpora, GitCorpus(finder, profile)])
    absent = corpus.missing(refs)
    if absent:
        cause = f"the packed corpus needs the whole files of {some(absent)}"
        raise DataError(cause, fix="Put a clone in ARB_REPOS.")
    return corpus
