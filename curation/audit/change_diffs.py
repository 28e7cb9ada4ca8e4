"""The diff that an auditor must see: of the fix, or for a review comment, of the revision that answered it."""

from collections.abc import Sequence

from curation.core.errors import DataError
from curation.repos.diffs import Hunk, changed_files, hunks_between
from curation.repos.finder import RepoFinder
from curation.repos.git import Repository
from curation.repos.patches import patched
from curation.samples.sample import Sample

_CONTEXT_LINES = 2
_MAX_FILES = 30


def diffs_of(sample: Sample, finder: RepoFinder) -> dict[str, Sequence[Hunk]]:
    """The hunks of each file, by its path at the base, the given files first. Empty if the commits are not available."""
    repository = finder.get_offline(sample.repo, [commit for commit in sample.commits if commit.isalnum()])
    if not repository or not repository.resolve(sample.base_commit):
        return {}
    if sample.patches:
        try:
            with patched(repository, sample.base_commit, sample.patches) as made:
                return _diffs(made.repository, sample, sample.base_commit, made.commits[-1])
        except DataError:
            return {}
    whole = _diffs(repository, sample, sample.base_commit, sample.fix_commit or "")
    answer = _diffs(repository, sample, *sample.answer) if sample.answer else {}
    # A file that only a rebase changed is in the answer's diff, but not in the change's.
    own = [*whole, *sample.query.given_files, *sample.gold_files]
    return {path: hunks for path, hunks in answer.items() if path in own} or whole


def _diffs(repository: Repository, sample: Sample, before: str, after: str) -> dict[str, Sequence[Hunk]]:
    if not (before.isalnum() and after.isalnum()) or repository.missing_commits([before, after]):
        return {}
    [files] = changed_files(repository, [(before, after)])
    given = sample.query.given_files
    files.sort(key=lambda file: (file.path not in given, file.old_path not in sample.gold_files))
    # A mirror lacks very large files.
    held = repository.sizes([blob for file in files for blob in file.blobs])
    readable = [file for file in files[:_MAX_FILES] if held.keys() >= set(file.blobs)]
    hunks = hunks_between(repository, before, after, readable, context=_CONTEXT_LINES)
    return {
        file.old_path: hunks.get(file.path, []) for file in files[:_MAX_FILES] if file.old_path.isprintable()
    }
