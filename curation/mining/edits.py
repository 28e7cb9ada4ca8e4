"""What an edit says: whether it changes behaviour, and which names it touches."""

import re
from collections.abc import Iterable, Sequence

from curation.languages.registry import all_languages, any_of
from curation.repos.diffs import Hunk

_RULES = [language.edits for language in all_languages()]
_COMMENT_LINE = any_of(pattern for rules in _RULES for pattern in rules.comment_lines)
_WIRING_LINE = any_of(pattern for rules in _RULES for pattern in rules.wiring_lines)
_DECLARATION = re.compile(any_of(pattern for rules in _RULES for pattern in rules.declarations))
_MODIFIER = re.compile(rf"\b{any_of(word for rules in _RULES for word in rules.modifiers.split())} +")
_ONLY_PUNCTUATION = r"[(){}\[\];,\s]*+$"
_NOT_CODE = re.compile(rf"\s*+(?:{_COMMENT_LINE}|{_WIRING_LINE}|{_ONLY_PUNCTUATION})")
_TRAILING_COMMENT = re.compile(rf"\s{any_of(re.escape(rules.trailing_comment) for rules in _RULES)} .*")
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


def code_lines(lines: Iterable[str]) -> list[str]:
    """Without comments, blank lines, imports and module lists."""
    return [_TRAILING_COMMENT.sub("", line) for line in lines if not _NOT_CODE.match(line)]


def is_substantive(path: str, hunks: Sequence[Hunk]) -> bool:
    """Something is left once comments, imports, layout and quoting are set aside."""
    for hunk in hunks:
        if _without_layout(hunk.removed, hunk) != _without_layout(hunk.added, hunk):
            return True
        if path.endswith(_INDENTED_SUFFIXES) and _changes_indentation(hunk):
            return True
    return False


def _changes_indentation(hunk: Hunk) -> bool:
    before = _indents(hunk.removed)
    after = _indents(hunk.added)
    return len(before) == len(after) and before != after


def _indents(lines: Iterable[str]) -> list[int]:
    return [len(line) - len(line.lstrip()) for line in code_lines(lines)]


def _without_layout(lines: Iterable[str], hunk: Hunk) -> str:
    """Strings keep their content. Brackets are layout only where lines were wrapped or joined."""
    layout = _SPACING_AND_BRACKETS if len(hunk.added) != len(hunk.removed) else _SPACING
    return layout.sub(lambda match: match["text"] or "", "\n".join(code_lines(lines)))


def names_in(lines: Iterable[str]) -> set[str]:
    """The identifiers, without keywords and everyday names."""
    return {name for line in lines for name in _IDENTIFIER.findall(line) if name.lower() not in _COMMON_WORDS}


def declared_names(lines: Iterable[str]) -> set[str]:
    """The functions, types, fields and constants that the lines declare."""
    matches = (_DECLARATION.match(line.strip()) for line in lines)
    return names_in(name for match in matches if match for name in match.groups() if name)


def without_modifiers(line: str) -> str:
    """`void run(int x)` for `public void run(final int x)`."""
    return _MODIFIER.sub("", line)


def changed_names(hunks: Sequence[Hunk]) -> set[str]:
    """The names on changed lines of code."""
    return names_in(code_lines(line for hunk in hunks for line in (*hunk.added, *hunk.removed)))


def turned_names(hunks: Sequence[Hunk]) -> set[str]:
    """The names that an edit adds or removes, without those that are on its lines before and after."""
    added = names_in(code_lines(line for hunk in hunks for line in hunk.added))
    removed = names_in(code_lines(line for hunk in hunks for line in hunk.removed))
    return added ^ removed


def distinctive(names: Iterable[str]) -> set[str]:
    """Those that no English sentence would hold: snake_case and camelCase."""
    return set(filter(_CODE_LIKE.search, names))
