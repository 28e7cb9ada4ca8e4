"""`arb verify`: is a bundle whole, and do its figures follow from its rows?"""

import hashlib
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import numpy as np

from curation.core.errors import DataError, some
from curation.core.files import sha256_file
from curation.core.jsonl import Json, read_json
from curation.core.progress import progress
from curation.core.schemas import require
from curation.corpus.chunk_files import CHUNKS_SUFFIX, chunks_name
from curation.corpus.manifest import read_corpus_manifest
from curation.release.archive import check_digest, read_archive, save_member
from curation.release.bundle import CONTENTS
from curation.samples.frozen import Frozen, load_frozen
from curation.scoring.metrics import TOP_FILES, rank_metrics
from curation.scoring.run import SUMMARY_SUFFIX, aggregate, details_path, read_details, read_summary
from curation.workspace.version import Version


@dataclass(frozen=True)
class Verified:
    version: str
    sha256: str
    members: int
    samples: int
    snapshots: int
    summaries: int
    # The original's bundles list no digests of their members.
    members_pinned: bool


@dataclass
class _Members:
    digests: dict[str, str] = field(default_factory=dict)
    chunk_counts: dict[str, int] = field(default_factory=dict)

    def take(self, root: Path, name: PurePosixPath, blocks: Iterator[bytes]) -> None:
        """Chunk files are only counted; the rest is small, and is kept under `root` to be read."""
        digest = hashlib.sha256()
        if name.name.endswith(CHUNKS_SUFFIX):
            self.chunk_counts[str(name)] = 0
            for block in blocks:
                digest.update(block)
                self.chunk_counts[str(name)] += int(
                    np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))
                )
        else:
            save_member(root / name, blocks)
        self.digests[str(name)] = (
            digest.hexdigest() if str(name) in self.chunk_counts else sha256_file(root / name)
        )


def verify(bundle: Path, keep_in: Path | None = None) -> Verified:
    """With `keep_in`, the members that were checked, but for the chunk files, stay in that folder."""
    if not bundle.is_file():
        raise DataError("there is no such bundle", path=bundle)
    with TemporaryDirectory() as scratch, bundle.open("rb") as stream, progress("Verifying the bundle"):
        root, members = keep_in or Path(scratch), _Members()
        sha256 = check_digest(stream, bundle)
        for name, blocks in read_archive(stream, bundle):
            members.take(root, name, blocks)
        if not members.digests:
            raise DataError("the archive is empty", path=bundle)
        version = Version(root, PurePosixPath(next(iter(members.digests))).parts[1])
        try:
            pinned = _check_members(version, members.digests)
            frozen = load_frozen(version)
            snapshots = _check_corpus(version, members.chunk_counts)
            summaries = sorted(version.eval.rglob(f"*{SUMMARY_SUFFIX}"))
            for summary in summaries:
                check_run(summary, frozen)
        except DataError as error:
            raise DataError(str(error).splitlines()[0].replace(f"{root}/", ""), path=bundle) from error
    return Verified(
        version.name, sha256, len(members.digests), len(frozen.samples), snapshots, len(summaries), pinned
    )


def _check_members(version: Version, digests: dict[str, str]) -> bool:
    path = version.reports / CONTENTS
    if not path.exists():
        return False
    require("contents", contents := read_json(path), path)
    listed = contents["sha256"]
    for name in sorted({*listed, *digests} - {path.relative_to(version.root).as_posix()}):
        if listed.get(name) != digests.get(name):
            state = "is missing" if name not in digests else f"differs from what {CONTENTS} lists"
            raise DataError(f"the member {name} {state}")
    return True


def _check_corpus(version: Version, chunk_counts: dict[str, int]) -> int:
    rows = read_corpus_manifest(version.corpus)
    for ref, row in rows.items():
        name = f"corpus/{version.name}/{chunks_name(ref)}"
        if name not in chunk_counts:
            raise DataError(f"the member {name} is missing")
        if chunk_counts[name] != row.get("chunk_count", chunk_counts[name]):
            raise DataError(
                f"{name} is truncated: it has {chunk_counts[name]} of {row['chunk_count']} chunks"
            )
    return len(rows)


def check_run(path: Path, frozen: Frozen) -> None:
    summary, details = read_summary(path), read_details(details_path(path))
    gold = {sample.id: sample.gold_files for sample in frozen.samples}
    if unknown := [row["sample_id"] for row in details if row["sample_id"] not in gold]:
        raise DataError(f"scores samples that the version lacks: {some(unknown)}", path=details_path(path))
    if repeated := [id_ for id_, count in Counter(row["sample_id"] for row in details).items() if count > 1]:
        raise DataError(f"scores {some(repeated)} more than once", path=details_path(path))
    for row in details:
        if fault := _row_fault(row, gold[row["sample_id"]]):
            raise DataError(f"sample {row['sample_id']}: {fault}", path=details_path(path))
    if summary.get("evaluated", len(details)) != len(details):
        raise DataError(
            f"counts {summary['evaluated']} samples, but its details have {len(details)}", path=path
        )
    recomputed = aggregate(details)
    for task in sorted({*summary["metrics"], *recomputed}):
        stated, found = summary["metrics"].get(task, {"samples": 0}), recomputed.get(task, {"samples": 0})
        for metric in sorted(stated.keys() & found.keys()):
            if not _same(stated[metric], found[metric]):
                raise DataError(
                    f"{task} {metric} is {stated[metric]}, but its details give {found[metric]}", path=path
                )


def _row_fault(row: Json, gold: list[str]) -> str | None:
    if any(set(row.get(key, gold)) != set(gold) for key in ("gold_files", "gold_ranks")):
        return "its gold files are not the version's"
    if not row.get("gold_ranks") or "top_files" not in row:
        return None
    top = row["top_files"][:TOP_FILES]
    for path, rank in row["gold_ranks"].items():
        if (top.index(path) + 1 if path in top else None) != (rank if rank and rank <= TOP_FILES else None):
            return f"the rank of {path} does not fit top_files"
    expected = rank_metrics(row["gold_ranks"], len(top))
    wrong = [name for name, value in expected.items() if not _same(row["metrics"].get(name, value), value)]
    return f"{wrong[0]} does not follow from its ranks" if wrong else None


def _same(stated: float | None, found: float) -> bool:
    return stated is not None and math.isclose(stated, found, rel_tol=1e-9, abs_tol=1e-12)
