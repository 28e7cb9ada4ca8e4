"""Snapshots straight from git objects."""

from collections.abc import Iterator, Mapping, Sequence, Set
from concurrent.futures import ThreadPoolExecutor

from curation.core.errors import DataError, some
from curation.core.executor import Workers, cpu_count
from curation.core.progress import notice
from curation.corpus.chunking import Chunker
from curation.corpus.corpus import StoredCorpus, by_repo
from curation.corpus.profile import Profile
from curation.corpus.snapshot import Snapshot
from curation.repos.finder import RepoFinder
from curation.repos.git import Repository, TreeEntry
from curation.samples.sample import SnapshotRef

_TREES_AHEAD = 16


class GitCorpus(StoredCorpus):
    def __init__(self, finder: RepoFinder, profile: Profile, *, offline: bool = False):
        super().__init__()
        self.profile = profile.label
        self.rules = profile
        self._finder = finder
        self._offline = offline
        self._absent_blobs: set[str] = set()

    def missing(self, refs: Sequence[SnapshotRef]) -> list[SnapshotRef]:
        absent = []
        for repo, group in by_repo(self._not_stored(refs)):
            commits = [ref.commit for ref in group]
            repository = (
                self._finder.at_hand(repo, commits) if self._offline else self._finder.get(repo, commits)
            )
            absent += [
                SnapshotRef(repo, c) for c in (repository.missing_commits(commits) if repository else commits)
            ]
        return absent

    def holding(self, paths: Mapping[SnapshotRef, Set[str]]) -> dict[SnapshotRef, set[str]]:
        """Reads only the files asked for, since a miner asks about thousands of snapshots."""
        unread = set(self._not_stored(list(paths)))
        held = super().holding({ref: its for ref, its in paths.items() if ref not in unread})
        for repo, refs in by_repo(unread):
            repository = self._finder.get(repo, [ref.commit for ref in refs])
            trees = zip(refs, self._trees(repository, [ref.commit for ref in refs]), strict=True)
            found = [[entry for entry in tree if entry.path in paths[ref]] for ref, tree in trees]
            sizes = repository.sizes(list({entry.blob for entries in found for entry in entries}))
            fitting = {blob: size for blob, size in sizes.items() if 0 < size <= self.rules.max_file_bytes}
            text = {blob for blob, data in repository.read_blobs(fitting) if b"\0" not in data}
            held |= {
                ref: {e.path for e in entries if e.blob in text}
                for ref, entries in zip(refs, found, strict=True)
            }
        return held

    def _trees(self, repository: Repository, commits: Sequence[str]) -> Iterator[list[TreeEntry]]:
        """The next few are listed by git while we go through one."""
        with ThreadPoolExecutor(cpu_count()) as pool:
            for start in range(0, len(commits), _TREES_AHEAD):
                yield from map(
                    self.rules.select, pool.map(repository.tree, commits[start : start + _TREES_AHEAD])
                )

    def _identity(self, ref: SnapshotRef) -> object:
        return "git"

    def _read(self, refs: Sequence[SnapshotRef], workers: Workers) -> list[Snapshot]:
        repo, commits = refs[0].repo, [ref.commit for ref in refs]
        repository = self._finder.get(repo, commits)
        if absent := repository.missing_commits(commits):
            raise DataError(f"{repo} has no commit {some(absent)}", path=repository.git_dir)
        trees = list(self._trees(repository, commits))
        paths = {entry.blob: entry.path for tree in trees for entry in tree}
        sizes = repository.sizes(list(paths))
        # Mirrors and filtered clones leave out large files, which no profile would keep.
        if lacking := paths.keys() - sizes.keys() - self._absent_blobs:
            self._absent_blobs |= lacking
            names = some(sorted(paths[blob] for blob in lacking))
            notice(
                f"{repository.git_dir} lacks {names}, counted as too large. If you repair it, delete the cache."
            )
        limit = self.rules.max_file_bytes
        listings = [[(e.path, e.blob) for e in tree if 0 < sizes.get(e.blob, 0) <= limit] for tree in trees]
        files = Chunker(self.rules, self.store).files(
            listings, lambda blobs: repository.read_blobs({blob: sizes[blob] for blob in blobs}), workers
        )
        large = [sum(sizes.get(entry.blob, limit + 1) > limit for entry in tree) for tree in trees]
        return [Snapshot(*parts) for parts in zip(refs, files, large, strict=True)]
