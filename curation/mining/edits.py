"""What an edit says: whether it changes behaviour, and which names it touches."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from curation.languages.file_kinds import extension_of
from curation.languages.registry import all_languages, any_of, languages_by_extension
from curation.repos.diffs import Hunk

_RULES = [language.edits for language in all_languages()]
_WIRING_LINE = any_of(pattern for rules in _RULES for pattern in rules.wiring_lines)
_DECLARATION = re.compile(any_of(pattern for rules in _RULES for pattern in rules.declarations))
_MODIFIER = re.compile(rf"\b{any_of(word for rules in _RULES for word in rules.modifiers.split())} +")
_ONLY_PUNCTUATION = r"[(){}\[\];,\s]*+$"
_INDENTED_SUFFIXES = tuple(f".{extension}" for rules in _RULES for extension in rules.indented_extensions)
_STRING = r"""(?P<quote>['"])(?P<text>[^'"\n]*+)(?P=quote)"""
_SPACING = re.compile(rf"{_STRING}|[\s,;]")
_SPACING_AND_BRACKETS = re.compile(rf"{_STRING}|[\s,;(){{}}]")
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]{2,}")
_CODE_LIKE = re.compile(r"[a-z0-9][A-Z]|[A-Za-z0-9]_[A-Za-z0-9]|[A-Z]{2}[a-z]")
# Two files that share one of these, or a keyword of some language, have nothing in common.
_WORDS_OF_ANY_LANGUAGE = (
    "any args assert bool break case continue data default else error false float for get int key len list map "
    "name object result return set str string test tests the true type val value while"
)
_COMMON_WORDS = frozenset(
    " ".join([_WORDS_OF_ANY_LANGUAGE, *(rules.common_words for rules in _RULES)]).split()
)


def code_lines(lines: Iterable[str], path: str) -> list[str]:
    """The lines without comments, blank lines, imports and module lists."""
    not_code, trailing_comment = _patterns_for(extension_of(path))
    return [trailing_comment.sub("", line) for line in lines if not not_code.match(line)]


@cache
def _patterns_for(extension: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Patterns for a line that is no code, and for a trailing comment, in the file's language: `//` divides in Python."""
    language = languages_by_extension().get(extension)
    commenting = [language.edits] if language and language.edits.comment_lines else _RULES
    comment_line = any_of(pattern for rules in commenting for pattern in rules.comment_lines)
    comment_start = any_of(re.escape(rules.trailing_comment) for rules in commenting)
    not_code = re.compile(rf"\s*+(?:{comment_line}|{_WIRING_LINE}|{_ONLY_PUNCTUATION})")
    return not_code, re.compile(rf"\s{comment_start} .*")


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
    """The lines without spacing, and with one kind of quotes. Brackets go too where lines were wrapped or joined."""
    layout = _SPACING_AND_BRACKETS if is_wrapped else _SPACING
    text = layout.sub(lambda match: f"'{match['text']}'" if match["quote"] else "", "\n".join(lines))
    # A string that was wrapped is two strings side by side.
    return text.replace("''", "") if is_wrapped else text


def names_in(lines: Iterable[str]) -> set[str]:
    """The identifiers, without keywords and everyday names."""
    return {name for line in lines for name in _IDENTIFIER.findall(line) if name.lower() not in _COMMON_WORDS}


def declared_names(lines: Iterable[str]) -> set[str]:
    """The functions, types, fields and constants that the lines declare."""
    matches = (_DECLARATION.match(line.strip()) for line in lines)
    return names_in(name for match in matches if match for name in match.groups() if name)


def without_modifiers(line: str) -> str:
    """The line without modifiers: `void run(int x)` for `public void run(final int x)`."""
    return _MODIFIER.sub("", line)


def changed_names(hunks: Sequence[Hunk], path: str) -> set[str]:
    """The names on changed lines of code."""
    return names_in(code_lines((line for hunk in hunks for line in (*hunk.added, *hunk.removed)), path))


def turned_names(hunks: Sequence[Hunk], path: str) -> set[str]:
    """The names that an edit adds or removes, without those that are on its lines before and after."""
    added = names_in(code_lines((line for hunk in hunks for line in hunk.added), path))
    removed = names_in(code_lines((line for hunk in hunks for line in hunk.removed), path))
    return added ^ removed


def distinctive(names: Iterable[str]) -> set[str]:
    """Those of the names that no English sentence would hold: snake_case and camelCase."""
    return set(filter(_CODE_LIKE.search, names))
