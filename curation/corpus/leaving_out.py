"""A corpus without the files that a recipe keeps out of a release."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from curation.core.executor import SERIAL, Workers
from curation.core.jsonl import digest
from curation.corpus.corpus import Corpus
from curation.corpus.snapshot import Snapshot
from curation.repos.globs import ignore_matcher
from curation.samples.frozen import lineage
from curation.samples.sample import SnapshotRef
from curation.workspace.recipe import load_recipe
from curation.workspace.sources import SOURCES, read_sources
from curation.workspace.version import STAMPS, Version


def left_out_of(versions: Sequence[Version]) -> dict[str, tuple[str, ...]]:
    """Returns the patterns of the versions and their ancestors, by repository. The nearest that names one decides."""
    patterns: dict[str, tuple[str, ...]] = {}
    for version in reversed([each for own in versions for each in lineage(own)]):
        # A download has no recipe.
        if (version.reports / SOURCES).exists() and not (version.releases / STAMPS).exists():
            patterns |= {
                repo: each.left_out for repo, each in read_sources(version).repos.items() if each.left_out
            }
        patterns |= load_recipe(version).publish.leave_out
    return patterns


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
