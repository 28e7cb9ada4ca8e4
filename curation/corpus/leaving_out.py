"""A corpus without the files that a recipe keeps out of a release."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from curation.core.executor import SERIAL, Workers
from curation.core.jsonl import digest
from curation.corpus.corpus import Corpus
from curation.corpus.snapshot import Snapshot
from curation.repos.globs import ignore_matcher
from curation.samples.sample import SnapshotRef


class LeavingOut(Corpus):
    def __init__(self, whole: Corpus, patterns: Mapping[str, tuple[str, ...]]):
        self.profile = whole.profile
        self._whole = whole
        # By repository, as in a .gitignore.
        self._patterns = patterns

    @property
    def has_whole_files(self) -> bool:
        return self._whole.has_whole_files

    def missing(self, refs: Sequence[SnapshotRef]) -> list[SnapshotRef]:
        return self._whole.missing(refs)

    def fingerprint(self, ref: SnapshotRef) -> str:
        whole = self._whole.fingerprint(ref)
        return digest([whole, self._patterns[ref.repo]]) if self._patterns.get(ref.repo) else whole

    def prepare(self, refs: Sequence[SnapshotRef], workers: Workers = SERIAL) -> None:
        self._whole.prepare(refs, workers)

    def snapshot(self, ref: SnapshotRef) -> Snapshot:
        snapshot = self._whole.snapshot(ref)
        if not self._patterns.get(ref.repo):
            return snapshot
        is_left_out = ignore_matcher(self._patterns[ref.repo])
        return replace(
            snapshot, files={path: file for path, file in snapshot.files.items() if not is_left_out(path)}
        )
