"""Samples that another collection also has: ours, the original's, or SWE-bench's."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from curation.core.errors import DataError
from curation.core.jsonl import Json, read_records
from curation.core.parquet import read_parquet
from curation.core.schemas import violations
from curation.samples.reading import sample_files
from curation.samples.sample import Sample


def overlap(samples: Sequence[Sample], other: Path) -> dict[str, str]:
    """Each of our ids that is about the same change as one of theirs, with theirs."""
    theirs = {key: name for path in sample_files([other]) for name, keys in _entries(path) for key in keys}
    found = {
        sample.id: next((theirs[key] for key in _keys(sample) if key in theirs), None) for sample in samples
    }
    return {ours: name for ours, name in found.items() if name}


def _keys(sample: Sample) -> list[str]:
    touched = [*sample.gold_files, *sample.paths("root_cause_files")]
    by_fix = [f"fix {sample.fix_commit}"] if sample.fix_commit else []
    return [sample.change.lower(), *by_fix, *(f"{sample.base_commit} {path}" for path in touched)]


def _entries(path: Path) -> Iterator[tuple[str, list[str]]]:
    for line, row in _rows(path):
        if "instance_id" in row:
            name = str(row["instance_id"])
            owner_and_name, _, number = name.rpartition("-")
            patches = f"{row.get('patch', '')}\n{row.get('test_patch', '')}"
            touched = (
                f"{row.get('base_commit')} {path}" for path in re.findall(r"(?m)^--- a/(.+)$", patches)
            )
            yield name, [f"{row.get('repo') or owner_and_name.replace('__', '/')}#{number}".lower(), *touched]
        elif not any(violations("sample", row)):
            yield row["id"], _keys(Sample(row))
        else:
            raise DataError("neither a sample nor a SWE-bench row (no instance_id)", path=path, line=line)


def _rows(path: Path) -> Iterator[tuple[int, Json]]:
    if path.suffix != ".parquet":
        return ((record.line, record.value) for record in read_records(path))
    return enumerate(read_parquet(path), 1)
