"""Where the original's `eval-*` commands choose their samples and their corpus in ways of their own."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from curation.checks import leaks
from curation.core.executor import SERIAL, Workers
from curation.core.jsonl import digest
from curation.corpus.corpus import Corpus
from curation.corpus.manifest import PUBLISHED_PROFILE
from curation.corpus.snapshot import Chunk, Document, Snapshot
from curation.samples.sample import Sample, SnapshotRef
from curation.samples.tasks import edit2ripple

_PATCH_LINE = re.compile(r"diff --git|^(?:--- (?:a/|/dev/null)|\+\+\+ (?:b/|/dev/null))", re.MULTILINE)
_DRY_RUN_KEYS = ("files", "root_cause_files", "related_tests", "supporting_files", "negative_distractors")


def without_skipped(samples: Sequence[Sample], *, keep_no_gold: bool) -> tuple[list[Sample], dict[str, int]]:
    """The samples that the original would score, and how many it would skip, by its names for the reasons."""
    kept = []
    skipped: Counter[str] = Counter()
    for sample in samples:
        if not sample.gold_files and not (keep_no_gold and sample.no_gold):
            skipped["no_gold_unlabeled" if keep_no_gold else "no_gold"] += 1
        elif _leaks(sample):
            skipped["query_leakage"] += 1
        else:
            kept.append(sample)
    return kept, dict(skipped)


def _leaks(sample: Sample) -> bool:
    if _PATCH_LINE.search(sample.query.plain) or leaks.names_fix(sample):
        return True
    if sample.task != edit2ripple.TASK:
        return False
    text = sample.query.text.lower()
    return any(name in text for path in sample.gold_files for name in _names_of(PurePosixPath(path.lower())))


def _names_of(path: PurePosixPath) -> list[str]:
    parts = path.with_suffix("").parts
    modules = [parts, parts[1:]]
    return [path.name, *(".".join(module) for module in modules if len(module) > 1)]


class DryRunCorpus(Corpus):
    """Only the paths that the samples name, each holding its own name. It shows that a command works, and no more."""

    profile = PUBLISHED_PROFILE

    def __init__(self, samples: Sequence[Sample]):
        self._paths: defaultdict[SnapshotRef, set[str]] = defaultdict(set)
        for sample in samples:
            self._paths[sample.ref].update(sample.gold_files, *map(sample.paths, _DRY_RUN_KEYS))

    def missing(self, refs: Sequence[SnapshotRef]) -> list[SnapshotRef]:
        return [ref for ref in refs if ref not in self._paths]

    def fingerprint(self, ref: SnapshotRef) -> str:
        return digest(["dry run", sorted(self._paths[ref])])

    def prepare(self, refs: Sequence[SnapshotRef], workers: Workers = SERIAL) -> None:
        """There is nothing to read."""

    def snapshot(self, ref: SnapshotRef) -> Snapshot:
        paths = sorted(self._paths[ref])
        return Snapshot(
            ref, {path: Document.of(digest(path), [Chunk("file", "", 1, 1, path)], path) for path in paths}
        )
