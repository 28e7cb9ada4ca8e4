"""Choosing where snapshots come from."""

from collections.abc import Mapping, Sequence, Set
from pathlib import Path

from curation.core.executor import SERIAL, Workers
from curation.corpus.chunk_files import ChunkFileCorpus
from curation.corpus.corpus import Corpus
from curation.corpus.from_git import GitCorpus
from curation.corpus.leaving_out import LeavingOut, left_out_of
from curation.corpus.manifest import CORPUS_MANIFEST
from curation.corpus.packed import SNAPSHOTS_TABLE, PackedCorpus
from curation.corpus.profile import Profile
from curation.corpus.snapshot import Snapshot
from curation.repos.finder import RepoFinder
from curation.samples.frozen import lineage, read_manifest
from curation.samples.sample import SnapshotRef
from curation.workspace.version import Version


def is_corpus(folder: Path) -> bool:
    return (folder / CORPUS_MANIFEST).exists()


def open_corpus(folder: Path) -> Corpus:
    """A corpus on disk, in either form."""
    if folder.name == CORPUS_MANIFEST:
        folder = folder.parent
    if (folder / SNAPSHOTS_TABLE).exists():
        return PackedCorpus(folder)
    return ChunkFileCorpus(folder)


def corpus_for(
    versions: Sequence[Version], profile: Profile, finder: RepoFinder, *, offline: bool = False
) -> Corpus:
    """Opens the corpus folders of the versions and their ancestors, as far as they exist, and then git."""
    left_out = left_out_of(versions)
    versions = [each for version in versions for each in lineage(version)]
    on_disk = [open_corpus(each.corpus) for each in versions if is_corpus(each.corpus)]
    on_disk += [corpus for each in versions for corpus in sibling_corpora(each)]
    of_profile = [corpus for corpus in on_disk if corpus.profile == profile.label]
    corpus = FirstOf([*of_profile, GitCorpus(finder, profile, offline=offline)])
    return LeavingOut(corpus, left_out) if left_out else corpus


def sibling_corpora(version: Version) -> list[Corpus]:
    """For a version that someone else published without a corpus of its own: the other corpora of its workspace."""
    if is_corpus(version.corpus) or not version.benchmark.is_dir() or read_manifest(version.benchmark):
        return []
    return [
        open_corpus(folder) for folder in sorted(version.corpus.parent.glob("[!.]*/")) if is_corpus(folder)
    ]


class FirstOf(Corpus):
    """Takes each snapshot from the first of several corpora, of one profile, that has it."""

    def __init__(self, corpora: Sequence[Corpus]):
        self.profile = corpora[0].profile
        self._corpora = corpora
        self._holders: dict[SnapshotRef, Corpus] = {}

    @property
    def has_whole_files(self) -> bool:
        """Of the snapshots that have been asked for so far."""
        return all(corpus.has_whole_files for corpus in self._holders.values())

    def missing(self, refs: Sequence[SnapshotRef]) -> list[SnapshotRef]:
        remaining = [ref for ref in refs if ref not in self._holders]
        for corpus in self._corpora:
            absent = set(corpus.missing(remaining))
            self._holders.update((ref, corpus) for ref in remaining if ref not in absent)
            remaining = [ref for ref in remaining if ref in absent]
        return remaining

    def prepare(self, refs: Sequence[SnapshotRef], workers: Workers = SERIAL) -> None:
        self.missing(refs)
        for corpus in self._corpora:
            corpus.prepare([ref for ref in refs if self._holders.get(ref) is corpus], workers)

    def holding(self, paths: Mapping[SnapshotRef, Set[str]]) -> dict[SnapshotRef, set[str]]:
        held: dict[SnapshotRef, set[str]] = {}
        for corpus in self._corpora:
            share = {ref: wanted for ref, wanted in paths.items() if self._holder(ref) is corpus}
            held |= corpus.holding(share)
        return held

    def fingerprint(self, ref: SnapshotRef) -> str:
        return self._holder(ref).fingerprint(ref)

    def snapshot(self, ref: SnapshotRef) -> Snapshot:
        return self._holder(ref).snapshot(ref)

    def _holder(self, ref: SnapshotRef) -> Corpus:
        """The corpus that has the snapshot. If none has, the last, which will say why."""
        if ref not in self._holders:
            self.missing([ref])
        return self._holders.get(ref, self._corpora[-1])
