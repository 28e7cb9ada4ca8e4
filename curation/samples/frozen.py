"""Reading a frozen version, ours or the original's."""

from dataclasses import dataclass
from pathlib import Path

from curation.core.errors import DataError, some
from curation.core.files import sha256_file
from curation.core.jsonl import Json, read_json, read_records
from curation.core.records import from_valid_json
from curation.core.schemas import require_each
from curation.samples.reading import load_samples
from curation.samples.sample import Sample
from curation.samples.written import QUERY_WRITTEN, Written
from curation.workspace.manifest import MANIFEST_FORMAT, Manifest, Provenance
from curation.workspace.version import MANIFEST, Version, version_of

_SAMPLE_FILES = "[!.]*.jsonl"
_RESTORE = "A frozen version never changes: restore the file, and freeze corrections as a new version."


@dataclass(frozen=True)
class Frozen:
    """A version whose files have been checked against its manifest."""

    version: Version
    # None for the original's layout, which pins no digests.
    manifest: Manifest | None
    samples: list[Sample]

    @property
    def provenance(self) -> Provenance:
        """All unset for the original's layout."""
        return self.manifest or Provenance()

    @property
    def is_starter(self) -> bool:
        return self.provenance.starter is True

    @property
    def splits(self) -> dict[str, list[str]]:
        return self.provenance.splits or {}

    @property
    def cautions(self) -> list[str]:
        """What every report of this version must say."""
        provenance = self.provenance
        labels = provenance.labels or {}
        cautions = []
        if self.is_starter:
            cautions.append("This is the starter set, about arb's own history. It is not the published V1.")
        if provenance.unaudited:
            cautions.append(
                f"Unaudited: no auditor has checked {provenance.unaudited} of these {len(self.samples)} samples."
            )
        if labels.get("spot_check"):
            cautions.append(
                f"No auditor read {labels['spot_check']} of the samples. A spot check of their repository and "
                "task let them in."
            )
        if labels.get("model"):
            cautions.append(f"The audit of {labels['model']} samples is model-labelled.")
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
    if not folder.is_dir():
        present = [path.name for path in sorted(folder.parent.glob("[!.]*")) if path.is_dir()]
        hint = f"This workspace has {some(present, 8)}." if present else "Is --root the workspace?"
        raise DataError(f"there is no version {version.name}", path=folder, fix=hint)
    manifest = read_manifest(folder)
    check_digests(folder, manifest)
    samples = load_samples([folder])
    total = _any_manifest(folder).get("total")
    if isinstance(total, int) and total != len(samples):
        cause = f"the manifest counts {total} samples, but the folder holds {len(samples)}"
        raise DataError(cause, path=folder / MANIFEST, fix=_RESTORE)
    return Frozen(version, manifest, samples)


def read_manifest(folder: Path) -> Manifest | None:
    """None where the folder has no manifest, or one that arb did not write."""
    written = _any_manifest(folder)
    if written.get("format") != MANIFEST_FORMAT:
        return None
    path = folder / MANIFEST
    require_each("manifest", list(read_records(path)))
    return from_valid_json(Manifest, written, path)


def provenance_at(place: Path | None) -> Provenance:
    """That of a version's folder, or of a file in one. All unset for loose samples."""
    if place is None or not (place.is_dir() or version_of(place)):
        return Provenance()
    return read_manifest(place if place.is_dir() else place.parent) or Provenance()


def read_splits(folder: Path) -> dict[str, list[str]]:
    """Sample ids by split. A manifest that arb did not write may list splits too."""
    manifest = read_manifest(folder)
    if manifest:
        return manifest.splits or {}
    return dict(_any_manifest(folder).get("splits") or {})


def check_digests(folder: Path, manifest: Manifest | None) -> None:
    """Raise if a file was removed, changed or added since the version was frozen."""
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
    return read_json(path) if path.exists() else {}
