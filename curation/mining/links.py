"""What links a review thread to one hunk of an answer. The more links, the better the thread explains the edit."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from functools import cached_property
from typing import Self

from curation.mining.change import Thread
from curation.mining.comments import CommentRequest, confirms, names_used
from curation.mining.edits import (
    code_lines,
    declared_names,
    distinctive,
    is_substantive,
    names_in,
    without_modifiers,
)
from curation.repos.diffs import Hunk

# An edit this close to the commented lines is an edit of them.
_NEAR_LINES = 2
# A hunk ends at the commented line; this many lines up to it are what the reviewer looked at.
_LINES_IN_VIEW = 6
# A shorter line, such as `return nil`, turns up anywhere.
_MIN_TELLING_CHARS = 16
_MIN_REPEATED_CHARS = 12
_MIN_MOVED_LINES = 2
# A longer hunk that covers the commented lines is a rewrite, most of which the comment may not have caused.
_MAX_REWORK_LINES = 20
_TOKEN = re.compile(r"\w+|\S")
_TEST_AFFIX = re.compile(r"^test_?|[_-]?(?:tests?|spec)$", re.IGNORECASE)


class Link(StrEnum):
    """A reason to believe that an edit answers a thread. A gold file lists its links as its evidence."""

    # What it adds to the thread's score.
    weight: float

    def __new__(cls, name: str, weight: float) -> Self:
        link = str.__new__(cls, name)
        link._value_ = name
        link.weight = weight
        return link

    COMMENTED_LINES = "edits_the_commented_lines", 6.0
    COMMENTED_FILE = "edits_the_commented_file", 1.0
    NAME_IN_COMMENT = "edits_a_name_in_the_comment", 2.0
    NAME_IN_SUGGESTION = "edits_a_name_in_the_suggested_code", 1.0
    NAME_IN_REPLY = "edits_a_name_in_the_reply", 1.0
    NAME_ON_LINES = "edits_a_name_on_the_commented_lines", 1.5
    FOLLOWS_REWORK = "follows_the_reworked_lines", 1.0
    USES_DECLARATION = "uses_the_reworked_declaration", 3.0
    DECLARES_FOR_REWORK = "declares_what_the_reworked_lines_use", 1.5
    MOVED_DECLARATION = "takes_over_the_commented_declaration", 1.5
    MOVED_LINES = "receives_the_commented_lines", 3.0
    REPEATED_EDIT = "repeats_the_commented_edit", 3.0
    PLACE_NAMED = "is_in_a_place_that_the_comment_names", 1.5
    FOLDER_ASKED_FOR = "adds_code_to_the_folder_asked_for", 3.0
    TEST_ASKED_FOR = "adds_the_test_asked_for", 2.0
    TESTS_THE_FILE = "tests_the_commented_code", 1.0
    ONLY_TEST = "is_the_only_test_added", 1.0
    ONLY_THREAD = "no_other_thread_is_open", 1.0
    AUTHOR_CONFIRMS = "author_confirms", 0.5
    # These count against. A request for words explains no edit of code, and a rename passes through any line.
    UNASKED_RENAME = "follows_a_rename_that_was_not_asked_for", -4.0
    ASKS_FOR_DOCS = "comment_asks_for_documentation", -3.0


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
        self.declared = declared_names(self.added, path)

    @cached_property
    def only_renames(self) -> bool:
        """Whether its lines differ in nothing but the names that it takes away and brings."""

        def masked(lines: Sequence[str], names: set[str]) -> list[str]:
            return ["" if token in names else token for token in _TOKEN.findall(" ".join(lines))]

        return bool(self.taken) and masked(self.removed, self.taken) == masked(self.added, self.brought)


class ThreadTopic:
    """What a thread is about."""

    def __init__(self, thread: Thread):
        self.thread = thread
        self.request = CommentRequest(thread.body)
        self.is_confirmed = confirms(thread.author_replies)
        # The names that the author's replies add to the comment's.
        self.reply_names = _union(map(names_used, thread.author_replies)) - self.request.names
        # Every word of the comment, and the names in its code and in the author's replies.
        self.mentioned = self.request.words | self.request.names_in_code | self.reply_names
        lines_above = thread.line - thread.start_line if thread.line and thread.start_line else 0
        self.line_count = max(lines_above, 0) + 1
        _header, *rows = thread.diff_hunk.split("\n")
        # The commented lines, without the sign that the diff gives each.
        commented = [row[1:] for row in rows[-self.line_count :]]
        self.commented_code = [line.strip() for line in code_lines(commented, thread.path)]
        self.commented_names = names_in(self.commented_code, thread.path)
        # The lines of code that the reviewer saw added.
        added = [row.removeprefix("+") for row in rows[-_LINES_IN_VIEW:] if row.startswith("+")]
        self.added_in_view = [line.strip() for line in code_lines(added, thread.path)]


class Claimant:
    """A thread that is open when an answer comes, and so may explain its edits."""

    def __init__(self, topic: ThreadTopic, path: str, line: int | None, edits: Sequence[Edit]):
        """`path` and `line` say where the commented line is just before the answer."""
        self.topic = topic
        self.path = path
        self._own_edits = [edit for edit in edits if edit.old_path == path]
        # What the answer does to the commented lines.
        self.rework = [
            edit for edit in self._own_edits if line and _is_near(edit.hunk, line, topic.line_count)
        ]
        focused = [edit for edit in self.rework if len(edit.added) + len(edit.removed) <= _MAX_REWORK_LINES]
        # Elsewhere in the file, and in a rewrite, only what the thread speaks of is attributed to it.
        self._brought = _union(edit.brought for edit in focused)
        self._brought |= _union(edit.brought for edit in self.rework) & topic.mentioned
        self._taken = _union(edit.taken for edit in self.rework) & topic.commented_names
        undeclared = _union(edit.taken & declared_names(edit.removed, path) for edit in self._own_edits)
        self._taken |= undeclared & distinctive(topic.request.names)
        self._removed_lines = {line for edit in self.rework for line in edit.removed}
        rewritten = self._removed_lines.difference(line for edit in self.rework for line in edit.added)
        self._redeclared = declared_names(rewritten.intersection(topic.commented_code), path)
        self._declared_in_answer = _union(edit.declared & edit.brought for edit in edits)
        self._is_on_test = any(edit.is_test for edit in self._own_edits)
        self._test_files = {edit.path for edit in edits if edit.adds_a_test}

    @property
    def is_answered_in_place(self) -> bool:
        """Whether the commented lines were edited. Where the request is to move them, they must have shrunk."""
        if self.topic.request.for_move:
            return any(len(edit.hunk.removed) > len(edit.hunk.added) for edit in self.rework)
        return bool(self.rework)

    def links(self, edit: Edit) -> list[Link]:
        found = [*self._links_by_name(edit), *self._links_by_rework(edit)]
        if self.topic.is_confirmed:
            found.append(Link.AUTHOR_CONFIRMS)
        if edit in self.rework:
            return [Link.COMMENTED_LINES, *found]
        if edit.old_path == self.path:
            return [Link.COMMENTED_FILE, *found]
        # A careful author adds a test to any answer, and the comment gives no way to find it.
        is_about_tests = self.topic.request.for_tests or self._is_on_test
        if edit.is_test and not edit.removed and not is_about_tests:
            return []
        return [*found, *self._links_elsewhere(edit), *self._links_of_tests(edit)]

    def _links_by_name(self, edit: Edit) -> Iterator[Link]:
        request = self.topic.request
        # A class uses its own name for any purpose, and a reviewer names the commented one for any.
        class_names = {_stem(edit.path), _stem(self.path)} - self._redeclared
        if (edit.turned & request.names) - class_names:
            yield Link.NAME_IN_COMMENT
        elif edit.turned & request.names_in_code:
            yield Link.NAME_IN_SUGGESTION
        if edit.turned & self.topic.reply_names:
            yield Link.NAME_IN_REPLY

    def _links_by_rework(self, edit: Edit) -> Iterator[Link]:
        """The edit's links to what became of the commented lines: a rename, a removal, a move or a new signature."""
        request = self.topic.request
        both_take = edit.taken & self._taken
        both_bring = edit.brought & self._brought
        moved = edit.declared & edit.brought & self._taken & self._redeclared
        # A plain word may be there by chance, unless the same one is put in its place on both sides.
        is_same_replacement = bool(both_take and both_bring & self.topic.mentioned)
        if distinctive(both_take) or moved or is_same_replacement:
            yield Link.NAME_ON_LINES
        if moved:
            yield Link.MOVED_DECLARATION
        is_telling = distinctive(both_bring) or both_bring & request.names or is_same_replacement
        # Two edits that call what was there all along need not belong together.
        is_shared_change = both_take or both_bring & self._declared_in_answer
        if is_telling and (is_shared_change or request.for_elsewhere or self._names_place_of(edit)):
            yield Link.FOLLOWS_REWORK
        declared = both_bring & edit.declared
        is_asked_for = request.for_declaration or request.for_move or declared & self.topic.mentioned
        if declared and is_asked_for and not both_take:
            yield Link.DECLARES_FOR_REWORK
        changed_uses = self._redeclared & (edit.names - edit.brought)
        if distinctive(changed_uses) or changed_uses & both_take:
            yield Link.USES_DECLARATION

    def _links_elsewhere(self, edit: Edit) -> Iterator[Link]:
        request = self.topic.request
        if self._names_place_of(edit):
            yield Link.PLACE_NAMED
        if self._moves_to_folder_named(edit):
            yield Link.FOLDER_ASKED_FOR
        moved = {line for line in edit.added if len(line) >= _MIN_TELLING_CHARS} & self._removed_lines
        if len(moved) >= _MIN_MOVED_LINES and (request.for_move or moved & set(self.topic.commented_code)):
            yield Link.MOVED_LINES
        if request.for_elsewhere and self._is_repeated_by(edit):
            yield Link.REPEATED_EDIT
        if edit.only_renames and not request.for_name and not edit.brought & self.topic.mentioned:
            yield Link.UNASKED_RENAME
        if request.for_docs and not request.for_tests:
            yield Link.ASKS_FOR_DOCS

    def _links_of_tests(self, edit: Edit) -> Iterator[Link]:
        # Where the commented file is a test and grows, that is the test which was asked for.
        if not self.topic.request.for_tests or not edit.adds_a_test or self.path in self._test_files:
            return
        is_its_test = _subject(edit.path) == _subject(self.path)
        tests_the_code = is_its_test or distinctive(edit.names & self.topic.commented_names)
        # A comment that says what to test is not answered by a test of something else.
        named = self.topic.request.names
        if named and not named & edit.names and not tests_the_code:
            return
        yield Link.TEST_ASKED_FOR
        if tests_the_code:
            yield Link.TESTS_THE_FILE
        if len(self._test_files) == 1:
            yield Link.ONLY_TEST

    def _names_place_of(self, edit: Edit) -> bool:
        """Whether the comment names the edited file, or the package to which a name has moved."""
        request = self.topic.request
        folder = edit.path.rpartition("/")[0]
        stem = _stem(edit.path)
        if stem in request.names:
            return True
        is_named = stem in request.words or folder.rpartition("/")[2] in request.words
        return request.for_move and is_named and bool(edit.declared & (self._taken | self._brought))

    def _moves_to_folder_named(self, edit: Edit) -> bool:
        request = self.topic.request
        folder = posixpath.dirname(edit.path)
        is_named = any(f"/{folder}".endswith(f"/{path}") for path in request.paths)
        is_elsewhere = folder != posixpath.dirname(self.path)
        return request.for_move and is_named and is_elsewhere and len(edit.added) > len(edit.removed)

    def _is_repeated_by(self, edit: Edit) -> bool:
        """Whether the edit adds a line that the reviewer saw added."""
        seen = [line for line in self.topic.added_in_view if len(line) >= _MIN_REPEATED_CHARS]
        return any(line in added for line in seen for added in edit.added)


def score(links: Sequence[Link]) -> float:
    return sum(link.weight for link in links)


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


def _subject(path: str) -> str:
    """What a file is about: `basket` for both `Basket.java` and `tests/test_basket.py`."""
    return _TEST_AFFIX.sub("", _stem(path)).lower()


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]
