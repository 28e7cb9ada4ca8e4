"""`arb verify`: is a bundle whole, and do its figures follow from its rows?"""

import hashlib
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import BinaryIO

import numpy as np
from msgspec import Struct

from curation.core.errors import DataError, some
from curation.core.files import sha256_file
from curation.core.progress import progress
from curation.core.records import read_checked
from curation.core.threads import feeding_thread
from curation.corpus.chunk_files import CHUNKS_SUFFIX, chunks_name
from curation.corpus.manifest import read_corpus_manifest
from curation.release.archive import check_digest, read_archive, save_member, version_in
from curation.release.bundle import CONTENTS, Contents
from curation.samples.frozen import Frozen, load_frozen
from curation.samples.sample import Sample
from curation.scoring.metrics import TOP_FILES, accuracy_metrics, rank_metrics
from curation.scoring.records import SampleResult, Summary, protocol_of
from curation.scoring.rules import PUBLISHED
from curation.scoring.run import (
    SUMMARY_SUFFIX,
    aggregate,
    details_path,
    read_details,
    read_summary,
    scored_files,
)
from curation.workspace.version import Version


class Verified(Struct, frozen=True, kw_only=True):
    """A bundle that passed, and how much of each kind it holds."""

    version: str
    sha256: str
    members: int
    samples: int
    snapshots: int
    summaries: int
    # The original's bundles list no digests of their members.
    members_pinned: bool


@dataclass(frozen=True)
class _Members:
    """What was found in the archive, by each member's name."""

    digests: dict[str, str] = field(default_factory=dict)
    chunk_counts: dict[str, int] = field(default_factory=dict)


def _read_members(stream: BinaryIO, bundle: Path, root: Path) -> _Members:
    """Chunk files are only counted; the rest is small, and is kept under `root` to be read."""
    members = _Members()
    hashes = {}
    with feeding_thread() as feed:
        for name, blocks in read_archive(stream, bundle):
            if not name.name.endswith(CHUNKS_SUFFIX):
                save_member(root / name, blocks)
                members.digests[str(name)] = sha256_file(root / name)
                continue
            hashes[str(name)] = hashlib.sha256()
            members.chunk_counts[str(name)] = 0
            for block in blocks:
                feed(hashes[str(name)].update, block)
                members.chunk_counts[str(name)] += _line_count(block)
    members.digests.update((name, finished.hexdigest()) for name, finished in hashes.items())
    return members


