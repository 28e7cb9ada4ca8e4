"""Reading a frozen version, ours or the original's."""

from dataclasses import dataclass
from pathlib import Path

from curation.core.errors import DataError, some
from curation.core.files import sha256_file
from curation.core.jsonl import Json, read_json, read_records
from curation.core.schemas import require_each
from curation.samples.reading import load_samples
from curation.samples.sample import Sample
from curation.workspace.version import MANIFEST, Version

MANIFEST_FORMAT = "arb-benchmark"
_RESTORE = "A frozen version never changes: restore the file, and freeze corrections as a new version."


@dataclass(frozen=True)
class Frozen:
    version: Version
    manifest: Json
    samples: list[Sample]

    @property
    def is_starter(self) -> bool:
        return self.manifest.get("starter") is True

    @property
    def splits(self) -> dict[str, list[str]]:
        return dict(self.manifest.get("splits", {})) if is_ours(self.manifest) else {}

    @property
    def cautions(self) -> list[str]:
        """What every report of this version must say."""
        cautions = []
        if self.is_starter:
            cautions.append("This is the starter set, about arb's own history. It is not the published V1.")
        if unaudited := self.manifest.get("unaudited"):
            cautions.append(
                f"Unaudited: no auditor has checked {unaudited} of these {len(self.samples)} samples."
            )
        if labelled := self.manifest.get("labels", {}).get("model") if is_ours(self.manifest) else 0:
            cautions.append(f"The audit of {labelled} samples is model-labelled.")
        if written := self.manifest.get("model_written"):
            cautions.append(f"The queries of {written} samples are model-written.")
        return cautions

    @property
    def files(self) -> list[Path]:
        """What the manifest pins; for the original's layout, the sample files and the manifest."""
        folder = self.version.benchmark
        if is_ours(self.manifest):
            return [folder / name for name in sorted([*self.manifest["sha256"], MANIFEST])]
        return sorted(path for path in [*folder.glob("[!.]*.jsonl"), folder / MANIFEST] if path.exists())


def is_ours(manifest: Json) -> bool:
    return manifest.get("format") == MANIFEST_FORMAT


def read_manifest(folder: Path) -> Json:
    path = folder / MANIFEST
    manifest = read_json(path) if path.exists() else {}
    if is_ours(manifest):
        require_each("manifest", list(read_records(path)))
    return manifest


def read_splits(folder: Path) -> dict[str, list[str]]:
    return dict(read_manifest(folder).get("splits") or {})


def check_digests(folder: Path, manifest: Json) -> None:
    if not is_ours(manifest):
        return
    for name, expected in manifest["sha256"].items():
        if not (folder / name).is_file():
            raise DataError("this frozen file is missing", path=folder / name, fix=_RESTORE)
        if sha256_file(folder / name) != expected:
            raise DataError(
                "changed since it was frozen (its SHA-256 differs)", path=folder / name, fix=_RESTORE
            )
    for path in sorted(folder.glob("[!.]*.jsonl")):
        if path.name not in manifest["sha256"]:
            raise DataError("added after the version was frozen", path=path, fix="Move it out of the folder.")


def load_frozen(version: Version) -> Frozen:
    folder = version.benchmark
    if not folder.is_dir():
        present = [path.name for path in sorted(folder.parent.glob("[!.]*")) if path.is_dir()]
        hint = f"This workspace has {some(present, 8)}." if present else "Is --root the workspace?"
        raise DataError(f"there is no version {version.name}", path=folder, fix=hint)
    manifest = read_manifest(folder)
    check_digests(folder, manifest)
    samples = load_samples([folder])
    total = manifest.get("total")
    if isinstance(total, int) and total != len(samples):
        cause = f"the manifest counts {total} samples, but the folder holds {len(samples)}"
        raise DataError(cause, path=folder / MANIFEST, fix=_RESTORE)
    return Frozen(version, manifest, samples)


def lineage(version: Version) -> list[Version]:
    """The version, its parent, and so on, as far as the workspace has them."""
    versions = [version]
    while is_ours(manifest := read_manifest(versions[-1].benchmark)) and manifest.get("parent"):
        parent = Version.at(version.root, manifest["parent"]["version"])
        if parent in versions:
            break
        versions.append(parent)
    return versions
