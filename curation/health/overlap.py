"""Samples that another collection also has: ours, the original's, or SWE-bench's.

Two rows are about the same change if they share the pull request, the fix commit, or a file at a base commit.
Repositories get renamed, so a pull request's number and a file also match where the repositories are the same one.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from curation.core.errors import DataError
from curation.core.jsonl import Json, read_records
from curation.core.parquet import read_parquet
from curation.core.schemas import violations
from curation.repos.finder import RepoFinder
from curation.repos.patches import old_paths
from curation.samples.reading import sample_files
from curation.samples.sample import Sample


class _Change(NamedTuple):
    """What a row of any collection says of the change that it is about."""

    id: str
    repo: str
    base_commit: str
    # Each is enough for a match.
    keys: list[str]
    # Each is a pull request's number with a file, which another repository could have too.
    numbered_files: list[str]


def overlap(samples: Sequence[Sample], other: Path, finder: RepoFinder) -> dict[str, str]:
    """Each of our ids that is about the same change as one of theirs, with theirs."""
    theirs_with: defaultdict[str, list[_Change]] = defaultdict(list)
    for path in sample_files([other]):
        for theirs in _changes_in(path):
            for key in (*theirs.keys, *theirs.numbered_files):
                theirs_with[key].append(theirs)
    shared = {}
    for ours in map(_sample_change, samples):
        matches = [theirs for key in ours.keys for theirs in theirs_with[key]]
        matches += [
            theirs
            for key in ours.numbered_files
            for theirs in theirs_with[key]
            if not matches and _is_one_repository(ours, theirs, finder)
        ]
        if matches:
            shared[ours.id] = matches[0].id
    return shared


def samples_among(other: Path) -> list[Sample]:
    """Those of its rows that are samples, and not SWE-bench's."""
    return [
        Sample(row)
        for path in sample_files([other])
        for _, row in _numbered_rows(path)
        if "instance_id" not in row
    ]


def _is_one_repository(ours: _Change, theirs: _Change, finder: RepoFinder) -> bool:
    """Only its owner differs, or our clone has their commit."""
    if ours.repo.lower().partition("/")[2] == theirs.repo.lower().partition("/")[2]:
        return True
    repository = finder.get_offline(ours.repo)
    return bool(repository and theirs.base_commit.isalnum() and repository.resolve(theirs.base_commit))


def _change(row_id: str, pull_request: str, repo: str, base_commit: str, paths: Sequence[str]) -> _Change:
    """`pull_request` is owner/name#number, or anything else that names the change."""
    keys = [pull_request.lower(), *(f"{base_commit} {path}" for path in paths)]
    _, is_numbered, number = pull_request.rpartition("#")
    numbered_files = [f"#{number} {path}" for path in paths] if is_numbered else []
    return _Change(row_id, repo, base_commit, keys, numbered_files)


def _sample_change(sample: Sample) -> _Change:
    paths = [*sample.gold_files, *sample.paths("root_cause_files")]
    change = _change(sample.id, sample.change, sample.repo, sample.base_commit, paths)
    if sample.fix_commit:
        change.keys.append(f"fix {sample.fix_commit}")
    return change


def _swebench_change(row: Json) -> _Change:
    # An id reads owner__name-number.
    owner_and_name, _, number = str(row["instance_id"]).rpartition("-")
    repo = str(row.get("repo") or owner_and_name.replace("__", "/"))
    paths = old_paths(f"{row.get('patch', '')}\n{row.get('test_patch', '')}")
    return _change(str(row["instance_id"]), f"{repo}#{number}", repo, str(row.get("base_commit")), paths)


def _changes_in(path: Path) -> Iterator[_Change]:
    for line, row in _numbered_rows(path):
        if "instance_id" in row:
            yield _swebench_change(row)
        elif not any(violations("sample", row)):
            yield _sample_change(Sample(row))
        else:
            raise DataError("neither a sample nor a SWE-bench row (no instance_id)", path=path, line=line)


def _numbered_rows(path: Path) -> Iterator[tuple[int, Json]]:
    if path.suffix == ".parquet":
        return enumerate(read_parquet(path), 1)
    return ((record.line, record.value) for record in read_records(path))
