"""What every source of snapshots offers: git, chunk files and packed tables."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import groupby
from pathlib import Path

from curation.core.executor import SERIAL, Workers
from curation.core.jsonl import digest
from curation.core.progress import progress
from curation.core.resources import code_digest
from curation.corpus.manifest import read_corpus_manifest
from curation.corpus.snapshot import Document, Snapshot
from curation.corpus.store import FileStore
from curation.samples.sample import SnapshotRef

# Bounds what is in memory at once, and what a kill can lose.
_SNAPSHOTS_PER_BATCH = 64


class Corpus(ABC):
    """A source of snapshots."""

    # The label of the profile that the snapshots follow.
    profile: str

    @property
    def has_whole_files(self) -> bool:
        """False where chunks, which may be cut, are all there is of a file."""
        return True

    @abstractmethod
    def missing(self, refs: Sequence[SnapshotRef]) -> list[SnapshotRef]:
        """Those of the snapshots that cannot be had."""

    @abstractmethod
    def fingerprint(self, ref: SnapshotRef) -> str:
        """A digest that changes whenever the snapshot does, and costs no reading."""

    @abstractmethod
    def prepare(self, refs: Sequence[SnapshotRef], workers: Workers = SERIAL) -> None:
        """Read ahead, on all cores, the snapshots that are about to be asked for."""

    @abstractmethod
    def snapshot(self, ref: SnapshotRef) -> Snapshot: ...

    def holding(self, paths: Mapping[SnapshotRef, Set[str]]) -> dict[SnapshotRef, set[str]]:
        """Those of the paths that each snapshot holds."""
        self.prepare(list(paths))
        return {each.ref: set(paths[each.ref] & each.files.keys()) for each in self.snapshots(paths)}

    def snapshots(self, refs: Iterable[SnapshotRef]) -> Iterator[Snapshot]:
        for ref in refs:
            # Holding the last one while the next loads keeps their shared documents in memory.
            snapshot = self.snapshot(ref)
            yield snapshot


class StoredCorpus(Corpus):
    """A corpus that reads each snapshot into the file store, once."""

    def __init__(self) -> None:
        self.store = FileStore()

    @abstractmethod
    def _identity(self, ref: SnapshotRef) -> object:
        """What the fingerprint needs besides the profile and the commit."""

    @abstractmethod
    def _read(self, refs: Sequence[SnapshotRef], workers: Workers) -> list[Snapshot]:
        """Read snapshots of one repository, adding their documents to the store."""

    def fingerprint(self, ref: SnapshotRef) -> str:
        return digest([code_digest("languages", "corpus"), self.profile, ref, self._identity(ref)])

    def prepare(self, refs: Sequence[SnapshotRef], workers: Workers = SERIAL) -> None:
        pending = self._not_stored(refs)
        with progress("Reading files", len(pending)) as advance:
            for batch in _batches(pending):
                snapshots = self._read(batch, workers)
                self.store.save({self.fingerprint(snapshot.ref): snapshot for snapshot in snapshots})
                advance(len(batch))

    def snapshot(self, ref: SnapshotRef) -> Snapshot:
        fingerprint = self.fingerprint(ref)
        snapshot = self.store.load(fingerprint, ref)
        if snapshot is None:
            [snapshot] = self._read([ref], SERIAL)
            self.store.save({fingerprint: snapshot})
        return snapshot

    def _not_stored(self, refs: Sequence[SnapshotRef]) -> list[SnapshotRef]:
        fingerprints = {ref: self.fingerprint(ref) for ref in refs}
        known = self.store.known(fingerprints.values())
        return [ref for ref, fingerprint in fingerprints.items() if fingerprint not in known]


class FolderCorpus(StoredCorpus):
    """A corpus on disk, which has the snapshots that its manifest lists."""

    def __init__(self, folder: Path):
        super().__init__()
        self._folder = folder
        self._rows = read_corpus_manifest(folder)

    def missing(self, refs: Sequence[SnapshotRef]) -> list[SnapshotRef]:
        return [ref for ref in refs if ref not in self._rows]

    def _snapshot_of(self, ref: SnapshotRef, files: Mapping[str, Document]) -> Snapshot:
        return Snapshot(ref, files, self._rows[ref].get("skipped_large", 0))


def by_repo(refs: Iterable[SnapshotRef]) -> Iterator[tuple[str, list[SnapshotRef]]]:
    for repo, group in groupby(sorted(refs, key=lambda ref: ref.repo), key=lambda ref: ref.repo):
        yield repo, list(group)


def _batches(refs: Sequence[SnapshotRef]) -> Iterator[list[SnapshotRef]]:
    for _, group in by_repo(refs):
        for start in range(0, len(group), _SNAPSHOTS_PER_BATCH):
            yield group[start : start + _SNAPSHOTS_PER_BATCH]
