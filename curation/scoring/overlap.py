"""Samples that another collection also has: ours, the original's, or SWE-bench's.

Two rows are about the same change if they share a key: the pull request, the fix commit, or a file at a base commit.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from curation.core.errors import DataError
from curation.core.jsonl import Json, read_records
from curation.core.parquet import read_parquet
from curation.core.schemas import violations
from curation.samples.reading import sample_files
from curation.samples.sample import Sample

_PATCHED_PATH = re.compile(r"^--- a/(.+)$", re.MULTILINE)


def overlap(samples: Sequence[Sample], other: Path) -> dict[str, str]:
    """Each of our ids that is about the same change as one of theirs, with theirs."""
    their_id_of = {}
    for path in sample_files([other]):
        for their_id, keys in _ids_and_keys(path):
            their_id_of.update(dict.fromkeys(keys, their_id))
    shared = {}
    for sample in samples:
        matches = [their_id_of[key] for key in _sample_keys(sample) if their_id_of.get(key)]
        if matches:
            shared[sample.id] = matches[0]
    return shared


def _sample_keys(sample: Sample) -> list[str]:
    keys = [sample.change.lower()]
    if sample.fix_commit:
        keys.append(f"fix {sample.fix_commit}")
    for path in [*sample.gold_files, *sample.paths("root_cause_files")]:
        keys.append(f"{sample.base_commit} {path}")
    return keys


def _swebench_keys(row: Json) -> list[str]:
    # An id reads owner__name-number.
    owner_and_name, _, number = str(row["instance_id"]).rpartition("-")
    repo = row.get("repo") or owner_and_name.replace("__", "/")
    keys = [f"{repo}#{number}".lower()]
    for path in _PATCHED_PATH.findall(f"{row.get('patch', '')}\n{row.get('test_patch', '')}"):
        keys.append(f"{row.get('base_commit')} {path}")
    return keys


def _ids_and_keys(path: Path) -> Iterator[tuple[str, list[str]]]:
    for line, row in _numbered_rows(path):
        if "instance_id" in row:
            yield str(row["instance_id"]), _swebench_keys(row)
        elif not any(violations("sample", row)):
            yield row["id"], _sample_keys(Sample(row))
        else:
            raise DataError("neither a sample nor a SWE-bench row (no instance_id)", path=path, line=line)


def _numbered_rows(path: Path) -> Iterator[tuple[int, Json]]:
    if path.suffix == ".parquet":
        return enumerate(read_parquet(path), 1)
    return ((record.line, record.value) for record in read_records(path))
