"""Reading a frozen version, ours or the original's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec import UNSET

from curation.core.errors import DataError
from curation.core.files import sha256_file
from curation.core.jsonl import Json, read_json, read_records
from curation.core.records import from_valid_json
from curation.core.schemas import require_each
from curation.languages.language import Fact
from curation.languages.layout import Layout
from curation.languages.roles import Roles
from curation.samples.reading import load_samples
from curation.samples.sample import Sample
from curation.samples.written import QUERY_WRITTEN, Written
from curation.workspace.manifest import MANIFEST_FORMAT, Manifest, Provenance, RolePatterns
from curation.workspace.version import MANIFEST, Version

_SAMPLE_FILES = "[!.]*.jsonl"
_RESTORE = "A frozen version never changes: restore the file, and freeze corrections as a new version."


@dataclass(frozen=True)
class Frozen:
    """A version whose files have been checked against its manifest."""

    version: Version
    # None for the original's layout, which pins no digests.
    manifest: Manifest | None
    samples: list[Sample]

    @cached_property
    def provenance(self) -> Provenance:
        return self.manifest or read_provenance(self.version.benchmark)

    @property
    def is_starter(self) -> bool:
        return self.provenance.starter is True

    @property
    def splits(self) -> dict[str, list[str]]:
        return self.provenance.splits or {}

    @property
    def split_of(self) -> dict[str, str]:
        """By sample id."""
        return {sample_id: name for name, ids in self.splits.items() for sample_id in ids}

    @property
    def cautions(self) -> list[str]:
        """What every report of this version must say."""
        provenance = self.provenance
        labels = provenance.labels or {}
        cautions = []
        if self.is_starter:
            cautions.append(
                "This is the starter set, about arb's own history, which may favour arb's own search. "
                "It is not the published V1."
            )
        if provenance.unaudited:
            cautions.append(
                f"Unaudited: no auditor has checked {provenance.unaudited} of these {len(self.samples)} samples."
            )
        if labels.get("spot_check"):
            cautions.append(
                f"No auditor read {labels['spot_check']} of the samples. A spot check let them in."
            )
        if labels.get("model"):
            cautions.append(
                f"The audit of {labels['model']} samples is model-labelled: an AI model checked them."
            )
        if provenance.model_written:
            cautions.append(f"The queries of {provenance.model_written} samples are model-written.")
        with_hindsight = sum(
            sample.metadata.get(QUERY_WRITTEN) == Written.WITH_HINDSIGHT for sample in self.samples
        )
        if with_hindsight:
            cautions.append(
                f"The issues of {with_hindsight} samples are descriptions of their fixes, written with hindsight."
            )
        return cautions

    @property
    def files(self) -> list[Path]:
        """The manifest and what it pins; for the original's layout, the sample files and any manifest."""
        folder = self.version.benchmark
        if self.manifest:
            return [folder / name for name in sorted([*self.manifest.sha256, MANIFEST])]
        return sorted(path for path in [*folder.glob(_SAMPLE_FILES), folder / MANIFEST] if path.exists())


def load_frozen(version: Version) -> Frozen:
    """The version's samples, once its files have proved to be the ones that were frozen."""
    folder = version.benchmark
    samples = load_checked([folder])
    total = _any_manifest(folder).get("total")
    if isinstance(total, int) and total != len(samples):
        cause = f"the manifest counts {total} samples, but the folder holds {len(samples)}"
        raise DataError(cause, path=folder / MANIFEST, fix=_RESTORE)
    return Frozen(version, read_manifest(folder), samples)


def load_checked(places: Sequence[Path]) -> list[Sample]:
    """Loads samples from files and folders, and checks each frozen folder against its digests."""
    for place in filter(Path.is_dir, places):
        _check_digests(place)
    return load_samples(places)


def read_manifest(folder: Path) -> Manifest | None:
    """None where the folder has no manifest, or one that arb did not write."""
    written = _any_manifest(folder)
    if written.get("format") != MANIFEST_FORMAT:
        return None
    path = folder / MANIFEST
    require_each("manifest", list(read_records(path)))
    return from_valid_json(Manifest, written, path)


def frozen_roles(provenance: Provenance) -> dict[str, Roles]:
    """Returns the patterns that a manifest holds, by repository."""
    return {
        repo: Roles({line.role: line.patterns for line in lines}, lines[0].syntax or "fnmatch")
        if lines
        else Roles()
        for repo, lines in (provenance.roles or {}).items()
    }


def frozen_layouts(provenance: Provenance) -> dict[str, Layout]:
    return {
        repo: Layout({path: Fact(fact) for path, fact in facts.items()})
        for repo, facts in (provenance.layouts or {}).items()
    }


def role_patterns(roles: Roles) -> list[RolePatterns]:
    """Returns a repository's roles as a manifest holds them."""
    return [
        RolePatterns(
            role=role, patterns=list(patterns), syntax=UNSET if roles.syntax == "fnmatch" else roles.syntax
        )
        for role, patterns in roles.overrides.items()
    ]


def read_provenance(folder: Path) -> Provenance:
    """Returns what a folder's manifest says of its samples. One that arb did not write may list splits too."""
    splits = _any_manifest(folder).get("splits")
    return read_manifest(folder) or Provenance(splits=splits if isinstance(splits, dict) else UNSET)


def _check_digests(folder: Path) -> None:
    """Raise if a file was removed, changed or added since the version was frozen."""
    manifest = read_manifest(folder)
    if manifest is None:
        return
    for name, expected in manifest.sha256.items():
        path = folder / name
        if not path.is_file():
            raise DataError("this frozen file is missing", path=path, fix=_RESTORE)
        if sha256_file(path) != expected:
            raise DataError("changed since it was frozen (its SHA-256 differs)", path=path, fix=_RESTORE)
    for path in sorted(folder.glob(_SAMPLE_FILES)):
        if path.name not in manifest.sha256:
            raise DataError("added after the version was frozen", path=path, fix="Move it out of the folder.")


def lineage(version: Version) -> list[Version]:
    """The version, its parent, and so on, as far as the workspace has them."""
    versions = [version]
    while True:
        manifest = read_manifest(versions[-1].benchmark)
        if manifest is None or not manifest.parent:
            return versions
        parent = Version.at(version.root, manifest.parent.version)
        if parent in versions:
            return versions
        versions.append(parent)


def _any_manifest(folder: Path) -> Json:
    """The folder's manifest, whoever wrote it; empty if there is none."""
    path = folder / MANIFEST
    return read_json(path) if path.is_file() else {}
