"""Snapshots straight from git objects."""

from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cache
from pathlib import Path

from curation.core.errors import DataError, some
from curation.core.executor import Workers
from curation.core.progress import notice
from curation.corpus.chunking import Chunker
from curation.corpus.corpus import StoredCorpus, by_repo
from curation.corpus.profile import Profile
from curation.corpus.snapshot import Snapshot
from curation.repos.completeness import readable_sizes
from curation.repos.finder import RepoFinder
from curation.repos.git import Repository, TreeEntry
from curation.repos.trees import trees_of
from curation.samples.sample import SnapshotRef


class GitCorpus(StoredCorpus):
    """Any snapshot that the finder can get. With `offline`, asking what is missing fetches nothing."""

    def __init__(self, finder: RepoFinder, profile: Profile, *, offline: bool = False):
        super().__init__()
        self.profile = profile.label
        self.rules = profile
        self._finder = finder
        self._offline = offline

    def missing(self, refs: Sequence[SnapshotRef]) -> list[SnapshotRef]:
        absent = []
        unreachable = {}
        for repo, group in by_repo(self._not_stored(refs)):
            commits = [ref.commit for ref in group]
            find = self._finder.get_offline if self._offline else self._finder.get
            try:
                repository = find(repo, commits)
            except DataError as error:
                unreachable[repo] = error
                continue
            lacking = repository.missing_commits(commits) if repository else commits
            absent += [SnapshotRef(repo, commit) for commit in lacking]
        if unreachable:
            raise _unreachable_error(unreachable, self._finder)
        return absent

    def holding(self, paths: Mapping[SnapshotRef, Set[str]]) -> dict[SnapshotRef, set[str]]:
        """Read only the files asked for, since a miner asks about thousands of snapshots."""
        unread = set(self._not_stored(list(paths)))
        held = super().holding({ref: wanted for ref, wanted in paths.items() if ref not in unread})
        for repo, refs in by_repo(unread):
            commits = [ref.commit for ref in refs]
            repository = self._finder.get(repo, commits)
            found = {}
            for commit, tree in self._trees(repository, commits):
                ref = SnapshotRef(repo, commit)
                found[ref] = [entry for entry in tree if entry.path in paths[ref]]
            text_blobs = self._text_blobs(
                repository, {entry.blob: entry.path for entries in found.values() for entry in entries}
            )
            for ref, entries in found.items():
                held[ref] = {entry.path for entry in entries if entry.blob in text_blobs}
        return held

    def _text_blobs(self, repository: Repository, paths: Mapping[str, str]) -> set[str]:
        """Those of the blobs that would enter a snapshot: not empty, too large or binary."""
        sizes = readable_sizes(repository, paths)
        fitting = {blob: size for blob, size in sizes.items() if 0 < size <= self.rules.max_file_bytes}
        return {blob for blob, data in repository.read_blobs(fitting) if b"\0" not in data}

    def _trees(self, repository: Repository, commits: Sequence[str]) -> Iterator[tuple[str, list[TreeEntry]]]:
        """Each commit with the entries that the profile selects, in no set order."""
        for commit, tree in trees_of(repository, commits):
            yield commit, self.rules.select(tree)

    def _identity(self, ref: SnapshotRef) -> object:
        return "git"

    def _read(self, refs: Sequence[SnapshotRef], workers: Workers) -> list[Snapshot]:
        repo = refs[0].repo
        commits = [ref.commit for ref in refs]
        repository = self._finder.get(repo, commits)
        if absent := repository.missing_commits(commits):
            raise DataError(f"{repo} has no commit {some(absent)}", path=repository.git_dir)
        tree_at = dict(self._trees(repository, commits))
        trees = [tree_at[commit] for commit in commits]
        paths = {entry.blob: entry.path for tree in trees for entry in tree}
        sizes = readable_sizes(repository, paths)
        for path in {path for blob, path in paths.items() if blob not in sizes}:
            _tell_of_large_file(repository.git_dir, path)

        def read_blobs(blobs: list[str]) -> Iterator[tuple[str, bytes]]:
            return repository.read_blobs({blob: sizes[blob] for blob in blobs})

        limit = self.rules.max_file_bytes
        fitting = {blob for blob, size in sizes.items() if 0 < size <= limit}
        too_large = {blob for blob in paths if blob not in sizes or sizes[blob] > limit}
        listings = [[(entry.path, entry.blob) for entry in tree if entry.blob in fitting] for tree in trees]
        chunked = Chunker(self.rules, self.store).files(listings, read_blobs, workers)
        snapshots = []
        for ref, tree, files in zip(refs, trees, chunked, strict=True):
            skipped_large = sum(entry.blob in too_large for entry in tree)
            snapshots.append(Snapshot(ref, files, skipped_large))
        return snapshots


def _unreachable_error(errors: Mapping[str, DataError], finder: RepoFinder) -> DataError:
    """One error for all the repositories, so that they need not be found out one run at a time."""
    first, *others = errors.values()
    if not others:
        return first
    places = "".join(f"\n  {finder.path(repo)}" for repo in errors)
    return DataError(
        f"cannot get {', '.join(errors)}; the first: {first.cause}",
        fix=f"Download the version that has their snapshots, set --remote-base, or put clones at:{places}",
    )


@cache
def _tell_of_large_file(git_dir: Path, path: str) -> None:
    """Say, once for each file, that the mirror lacks it."""
    notice(f"{git_dir} is a mirror without its very large files, so {path} counts as too large.")
