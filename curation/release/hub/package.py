"""Everything of one version that goes to the Hub, made from its verified bundle."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from curation.core.errors import DataError, some
from curation.core.executor import Workers
from curation.core.files import sha256_file
from curation.core.jsonl import Json, read_json, write_json
from curation.corpus.build import write_corpus
from curation.corpus.from_git import GitCorpus
from curation.corpus.manifest import read_corpus_manifest
from curation.corpus.opening import FirstOf, is_corpus, open_corpus
from curation.corpus.packed import FILES_TABLE, SNAPSHOTS_TABLE
from curation.corpus.profile import profile_named
from curation.logs.secrets import find_secrets
from curation.release.archive import checksum_path
from curation.release.bundle import CONTENTS
from curation.release.hub.tables import write_tables
from curation.release.pipeline import bundle_name, output_place
from curation.release.verify import verify
from curation.reports.leaderboard import LEADERBOARD_JSON
from curation.reports.result_files import HEALTH, SOURCES, title_of
from curation.repos.finder import RepoFinder
from curation.samples.frozen import Frozen, is_ours, load_frozen
from curation.samples.sample import snapshot_refs
from curation.workspace.recipe import STARTER_NAME, Recipe, load_recipe
from curation.workspace.version import Version

INDEX = "release.json"
_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Package:
    frozen: Frozen
    # Local files, by their path in the dataset. The index comes last.
    files: dict[str, Path]
    index: Json


def build_package(
    version: Version, repo_id: str, scratch: Path, finder: RepoFinder, workers: Workers
) -> Package:
    local, recipe, v = load_frozen(version), load_recipe(version), version.name
    name = bundle_name(local, recipe)
    bundle, inside, out = (
        output_place(version).bundle(name),
        Version(scratch / "bundle", v),
        scratch / "dataset",
    )
    if not re.fullmatch(r"\w+", v):
        raise DataError(f"{v} cannot name a split, which allows no hyphen")
    if local.is_starter and repo_id.rpartition("/")[2].lower().replace("-", "_") != STARTER_NAME:
        raise DataError(
            f"the starter set is published only as OWNER/{STARTER_NAME}, so that it cannot pass for V1"
        )
    if not bundle.exists():
        raise DataError("there is no bundle to publish", path=bundle, fix=f"Run `arb release {v}` first.")
    verify(bundle, keep_in=inside.root)
    frozen = load_frozen(inside)
    if frozen.samples != local.samples or not (inside.reports / SOURCES).exists():
        raise DataError(
            "this bundle is not of the version as it is now", path=bundle, fix=f"Run `arb release {v}`."
        )
    _require_clearance(frozen, read_json(inside.reports / SOURCES)["repos"], recipe)
    shutil.copytree(inside.reports, out / "reports" / v, ignore=shutil.ignore_patterns(CONTENTS))
    shutil.copytree(inside.benchmark, out / "packed" / v / "benchmark")
    _pack_corpus(version, frozen, out / "packed" / v / "corpus", finder.for_version(version), workers)
    configs = write_tables(frozen, out) | {
        config: f"packed/{v}/corpus/{table}"
        for config, table in (("files", FILES_TABLE), ("snapshots", SNAPSHOTS_TABLE))
    }
    files = {path.relative_to(out).as_posix(): path for path in sorted(out.rglob("*")) if path.is_file()}
    files |= {f"releases/{v}/{path.name}": path for path in (bundle, checksum_path(bundle))}
    manifest = frozen.manifest if is_ours(frozen.manifest) else {}
    index = {
        "schema_version": _FORMAT_VERSION,
        "version": v,
        "title": title_of(name, recipe),
        "license": recipe.section("publish").get("license", "other"),
        "bundle": f"releases/{v}/{bundle.name}",
        "configs": configs,
        "sha256": {name: sha256_file(path) for name, path in files.items()},
        "lineage": {
            key: manifest.get(key) for key in ("parent", "added", "retired", "corrected", "labels", "audit")
        },
        "leaderboard": read_json(inside.reports / LEADERBOARD_JSON),
        "health": read_json(inside.reports / HEALTH),
    }
    write_json(scratch / INDEX, index)
    return Package(frozen, files | {f"releases/{v}/{INDEX}": scratch / INDEX}, index)


def _require_clearance(frozen: Frozen, sources: Json, recipe: Recipe) -> None:
    accepted = recipe.section("publish")
    unlicensed = [repo for repo, its in sources.items() if its["unrecognised_at"]]
    if stopped := _unaccepted(unlicensed, accepted.get("accept_unlicensed", ())):
        fix = f"If you may redistribute it, list it under [publish] accept_unlicensed in {recipe.path}."
        raise DataError(f"no recognised licence at the base commits of {some(stopped)}", fix=fix)
    secretive = [sample.id for sample in frozen.samples if find_secrets(sample.query.plain)]
    if stopped := _unaccepted(secretive, accepted.get("accept_secrets", ())):
        fix = f"If it is harmless, list the id under [publish] accept_secrets in {recipe.path}."
        raise DataError(f"something shaped like a live secret is in the query of {some(stopped)}", fix=fix)


def _unaccepted(found: Sequence[str], accepted: Sequence[str]) -> list[str]:
    return [name for name in found if name not in accepted]


def _pack_corpus(
    version: Version, frozen: Frozen, folder: Path, finder: RepoFinder, workers: Workers
) -> None:
    """Whole files, which chunk files lack, so these may have to come from git."""
    profile, bundled = (
        profile_named(load_recipe(version).profile),
        read_corpus_manifest(frozen.version.corpus),
    )
    kept = [open_corpus(version.corpus)] if is_corpus(version.corpus) else []
    corpus = FirstOf(
        [*(c for c in kept if c.has_whole_files and c.profile == profile.label), GitCorpus(finder, profile)]
    )
    refs = [ref for ref in snapshot_refs(frozen.samples) if ref in bundled]
    if absent := corpus.missing(refs):
        raise DataError(
            f"the packed corpus needs the whole files of {some(absent)}", fix="Put a clone in ARB_REPOS."
        )
    write_corpus(corpus, refs, folder, packed_as=profile, workers=workers)
