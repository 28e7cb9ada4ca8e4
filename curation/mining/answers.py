"""Which edits answer a review comment: later than it, descended from what was reviewed, and related to it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from curation.languages.roles import Role, Roles
from curation.mining.change import Change, Thread
from curation.mining.comments import CommentRequest
from curation.mining.edits import (
    changed_names,
    code_lines,
    distinctive,
    is_substantive,
    names_in,
    turned_names,
)
from curation.repos.commits import merge_base, read_commits
from curation.repos.diffs import Hunk, changed_files, hunks_between
from curation.repos.git import Repository

# A commit that touches more files answers no single comment.
_MAX_FILES = 60
# GitHub's hunk ends at the commented line; this many lines before it are what the reviewer looked at.
_LINES_IN_VIEW = 6
# A shorter line of a diff, such as `+ break`, turns up anywhere.
_MIN_REPEATED_CHARS = 9

# Hunks by path.
Edits = Mapping[str, Sequence[Hunk]]


@dataclass(frozen=True)
class Answer:
    """Edits that the author made after a comment."""

    commit: str
    edits: Edits
    # The edits are then all that differs between two versions of the pull request, not one commit's.
    force_pushed: bool


def later_edits(repository: Repository, change: Change, thread: Thread) -> Iterator[Answer]:
    """What the author did after the comment, in order. Merges from upstream are never part of it."""
    if merge_base(repository, thread.reviewed_commit, change.head) == thread.reviewed_commit:
        yield from _later_commits(repository, change, thread)
    elif change.commits and change.commits[-1].committed > thread.created_at:
        before = _branch_edits(repository, change.base, thread.reviewed_commit)
        after = _branch_edits(repository, change.base, change.head)
        if before:
            yield Answer(change.head, _difference(before, after), force_pushed=True)


def related_files(thread: Thread, request: CommentRequest, answer: Answer, roles: Roles) -> dict[str, str]:
    """The other files whose edits relate to the comment, each with the signal that says so."""
    header, *lines = thread.diff_hunk.split("\n")
    in_view = lines[-_LINES_IN_VIEW:]
    discussed_names = distinctive(names_in([*in_view, header])) | request.names
    # What the author then did to the lines under discussion.
    rework = [hunk for hunk in answer.edits.get(thread.path, ()) if turned_names([hunk]) & request.names]
    reworked_names = distinctive(turned_names(rework))

    def signal_of(hunks: Sequence[Hunk], is_test: bool) -> str | None:
        names = turned_names(hunks)
        if names & request.names and (not is_test or any(hunk.removed for hunk in hunks)):
            return "edits_a_name_in_the_comment"
        adds_a_test = is_test and any(hunk.added for hunk in hunks)
        on_topic = not answer.force_pushed or changed_names(hunks) & discussed_names
        if request.for_tests and adds_a_test and on_topic:
            return "adds_the_test_asked_for"
        if request.for_elsewhere and _repeats_edit(in_view, hunks):
            return "repeats_the_commented_edit"
        # Not for tests: a careful author adds one to any answer, and the comment gives no way to find it.
        if names & reworked_names and not is_test and not answer.force_pushed:
            return "follows_the_reworked_lines"
        return None

    signals = {}
    for path, hunks in answer.edits.items():
        if path == thread.path or not is_substantive(path, hunks):
            continue
        if signal := signal_of(hunks, is_test=roles(path) is Role.TEST):
            signals[path] = signal
    return signals


def _later_commits(repository: Repository, change: Change, thread: Thread) -> Iterator[Answer]:
    commits = read_commits(repository, [change.head, f"^{thread.reviewed_commit}", f"^{change.base}"])
    descendants = {thread.reviewed_commit}
    for commit in reversed(commits.values()):
        if descendants.isdisjoint(commit.parents):
            continue
        descendants.add(commit.sha)
        # Rebasing renews a commit's date but not its author's, so both must be later.
        is_later = min(commit.authored, commit.committed) > thread.created_at
        if is_later and len(commit.parents) == 1:
            yield Answer(commit.sha, _edits(repository, commit.parents[0], commit.sha), force_pushed=False)


def _repeats_edit(in_view: Sequence[str], hunks: Sequence[Hunk]) -> bool:
    """Whether the hunks add a line that the reviewer saw added, or bring in its names."""
    reviewed = [line for line in in_view if line.startswith("+")]
    long_lines = [
        line.removeprefix("+").strip() for line in reviewed if len(line.strip()) >= _MIN_REPEATED_CHARS
    ]
    added = [line for hunk in hunks for line in hunk.added]
    for line in code_lines(long_lines):
        if any(line in added_line for added_line in added):
            return True
    reviewed_names = names_in(code_lines(line.removeprefix("+") for line in reviewed))
    return bool(distinctive(reviewed_names) & turned_names(hunks))


def _edits(repository: Repository, old: str, new: str) -> Edits:
    [files] = changed_files(repository, [(old, new)])
    if len(files) > _MAX_FILES:
        return {}
    return hunks_between(repository, old, new, files)


def _branch_edits(repository: Repository, upstream: str, tip: str) -> Edits:
    """All that a branch has changed since it left upstream."""
    fork_point = merge_base(repository, upstream, tip)
    return _edits(repository, fork_point, tip) if fork_point else {}


def _difference(before: Edits, after: Edits) -> Edits:
    """What one version of a pull request does that the other does not, as one hunk a file."""
    edits = {}
    for path, hunks in after.items():
        old_counts = _net_additions(before.get(path, ()))
        new_counts = _net_additions(hunks)
        diff_lines = []
        for line in dict.fromkeys([*old_counts, *new_counts]):
            if new_counts[line] > old_counts[line]:
                diff_lines.append(f"+{line}")
            elif new_counts[line] < old_counts[line]:
                diff_lines.append(f"-{line}")
        if diff_lines and hunks:
            edits[path] = [replace(hunks[0], text="\n".join(["@@", *diff_lines]))]
    return edits


def _net_additions(hunks: Sequence[Hunk]) -> Counter[str]:
    """For each line, how often the hunks add it less how often they remove it."""
    counts = Counter(line for hunk in hunks for line in hunk.added)
    counts.subtract(line for hunk in hunks for line in hunk.removed)
    return counts
