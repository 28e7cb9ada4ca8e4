"""The diff that an auditor must see: of the fix, or for a review comment, of the revision that answered it."""

from collections.abc import Sequence
from typing import NamedTuple

from curation.core.errors import DataError
from curation.repos.diffs import Hunk, changed_files, hunks_between
from curation.repos.finder import RepoFinder
from curation.repos.git import Repository
from curation.repos.patches import patched
from curation.samples.sample import Sample

_CONTEXT_LINES = 2
_MAX_FILES = 30


class FileDiff(NamedTuple):
    """What a change does to one file."""

    hunks: Sequence[Hunk] = ()
    # Set where the change renames it.
    new_path: str = ""


def diffs_of(sample: Sample, finder: RepoFinder) -> dict[str, FileDiff]:
    """By each file's path at the base, the given files first. Empty if the commits are not available."""
    repository = finder.get_offline(sample.repo, [commit for commit in sample.commits if commit.isalnum()])
    if not repository or not repository.resolve(sample.base_commit):
        return {}
    first = [*sample.query.given_files, *sample.gold_files]
    if sample.patches:
        try:
            with patched(repository, sample.base_commit, sample.patches) as made:
                return _diffs(made.repository, sample.base_commit, made.commits[-1], first)
        except DataError:
            return {}
    whole = _diffs(repository, sample.base_commit, sample.fix_commit or "", first)
    if not sample.answer:
        return whole
    # The reviewed revision may have renamed a file already. One that only a rebase changed is not in the whole change.
    at_base = {path: path for path in (*first, *whole)} | {
        diff.new_path: path for path, diff in whole.items()
    }
    answer = _diffs(repository, *sample.answer, [*first, *at_base])
    own = {
        at_base[path]: diff._replace(new_path=whole.get(at_base[path], diff).new_path)
        for path, diff in answer.items()
        if path in at_base
    }
    return own or whole


def _diffs(repository: Repository, before: str, after: str, first: Sequence[str]) -> dict[str, FileDiff]:
    """Of a large change, it takes the files that are in `first`, in that order, and then others."""
    if not (before.isalnum() and after.isalnum()) or repository.missing_commits([before, after]):
        return {}
    [files] = changed_files(repository, [(before, after)])
    place = {path: number for number, path in reversed(list(enumerate(first)))}
    files.sort(key=lambda file: min(place.get(path, len(first)) for path in (file.old_path, file.path)))
    shown = [file for file in files[:_MAX_FILES] if file.old_path.isprintable() and file.path.isprintable()]
    # A mirror lacks very large files.
    held = repository.sizes([blob for file in shown for blob in file.blobs])
    readable = [file for file in shown if held.keys() >= set(file.blobs)]
    hunks = hunks_between(repository, before, after, readable, context=_CONTEXT_LINES)
    return {
        file.old_path: FileDiff(hunks.get(file.path, []), file.path if file.path != file.old_path else "")
        for file in shown
    }
