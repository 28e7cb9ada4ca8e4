"""Which edits answer a review comment: later than it, descended from what was reviewed, and bearing on it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from curation.languages.roles import Role
from curation.mining.change import Thread
from curation.mining.comments import Ask
from curation.mining.edits import (
    changed_names,
    code_lines,
    distinctive,
    is_substantive,
    names_in,
    turned_names,
)
from curation.mining.miner import Reading
from curation.repos.commits import merge_base, read_commits
from curation.repos.diffs import Hunk, changed_files, hunks_between
from curation.repos.git import Repository

_MAX_FILES = 60
# GitHub's hunk ends at the commented line; this many lines before it are what the reviewer looked at.
_LINES_IN_VIEW = 6

Edits = Mapping[str, Sequence[Hunk]]


@dataclass(frozen=True)
class Answer:
    commit: str
    edits: Edits
    force_pushed: bool


def later_edits(reading: Reading, thread: Thread) -> Iterator[Answer]:
    """What the author did after the comment, in order. Merges from upstream are never part of it."""
    repository, change = reading.site.repository, reading.change
    if merge_base(repository, thread.reviewed_commit, change.head) == thread.reviewed_commit:
        revisions = [change.head, f"^{thread.reviewed_commit}", f"^{change.base}"]
        descended = {thread.reviewed_commit}
        for commit in reversed(read_commits(repository, revisions).values()):
            if descended.isdisjoint(commit.parents):
                continue
            descended.add(commit.sha)
            # Rebasing renews a commit's date but not its author's, so both must be later.
            if len(commit.parents) == 1 and min(commit.authored, commit.committed) > thread.created_at:
                yield Answer(
                    commit.sha, _edits(repository, commit.parents[0], commit.sha), force_pushed=False
                )
    elif change.commits and change.commits[-1].committed > thread.created_at:
        before, after = (
            _own_edits(repository, change.base, tip) for tip in (thread.reviewed_commit, change.head)
        )
        if before:
            yield Answer(change.head, _difference(before, after), force_pushed=True)


def bearing(reading: Reading, thread: Thread, ask: Ask, answer: Answer) -> dict[str, str]:
    """The other files whose edits bear on the comment, each with the signal that says so."""
    in_view = thread.diff_hunk.split("\n")[1:][-_LINES_IN_VIEW:]
    proposed = names_in(code_lines(line[1:] for line in in_view if line.startswith("+")))
    subject = distinctive(names_in([*in_view, thread.diff_hunk.partition("\n")[0]])) | ask.names
    # What the author then did to the lines under discussion.
    followed = [hunk for hunk in answer.edits.get(thread.path, ()) if turned_names([hunk]) & ask.names]
    reworked = distinctive(turned_names(followed))
    found = {}
    for path, hunks in answer.edits.items():
        if path == thread.path or not is_substantive(path, hunks):
            continue
        turned, is_test = turned_names(hunks), reading.site.roles(path) is Role.TEST
        signals = {
            "edits_a_name_in_the_comment": (turned & ask.names)
            and (not is_test or any(hunk.removed for hunk in hunks)),
            "adds_the_test_asked_for": ask.for_tests
            and is_test
            and (changed_names(hunks) & subject or not answer.force_pushed)
            and any(hunk.added for hunk in hunks),
            "repeats_the_commented_edit": ask.for_elsewhere and _repeats(in_view, proposed, hunks),
            # A careful author adds a test to any answer, and the comment gives no way to find it.
            "follows_the_reworked_lines": not answer.force_pushed and not is_test and turned & reworked,
        }
        if signal := next((name for name, holds in signals.items() if holds), None):
            found[path] = signal
    return found


def _repeats(in_view: Sequence[str], proposed: set[str], hunks: Sequence[Hunk]) -> bool:
    """The edit adds a line that the reviewer was looking at, or brings in its names."""
    lines = {line[1:].strip() for line in in_view if line.startswith("+") and len(line.strip()) > 8}
    added = [line for hunk in hunks for line in hunk.added]
    return any(line in other for line in code_lines(lines) for other in added) or bool(
        distinctive(proposed) & turned_names(hunks)
    )


def _edits(repository: Repository, old: str, new: str) -> Edits:
    [files] = changed_files(repository, [(old, new)])
    return hunks_between(repository, old, new, files if len(files) <= _MAX_FILES else ())


def _own_edits(repository: Repository, upstream: str, tip: str) -> Edits:
    fork_point = merge_base(repository, upstream, tip)
    return _edits(repository, fork_point, tip) if fork_point else {}


def _difference(before: Edits, after: Edits) -> Edits:
    """What one version of a pull request does that the other does not, as one hunk a file."""
    edits = {}
    for path, hunks in after.items():
        old, new = _line_counts(before.get(path, ())), _line_counts(hunks)
        lines = [
            ("+" if new[line] > old[line] else "-") + line
            for line in {**old, **new}
            if new[line] != old[line]
        ]
        if lines and hunks:
            edits[path] = [replace(hunks[0], text="\n".join(["@@", *lines]))]
    return edits


def _line_counts(hunks: Sequence[Hunk]) -> Counter[str]:
    counts = Counter(line for hunk in hunks for line in hunk.added)
    counts.subtract(line for hunk in hunks for line in hunk.removed)
    return counts
