"""Telling the hunks that change a source file's own tests from those that change its code."""

from collections.abc import Sequence
from dataclasses import dataclass

from curation.languages.file_kinds import extension_of
from curation.languages.registry import languages_by_extension
from curation.repos.diffs import Hunk


@dataclass(frozen=True)
class SplitHunks:
    code: list[Hunk]
    tests: list[Hunk]


def may_hold_tests(path: str) -> bool:
    """Whether the file's language keeps tests inside source files."""
    language = languages_by_extension().get(extension_of(path))
    return language is not None and language.inline_tests is not None


def _inline_tests(path: str, data: bytes) -> list[range]:
    """The lines, from 1, of each test or module of tests in a source file."""
    language = languages_by_extension().get(extension_of(path))
    return language.inline_tests(data) if language and language.inline_tests else []


def split_hunks(path: str, old: bytes, new: bytes, hunks: Sequence[Hunk]) -> SplitHunks:
    """Sort hunks without context into code and tests. One that ends the code and starts the tests is cut in two."""
    old_tests = {line for lines in _inline_tests(path, old) for line in lines}
    new_tests = {line for lines in _inline_tests(path, new) for line in lines}
    split = SplitHunks([], [])
    for hunk in hunks:
        removed = _code_line_count(hunk.removed, hunk.old_start, old_tests)
        added = _code_line_count(hunk.added, hunk.new_start, new_tests)
        old_lines = range(hunk.old_start, hunk.old_start + hunk.old_count)
        new_lines = range(hunk.new_start, hunk.new_start + hunk.new_count)
        touches_tests = old_tests.intersection(old_lines) or new_tests.intersection(new_lines)
        if not touches_tests or (removed, added) == (hunk.old_count, hunk.new_count):
            split.code.append(hunk)
        elif not removed and not added:
            split.tests.append(hunk)
        else:
            split.code.append(_part(hunk, slice(removed), slice(added)))
            split.tests.append(_part(hunk, slice(removed, None), slice(added, None)))
    return split


def with_inline_tests(path: str, code: bytes, donor: bytes) -> bytes:
    """A source file with the tests of another version of it in place of its own."""
    own = {line for lines in _inline_tests(path, code) for line in lines}
    kept = [line for number, line in enumerate(code.split(b"\n"), 1) if number not in own]
    donor_lines = donor.split(b"\n")
    for lines in _inline_tests(path, donor):
        kept += donor_lines[lines.start - 1 : lines.stop - 1]
    return b"\n".join([*kept, b""])


def _code_line_count(lines: Sequence[str], start: int, tests: set[int]) -> int:
    """How many of a side's lines there are up to its last line of code."""
    code = [offset for offset, line in enumerate(lines) if line.strip() and start + offset not in tests]
    return code[-1] + 1 if code else 0


def _part(hunk: Hunk, old: slice, new: slice) -> Hunk:
    removed = hunk.removed[old]
    added = hunk.added[new]
    old_start = _start(hunk.old_start, hunk.old_count, old, len(removed))
    new_start = _start(hunk.new_start, hunk.new_count, new, len(added))
    header = f"@@ -{old_start},{len(removed)} +{new_start},{len(added)} @@"
    text = "\n".join([header, *(f"-{line}" for line in removed), *(f"+{line}" for line in added)])
    return Hunk(old_start, len(removed), new_start, len(added), text)


def _start(start: int, count: int, part: slice, part_count: int) -> int:
    """The first line of a part of a hunk's side. An empty side is numbered by the line before it."""
    first = start if count else start + 1
    first += part.start or 0
    return first if part_count else first - 1
