"""What an author changed from one revision to the next, without what a rebase or a stack of changes brought."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from curation.mining.change import Change, Revision
from curation.repos.diffs import FileChange, Hunk, changed_files, hunks_of_files, paths_of
from curation.repos.git import Repository

# The diff of a step that touches more files is not read.
_MAX_FILES_READ = 150

_Pair = tuple[str, str]


@dataclass(frozen=True)
class FileEdit:
    """What became of one file between two revisions."""

    file: FileChange
    # The author's own edits. There are none where only a rebase changed the file.
    hunks: Sequence[Hunk]
    # With those of a rebase; they say where a line has moved to.
    all_hunks: Sequence[Hunk]


@dataclass(frozen=True)
class Response:
    """The step from one revision to the next."""

    previous: str
    commit: str
    created_at: datetime
    edits: Sequence[FileEdit] = ()
    is_merge: bool = False
    # It touches so many files that `edits` was left empty.
    too_large: bool = False


class _RevisionStep(NamedTuple):
    before: Revision
    after: Revision
    created_at: datetime
    is_merge: bool

    @property
    def pair(self) -> _Pair:
        return self.before.commit, self.after.commit

    @property
    def own_pairs(self) -> list[_Pair]:
        """Each revision with its own base, if the two bases differ."""
        if self.before.base == self.after.base:
            return []
        return [(revision.base, revision.commit) for revision in (self.before, self.after)]


def answers_of(repository: Repository, change: Change) -> list[Response]:
    """Every step that follows a commented revision, oldest first. Three git processes serve them all."""
    steps = _steps(change)
    pairs = list(dict.fromkeys(pair for step in steps for pair in step.own_pairs or [step.pair]))
    files = dict(zip(pairs, changed_files(repository, pairs), strict=True))
    files |= _files_across_rebases(repository, [step for step in steps if step.own_pairs], files)

    wanted: dict[_Pair, list[FileChange]] = {}
    for step in steps:
        if 0 < len(files[step.pair]) <= _MAX_FILES_READ:
            wanted.setdefault(step.pair, []).extend(files[step.pair])
            paths = paths_of(_touched_by_rebase(step, files))
            for pair in step.own_pairs if paths else ():
                wanted.setdefault(pair, []).extend(file for file in files[pair] if file.path in paths)
    hunks = hunks_of_files(repository, list(wanted), [file for listed in wanted.values() for file in listed])
    return [_answer(step, files, hunks) for step in steps]


def line_after(line: int, hunks: Sequence[Hunk]) -> int:
    """Where a line is once the hunks are applied. A line that they replace is where its replacement starts."""
    shift = 0
    for hunk in hunks:
        first, last = hunk.base_lines
        if hunk.old_count and first <= line <= last:
            return max(hunk.new_start, 1)
        if hunk.old_start < line:
            shift += hunk.new_count - hunk.old_count
    return line + shift


def _steps(change: Change) -> list[_RevisionStep]:
    by_commit = {revision.commit: revision for revision in change.revisions}
    reached = {thread.reviewed_commit for thread in change.threads}
    steps = []
    for revision in change.revisions:
        for previous in (*revision.parents, revision.replaces):
            if previous not in reached or previous not in by_commit:
                continue
            step = _RevisionStep(
                by_commit[previous], revision, revision.created_at, is_merge=revision.is_merge
            )
            if previous == revision.replaces:
                step = step._replace(created_at=revision.replaced_at or revision.created_at, is_merge=False)
            steps.append(step)
            reached.add(revision.commit)
    return steps


def _files_across_rebases(
    repository: Repository, steps: Sequence[_RevisionStep], own_files: Mapping[_Pair, list[FileChange]]
) -> dict[_Pair, list[FileChange]]:
    """For each step, the files that differ between its revisions and that either revision changes itself."""
    files: dict[_Pair, list[FileChange]] = {}
    paths_by_pair = {}
    for step in steps:
        before, after = (set(own_files[pair]) for pair in step.own_pairs)
        differing = before ^ after
        paths = paths_of(differing)
        if 0 < len(paths) <= _MAX_FILES_READ:
            paths_by_pair[step.pair] = paths
        else:
            files[step.pair] = list(differing)
    all_paths = {path for paths in paths_by_pair.values() for path in paths}
    listings = changed_files(repository, list(paths_by_pair), paths=all_paths)
    for (pair, paths), listing in zip(paths_by_pair.items(), listings, strict=True):
        files[pair] = [file for file in listing if file.path in paths]
    return files


def _touched_by_rebase(step: _RevisionStep, files: Mapping[_Pair, list[FileChange]]) -> list[FileChange]:
    """Those of the step's files that differ between its two bases as well."""
    if not step.own_pairs:
        return []
    before, after = ({file.path: file.old_blob for file in files[pair]} for pair in step.own_pairs)
    # A file that a revision leaves alone is as its base has it.
    return [
        file
        for file in files[step.pair]
        if before.get(file.old_path, file.old_blob) != after.get(file.path, file.blob)
    ]


def _answer(
    step: _RevisionStep, files: Mapping[_Pair, list[FileChange]], hunks: Mapping[FileChange, list[Hunk]]
) -> Response:
    answer = Response(
        previous=step.before.commit,
        commit=step.after.commit,
        created_at=step.created_at,
        is_merge=step.is_merge,
    )
    if len(files[step.pair]) > _MAX_FILES_READ:
        return replace(answer, too_large=True)
    own_hunks = [{file.path: hunks.get(file, []) for file in files[pair]} for pair in step.own_pairs]
    touched_by_rebase = _touched_by_rebase(step, files)
    edits = []
    for file in files[step.pair]:
        by_author = hunks[file]
        if file in touched_by_rebase:
            before, after = own_hunks
            by_author = _without_rebase(hunks[file], before.get(file.old_path, []), after.get(file.path, []))
        edits.append(FileEdit(file, by_author, hunks[file]))
    return replace(answer, edits=edits)


def _without_rebase(hunks: Sequence[Hunk], before: Sequence[Hunk], after: Sequence[Hunk]) -> list[Hunk]:
    """The hunks with only those lines in which the two revisions' own diffs, `before` and `after`, differ."""
    gained = _net_additions(after)
    gained.subtract(_net_additions(before))
    kept = []
    for hunk in hunks:
        removed = [f"-{line}" for line in hunk.removed if gained[line] < 0]
        added = [f"+{line}" for line in hunk.added if gained[line] > 0]
        if removed or added:
            header = hunk.text.partition("\n")[0]
            kept.append(replace(hunk, text="\n".join([header, *removed, *added])))
    return kept


def _net_additions(hunks: Sequence[Hunk]) -> Counter[str]:
    """For each line, how often the hunks add it less how often they remove it."""
    counts = Counter(line for hunk in hunks for line in hunk.added)
    counts.subtract(line for hunk in hunks for line in hunk.removed)
    return counts
