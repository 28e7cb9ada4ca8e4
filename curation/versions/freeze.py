"""Freezing: a version is written once, whole, and pinned by digests."""

import hashlib
from collections import Counter
from collections.abc import Sequence

from msgspec import structs

from curation.core.errors import DataError
from curation.core.files import atomic_folder, clear_scratch, locked, write_file
from curation.core.jsonl import write_json
from curation.core.records import to_json
from curation.samples.reading import ALL_SAMPLES
from curation.samples.sample import Sample
from curation.workspace.manifest import MANIFEST_FORMAT, Manifest, Provenance
from curation.workspace.version import DRAFT, MANIFEST, Version


def refuse_overwrite(version: Version) -> None:
    """Only the draft may be written twice."""
    if version.benchmark.exists() and version.name != DRAFT:
        cause = f"{version.name} is already frozen, and never changes"
        fix = f"Freeze the changes under a new name, with --parent {version.name}."
        raise DataError(cause, path=version.benchmark, fix=fix)


def write_version(
    version: Version, samples: Sequence[Sample], provenance: Provenance | None = None
) -> Manifest:
    """Write all samples in canonical order, a file for each task, and the manifest, which is returned."""
    ordered = sorted(samples, key=lambda sample: (sample.task.name, sample.repo, sample.id))
    counts = Counter(sample.task.name for sample in ordered)
    files = {ALL_SAMPLES: _lines(ordered)}
    for task in counts:
        files[f"{task}.jsonl"] = _lines([sample for sample in ordered if sample.task.name == task])
    manifest = Manifest(
        **structs.asdict(provenance or Provenance()),
        format=MANIFEST_FORMAT,
        schema_version=1,
        version=version.name,
        total=len(ordered),
        counts_by_task=dict(counts),
        tasks=list(counts),
        sha256={name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    )
    with locked(version.benchmark):
        refuse_overwrite(version)
        clear_scratch(version.benchmark.parent, version.name)
        with atomic_folder(version.benchmark) as folder:
            for name, content in files.items():
                write_file(folder / name, content)
            write_json(folder / MANIFEST, to_json(manifest))
    return manifest


def _lines(samples: Sequence[Sample]) -> bytes:
    return "".join(f"{sample.line}\n" for sample in samples).encode()