def _line_count(block: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def verify(bundle: Path, keep_in: Path | None = None) -> Verified:
    """Raises unless the bundle is sound. With `keep_in`, its members, except the chunk files, stay in that folder."""
    if not bundle.is_file():
        raise DataError("there is no such bundle", path=bundle)
    with TemporaryDirectory() as scratch, bundle.open("rb") as stream, progress("Verifying the bundle"):
        root = keep_in or Path(scratch)
        sha256 = check_digest(stream, bundle)
        members = _read_members(stream, bundle, root)
        if not members.digests:
            raise DataError("the archive is empty", path=bundle)
        any_member = PurePosixPath(next(iter(members.digests)))
        try:
            return _check_contents(Version(root, version_in(any_member)), members, sha256)
        except DataError as error:
            # The user knows the file as a member of the bundle, not by its scratch path.
            cause = str(error).splitlines()[0].replace(f"{root}/", "")
            raise DataError(cause, path=bundle) from error


def _check_contents(version: Version, members: _Members, sha256: str) -> Verified:
    members_pinned = (version.reports / CONTENTS).exists()
    if members_pinned:
        _check_digests(version, members.digests)
    frozen = load_frozen(version)
    snapshot_count = _check_corpus(version, members.chunk_counts)
    summaries = sorted(version.eval.rglob(f"*{SUMMARY_SUFFIX}"))
    for summary in summaries:
        check_run(summary, frozen)
    return Verified(
        version=version.name,
        sha256=sha256,
        members=len(members.digests),
        samples=len(frozen.samples),
        snapshots=snapshot_count,
        summaries=len(summaries),
        members_pinned=members_pinned,
    )


def _check_digests(version: Version, digests: Mapping[str, str]) -> None:
    path = version.reports / CONTENTS
    listed = read_checked(Contents, "contents", path).sha256
    names = listed.keys() | digests.keys()
    # The list cannot hold its own digest.
    names.discard(path.relative_to(version.root).as_posix())
    for name in sorted(names):
        if name not in digests:
            raise DataError(f"the member {name} is missing")
        if listed.get(name) != digests[name]:
            raise DataError(f"the member {name} differs from what {CONTENTS} lists")


def _check_corpus(version: Version, chunk_counts: Mapping[str, int]) -> int:
    """Each snapshot of the corpus manifest must have its whole chunk file. Returns how many there are."""
    rows = read_corpus_manifest(version.corpus)
    for ref, row in rows.items():
        name = f"corpus/{version.name}/{chunks_name(ref)}"
        if name not in chunk_counts:
            raise DataError(f"the member {name} is missing")
        found = chunk_counts[name]
        listed = row.get("chunk_count", found)
        if found != listed:
            raise DataError(f"{name} is truncated: it has {found} of {listed} chunks")
    return len(rows)


def check_run(summary_path: Path, frozen: Frozen) -> None:
    """Raise unless the run's details are about the version's samples, and its summary follows from them."""
    summary = read_summary(summary_path)
    details = read_details(details_path(summary_path))
    _check_details(details, frozen, details_path(summary_path))
    _check_summary(summary, details, summary_path)


def _check_details(details: Sequence[SampleResult], frozen: Frozen, path: Path) -> None:
    samples = {sample.id: sample for sample in frozen.samples}
    ids = [row["sample_id"] for row in details]
    unknown = [sample_id for sample_id in ids if sample_id not in samples]
    if unknown:
        raise DataError(f"scores samples that the version lacks: {some(unknown)}", path=path)
    duplicates = [sample_id for sample_id, count in Counter(ids).items() if count > 1]
    if duplicates:
        raise DataError(f"scores {some(duplicates)} more than once", path=path)
    for row in details:
        fault = _row_fault(row, samples[row["sample_id"]])
        if fault:
            raise DataError(f"sample {row['sample_id']}: {fault}", path=path)


def _check_summary(summary: Summary, details: Sequence[SampleResult], path: Path) -> None:
    evaluated = summary.get("evaluated", len(details))
    if evaluated != len(details):
        raise DataError(f"counts {evaluated} samples, but its details have {len(details)}", path=path)
    others = {row.get("protocol", PUBLISHED) for row in details} - {protocol_of(summary)}
    if others:
        cause = f"states the protocol {protocol_of(summary)}, but its details are scored by {min(others)}"
        raise DataError(cause, path=path)
    recomputed = aggregate(details)
    no_samples = {"samples": 0}
    for task in sorted(summary["metrics"].keys() | recomputed.keys()):
        stated = summary["metrics"].get(task, no_samples)
        found = recomputed.get(task, no_samples)
        for metric in sorted(stated.keys() & found.keys()):
            if not _same(stated[metric], found[metric]):
                cause = f"{task} {metric} is {stated[metric]}, but its details give {found[metric]}"
                raise DataError(cause, path=path)


def _row_fault(row: SampleResult, sample: Sample) -> str | None:
    """What is wrong with a row, as far as the keys that it has can show."""
    gold = sample.gold_files
    if not set(row.get("passed_over", ())) <= set(sample.supporting_files):
        return "it passes over a file that is not supporting"
    if set(row.get("gold_files", gold)) != set(gold) or set(row.get("gold_ranks", gold)) != set(gold):
        return "its gold files are not the version's"
    if not row.get("gold_ranks") or "top_files" not in row:
        return None
    top = scored_files(row)[:TOP_FILES]
    for path, rank in row["gold_ranks"].items():
        listed_at = top.index(path) + 1 if path in top else None
        stated_at = rank if rank and rank <= TOP_FILES else None
        if listed_at != stated_at:
            return f"the rank of {path} does not fit top_files"
    from_ranks = rank_metrics(row["gold_ranks"], len(top)) | accuracy_metrics(row["gold_ranks"])
    for name, expected in from_ranks.items():
        if name in row["metrics"] and not _same(row["metrics"][name], expected):
            return f"{name} does not follow from its ranks"
    return None


def _same(stated: float | None, found: float) -> bool:
    return stated is not None and math.isclose(stated, found, rel_tol=1e-9, abs_tol=1e-12)
