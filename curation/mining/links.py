"""What links a review thread to the edit of one file in an answer."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from functools import cached_property

from curation.mining.change import Thread
from curation.mining.comments import CommentRequest, confirms, names_used, why_not_a_request
from curation.mining.edits import (
    code_lines,
    declared_names,
    distinctive,
    is_substantive,
    names_in,
    without_modifiers,
)
from curation.mining.text import MAX_TEXT_CHARS, telling_words
from curation.repos.diffs import Hunk
from curation.retrieval.related_files import subject_of

# An edit this close to the commented lines is an edit of them.
_NEAR_LINES = 2
# A longer hunk that covers the commented lines is a rewrite, most of which the comment may not have caused.
_MAX_REWORK_LINES = 40
_TOKEN = re.compile(r"\w+|\S")


class Link(StrEnum):
    """A reason to believe that an edit answers a thread. A gold file lists its links as its evidence."""

    NAME_IN_COMMENT = "edits_a_name_in_the_comment"
    NAME_IN_REPLY = "edits_a_name_in_the_reply"
    NAME_ON_LINES = "edits_a_name_on_the_commented_lines"
    PLACE_NAMED = "is_in_a_place_that_the_comment_names"
    FOLLOWS_REWORK = "follows_the_reworked_lines"
    USES_DECLARATION = "uses_the_reworked_declaration"
    DECLARES_FOR_REWORK = "declares_what_the_reworked_lines_use"
    TEST_ASKED_FOR = "adds_the_test_asked_for"


class Edit:
    """One hunk of an answer."""

    def __init__(self, old_path: str, path: str, is_test: bool, hunk: Hunk):
        # The file's path before and after the answer.
        self.old_path = old_path
        self.path = path
        self.is_test = is_test
        self.hunk = hunk
        self.added = _really_changed(path, hunk.added, other_side=hunk.removed)
        self.removed = _really_changed(path, hunk.removed, other_side=hunk.added)
        self.is_substantive = bool(self.added or self.removed) and is_substantive(path, [hunk])
        self.adds_a_test = is_test and len(self.added) > len(self.removed)
        # The names on the changed lines of code.
        self.names = names_in([*self.added, *self.removed], path)
        # The names that it brings or takes away, without those that are on its lines before and after.
        self.brought = self.names - names_in(self.removed)
        self.taken = self.names - names_in(self.added)
        self.turned = self.brought | self.taken
        # The names whose declarations it adds, removes or changes.
        self.declared = declared_names([*self.added, *self.removed], path)

    @cached_property
    def turned_words(self) -> set[str]:
        """The words that its turned names are made of."""
        return telling_words(" ".join(self.turned).replace("_", " "))

    @cached_property
    def only_renames(self) -> bool:
        """Whether its lines differ in nothing but the names that it takes away and brings."""

        def masked(lines: Sequence[str], names: set[str]) -> list[str]:
            return ["" if token in names else token for token in _TOKEN.findall(" ".join(lines))]

        return bool(self.taken) and masked(self.removed, self.taken) == masked(self.added, self.brought)

    def goes_with(self, other: "Edit") -> bool:
        """Whether one of the two declares what the other uses, or both change the same name."""
        declared = (self.declared - {_stem(self.path)}) & other.names
        used = (other.declared - {_stem(other.path)}) & self.names
        both_take, both_bring = self.taken & other.taken, self.brought & other.brought
        return bool(declared or used or distinctive(both_take | both_bring) or (both_take and both_bring))


class ThreadTopic:
    """What a thread is about."""

    def __init__(self, thread: Thread):
        self.thread = thread
        self.request = CommentRequest(thread.body)
        self.words = telling_words(thread.body[:MAX_TEXT_CHARS].replace("_", " "))
        self.is_request = why_not_a_request(thread.body) is None
        self.is_confirmed = confirms(thread.author_replies)
        # The names that the author's replies add to the comment's.
        self.reply_names = _union(map(names_used, thread.author_replies)) - self.request.names
        # Every word of the comment, and the names in its code and in the author's replies.
        self.mentioned = self.request.words | self.request.names_in_code | self.reply_names
        _header, *rows = thread.diff_hunk.split("\n")
        # The commented lines, without the sign that the diff gives each.
        commented = [row[1:] for row in rows[-thread.line_count :]]
        self.commented_code = [line.strip() for line in code_lines(commented, thread.path)]
        self.commented_names = names_in(self.commented_code, thread.path)


class Claimant:
    """A thread that is open when an answer comes, and so may explain its edits."""

    def __init__(self, topic: ThreadTopic, path: str, line: int | None, edits: Sequence[Edit]):
        """`path` and `line` say where the commented line is just before the answer."""
        self.topic = topic
        self.path = path
        own_edits = [edit for edit in edits if edit.old_path == path]
        # What the answer does to the commented lines.
        self.rework = [
            edit for edit in own_edits if line and _is_near(edit.hunk, line, topic.thread.line_count)
        ]
        focused = [edit for edit in self.rework if len(edit.added) + len(edit.removed) <= _MAX_REWORK_LINES]
        # Elsewhere in the file, and in a rewrite, only what the thread speaks of is attributed to it.
        self._brought = _union(edit.brought for edit in focused)
        self._brought |= _union(edit.brought for edit in self.rework) & topic.mentioned
        self._taken = _union(edit.taken for edit in self.rework) & topic.commented_names
        self._taken |= _union(edit.taken & edit.declared for edit in own_edits) & distinctive(
            topic.request.names
        )
        self._turned = _union(edit.turned for edit in focused)
        self._declared = _union(edit.declared & edit.turned for edit in focused)
        removed = {line for edit in self.rework for line in edit.removed}
        rewritten = removed.difference(line for edit in self.rework for line in edit.added)
        self._redeclared = declared_names(rewritten.intersection(topic.commented_code), path)
        self._declared_in_answer = _union(edit.declared & edit.brought for edit in edits)
        self._test_files = {edit.path for edit in edits if edit.adds_a_test}

    @property
    def is_answered_in_place(self) -> bool:
        """Whether the commented lines were edited. Where the request is to move them, they must have shrunk."""
        if self.topic.request.for_move:
            return any(len(edit.hunk.removed) > len(edit.hunk.added) for edit in self.rework)
        return bool(self.rework)

    def links(self, edit: Edit) -> set[Link]:
        """For an edit of another file."""
        by_rework = () if self._is_unasked_rename(edit) else self._links_by_rework(edit)
        return {*self._links_by_words(edit), *by_rework}

    def _is_unasked_rename(self, edit: Edit) -> bool:
        """A rename passes through any line, the commented ones too."""
        return (
            edit.only_renames and not self.topic.request.for_name and not edit.brought & self.topic.mentioned
        )

    def _links_by_words(self, edit: Edit) -> Iterator[Link]:
        request = self.topic.request
        # A class uses its own name for any purpose, and a reviewer names the commented one for any.
        class_names = {_stem(edit.path), _stem(self.path)} - self._redeclared
        if (edit.turned & request.names) - class_names:
            yield Link.NAME_IN_COMMENT
        if edit.turned & self.topic.reply_names:
            yield Link.NAME_IN_REPLY
        if self._names_place_of(edit):
            yield Link.PLACE_NAMED
        if self._is_test_asked_for(edit):
            yield Link.TEST_ASKED_FOR

    def _links_by_rework(self, edit: Edit) -> Iterator[Link]:
        """The edit's links to what became of the commented lines: a rename, a removal, a move or a new signature."""
        request = self.topic.request
        both_take = edit.taken & self._taken
        both_bring = edit.brought & self._brought
        is_moved_here = edit.declared & edit.brought & self._taken & self._redeclared
        # A plain word may be there by chance, unless the same one is put in its place on both sides.
        is_same_replacement = bool(both_take and both_bring & self.topic.mentioned)
        if distinctive(both_take) or is_moved_here or is_same_replacement:
            yield Link.NAME_ON_LINES
        is_telling = distinctive(both_bring) or both_bring & request.names or is_same_replacement
        # Two edits that call what was there all along need not belong together.
        if is_telling and (both_take or both_bring & self._declared_in_answer or request.for_elsewhere):
            yield Link.FOLLOWS_REWORK
        if edit.turned & self._turned & (edit.declared | self._declared):
            yield Link.DECLARES_FOR_REWORK
        changed_uses = self._redeclared & (edit.names - edit.brought)
        if distinctive(changed_uses) or changed_uses & both_take:
            yield Link.USES_DECLARATION

    def _is_test_asked_for(self, edit: Edit) -> bool:
        # Where the commented file is a test and grows, that is the test which was asked for.
        if not self.topic.request.for_tests or not edit.adds_a_test or self.path in self._test_files:
            return False
        named = self.topic.request.names
        # A comment that says what to test is not answered by a test of something else.
        is_the_only_one = len(self._test_files) == 1 and not named
        tests_the_code = distinctive(edit.names & self.topic.commented_names) or named & edit.names
        return bool(is_the_only_one or tests_the_code or subject_of(edit.path) == subject_of(self.path))

    def _names_place_of(self, edit: Edit) -> bool:
        """Whether the comment names the edited file or function, or the folder to which it wants code moved."""
        request = self.topic.request
        stem = _stem(edit.path)
        enclosing = distinctive(names_in([edit.hunk.text.partition("\n")[0]])) - {_stem(self.path)}
        if stem in request.names | self.topic.reply_names or enclosing & request.names:
            return True
        if not request.for_move or len(edit.added) <= len(edit.removed):
            return False
        folder = posixpath.dirname(edit.path)
        is_named = any(f"/{folder}".endswith(f"/{path}") for path in {*request.paths, *request.words})
        return stem in request.words or (is_named and folder != posixpath.dirname(self.path))


def _really_changed(path: str, lines: Sequence[str], *, other_side: Sequence[str]) -> list[str]:
    """The lines of code, but for those that only gained or lost a word such as `final`."""
    others = {line.strip() for line in other_side}
    bare_others = {without_modifiers(line, path) for line in others}
    code = [line.strip() for line in code_lines(lines, path)]
    return [line for line in code if line in others or without_modifiers(line, path) not in bare_others]


def _is_near(hunk: Hunk, last_line: int, line_count: int) -> bool:
    start, end = hunk.base_lines
    return start <= last_line + _NEAR_LINES and end > last_line - line_count - _NEAR_LINES


def _union(sets: Iterable[set[str]]) -> set[str]:
    return set().union(*sets)


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]
