"""What an edit says: whether it changes behaviour, and which names it touches."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from curation.languages.file_kinds import extension_of
from curation.languages.language import Edits
from curation.languages.registry import all_languages, any_of, languages_by_extension
from curation.repos.diffs import Hunk

# What holds in any language, and in the C that many embed. Two files that share one of the words have nothing in common.
_ANY_LANGUAGE = Edits(
    wiring_lines=(r"#include\b",),
    common_words="any args assert bool break case char const continue data default else enum error false float for "
    "get int key len list map name object result return set size_t static str string struct switch test tests the "
    "true type val value void while",
)
_SHARED = [_ANY_LANGUAGE, *(language.edits for language in all_languages() if language.edits.is_shared)]
_ONLY_PUNCTUATION = r"[(){}\[\];,\s]*+$"
_INDENTED_SUFFIXES = tuple(
    f".{extension}" for language in all_languages() for extension in language.edits.indented_extensions
)
_STRING = r"""(?P<quote>['"])(?P<text>[^'"\n]*+)(?P=quote)"""
_SPACING = re.compile(rf"{_STRING}|\s|[,;](?=[ \t]*+$)", re.MULTILINE)
_SPACING_AND_BRACKETS = re.compile(rf"{_STRING}|[\s,;(){{}}]")
# Code may follow it on its line.
_CLOSED_COMMENT = re.compile(r"^(\s*+)/\*.*?\*/\s*+")
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]{2,}")
_CODE_LIKE = re.compile(r"[a-z0-9][A-Z]|[A-Za-z0-9]_[A-Za-z0-9]|[A-Z]{2}[a-z]")


class _Rules(NamedTuple):
    """The `Edits` that hold in one kind of file, compiled."""

    not_code: re.Pattern[str]
    trailing_comment: re.Pattern[str]
    declaration: re.Pattern[str]
    modifier: re.Pattern[str]
    common_words: frozenset[str]


@cache
def _rules_for(extension: str) -> _Rules:
    language = languages_by_extension().get(extension)
    own = language.edits if language else Edits()
    applied = _SHARED if own.is_shared else [own]
    # Comments are never shared with a language that has its own: `//` divides in Python.
    commenting = [own] if own.comment_lines else _SHARED
    comment_line = any_of(pattern for rules in commenting for pattern in rules.comment_lines)
    comment_start = any_of(re.escape(sign) for rules in commenting for sign in rules.trailing_comment.split())
    wiring_line = any_of(pattern for rules in applied for pattern in rules.wiring_lines)
    modifier = any_of(word for rules in applied for word in rules.modifiers.split())
    return _Rules(
        not_code=re.compile(rf"\s*+(?:{comment_line}|{wiring_line}|{_ONLY_PUNCTUATION})"),
        trailing_comment=re.compile(rf"(?P<kept>{_STRING})|\s{comment_start} .*"),
        declaration=re.compile(any_of(pattern for rules in applied for pattern in rules.declarations)),
        modifier=re.compile(rf"\b{modifier} +"),
        common_words=frozenset(word for rules in (*_SHARED, own) for word in rules.common_words.split()),
    )


def code_lines(lines: Iterable[str], path: str) -> list[str]:
    """The lines without comments, blank lines, imports and module lists."""
    rules = _rules_for(extension_of(path))
    bare = (_CLOSED_COMMENT.sub(r"\1", line) if "/*" in line else line for line in lines)
    return [rules.trailing_comment.sub(r"\g<kept>", line) for line in bare if not rules.not_code.match(line)]


def is_substantive(path: str, hunks: Sequence[Hunk]) -> bool:
    """Whether the hunks change anything but comments, imports, layout and quoting."""
    for hunk in hunks:
        before = code_lines(hunk.removed, path)
        after = code_lines(hunk.added, path)
        is_wrapped = len(hunk.added) != len(hunk.removed)
        if _without_layout(before, is_wrapped=is_wrapped) != _without_layout(after, is_wrapped=is_wrapped):
            return True
        is_indented = path.endswith(_INDENTED_SUFFIXES)
        if is_indented and len(before) == len(after) and _indents(before) != _indents(after):
            return True
    return False


def _indents(lines: Iterable[str]) -> list[int]:
    return [len(line) - len(line.lstrip()) for line in lines]


def _without_layout(lines: Iterable[str], *, is_wrapped: bool) -> str:
    """The lines without spacing, with one kind of quotes, and, if wrapped or joined, without commas and brackets."""
    layout = _SPACING_AND_BRACKETS if is_wrapped else _SPACING
    text = layout.sub(lambda match: f"'{match['text']}'" if match["quote"] else "", "\n".join(lines))
    # A string that was wrapped is two strings side by side.
    return text.replace("''", "") if is_wrapped else text


def names_in(lines: Iterable[str], path: str = "") -> set[str]:
    """The identifiers, without keywords and everyday names. With no path, only the shared rules apply."""
    common_words = _rules_for(extension_of(path)).common_words
    return {name for line in lines for name in _IDENTIFIER.findall(line) if name.lower() not in common_words}


def declared_names(lines: Iterable[str], path: str = "") -> set[str]:
    """The functions, types, fields and constants that the lines declare."""
    declaration = _rules_for(extension_of(path)).declaration
    matches = (declaration.match(line.strip()) for line in lines)
    return names_in((name for match in matches if match for name in match.groups() if name), path)


def without_modifiers(line: str, path: str = "") -> str:
    """The line without modifiers: `void run(int x)` for `public void run(final int x)`."""
    return _rules_for(extension_of(path)).modifier.sub("", line)


def changed_names(hunks: Sequence[Hunk], path: str) -> set[str]:
    """The names on changed lines of code."""
    return names_in(code_lines((line for hunk in hunks for line in (*hunk.added, *hunk.removed)), path), path)


def turned_names(hunks: Sequence[Hunk], path: str) -> set[str]:
    """The names that an edit adds or removes, without those that are on its lines before and after."""
    added = names_in(code_lines((line for hunk in hunks for line in hunk.added), path), path)
    removed = names_in(code_lines((line for hunk in hunks for line in hunk.removed), path), path)
    return added ^ removed


def distinctive(names: Iterable[str]) -> set[str]:
    """Those of the names that no English sentence would hold: snake_case and camelCase."""
    return set(filter(_CODE_LIKE.search, names))
