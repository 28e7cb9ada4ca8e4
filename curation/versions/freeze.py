"""Freezing: a version is written once, whole, and pinned by digests."""

import hashlib
from collections import Counter
from collections.abc import Sequence

from curation.core.errors import DataError
from curation.core.files import atomic_folder, clear_scratch, locked, write_file
from curation.core.jsonl import Json, write_json
from curation.samples.frozen import MANIFEST_FORMAT
from curation.samples.reading import ALL_SAMPLES
from curation.samples.sample import Sample
from curation.workspace.version import DRAFT, MANIFEST, Version

_FORMAT_VERSION = 1


def refuse_overwrite(version: Version) -> None:
    if version.benchmark.exists() and version.name != DRAFT:
        fix = f"Freeze the changes under a new name, with --parent {version.name}."
        raise DataError(
            f"{version.name} is already frozen, and never changes", path=version.benchmark, fix=fix
        )


def write_version(version: Version, samples: Sequence[Sample], about: Json) -> Json:
    """Write the samples in canonical order, and return the manifest. `about` goes into it."""
    ordered = sorted(samples, key=lambda sample: (sample.task.name, sample.repo, sample.id))
    counts = Counter(sample.task.name for sample in ordered)
    groups = {ALL_SAMPLES: ordered} | {
        f"{task}.jsonl": [s for s in ordered if s.task.name == task] for task in counts
    }
    files = {name: "".join(f"{sample.line}\n" for sample in group).encode() for name, group in groups.items()}
    manifest = about | {
        "format": MANIFEST_FORMAT,
        "schema_version": _FORMAT_VERSION,
        "version": version.name,
        "total": len(ordered),
        "counts_by_task": dict(counts),
        "tasks": list(counts),
        "sha256": {name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    }
    with locked(version.benchmark):
        refuse_overwrite(version)
        clear_scratch(version.benchmark.parent, version.name)
        with atomic_folder(version.benchmark) as folder:
            for name, content in files.items():
                write_file(folder / name, content)
            write_json(folder / MANIFEST, manifest)
    return manifest
