"""What an edit says: whether it changes behaviour, and which names it touches."""

import re
from collections.abc import Iterable, Sequence

from curation.repos.diffs import Hunk

_COMMENT = re.compile(r"\s*+(?://|/\*|\*(?:/| |$)|#(?: |$|#)|$|\.\. \w+::|:(?:param|return|raise))")
_WIRING = re.compile(
    r"\s*+(?:import\b|from \S+ import\b|(?:pub(?:\(\w+\))? )?(?:use|mod) (?![=:])|extern crate |package (?![=:])|#include\b"
    r"|(?!return|yield)(?:\w+ )?\"[\w./-]+\"$|#!?\[(?:allow|warn|deny|doc|rustfmt)\b|@SuppressWarnings|[(){}\[\];,\s]*+$)"
)
_TRAILING_COMMENT = re.compile(r"\s(?://|#) .*")
_STRING = r"""(?P<quote>['"])(?P<text>[^'"\n]*+)(?P=quote)"""
_SPACING, _WRAPPING = re.compile(rf"{_STRING}|[\s,;]"), re.compile(rf"{_STRING}|[\s,;(){{}}]")
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]{2,}")
_CODE_LIKE = re.compile(r"[a-z0-9][A-Z]|[A-Za-z0-9]_[A-Za-z0-9]|[A-Z]{2}[a-z]")
# Keywords and everyday names of the languages mined: two files that share one have nothing in common.
_COMMONPLACE = frozenset(
    "and any args assert assert_eq async await bool boolean break byte bytes case catch char cfg class clone const "
    "continue crate ctx data def default derive dyn elif else enum err error errors except export extends false feature "
    "final finally float fmt for from func function get impl import int interface into key len let list loop map match "
    "mod move mut name new nil none not null object option override package panic pass private protected pub public "
    "raise range ref result return self set size_t some static std str string struct super switch test testing tests "
    "the this throw throws to_string trait true try type typeof u32 u64 u8 unsafe unwrap use usize val value var vec "
    "void where while with yield as_ref as_mut is_empty is_some is_none tostring __init__ __name__".split()
)


def code_lines(lines: Iterable[str]) -> list[str]:
    """Without comments, blank lines, imports and module lists."""
    return [
        _TRAILING_COMMENT.sub("", line)
        for line in lines
        if not _COMMENT.match(line) and not _WIRING.match(line)
    ]


def is_substantive(path: str, hunks: Sequence[Hunk]) -> bool:
    """Something is left once comments, imports, layout and quoting are set aside."""
    return any(
        _essence(hunk.removed, hunk) != _essence(hunk.added, hunk)
        or (path.endswith(".py") and _changes_depth(hunk))
        for hunk in hunks
    )


def _changes_depth(hunk: Hunk) -> bool:
    before, after = (
        [len(line) - len(line.lstrip()) for line in code_lines(its)] for its in (hunk.removed, hunk.added)
    )
    return len(before) == len(after) and before != after


def _essence(lines: Iterable[str], hunk: Hunk) -> str:
    """Strings keep their content. Brackets are layout only where lines were wrapped or joined."""
    layout = _WRAPPING if len(hunk.added) != len(hunk.removed) else _SPACING
    return layout.sub(lambda match: match["text"] or "", "\n".join(code_lines(lines)))


def names_in(lines: Iterable[str]) -> set[str]:
    return {name for line in lines for name in _IDENTIFIER.findall(line) if name.lower() not in _COMMONPLACE}


def changed_names(hunks: Sequence[Hunk]) -> set[str]:
    """The names on changed lines of code."""
    return names_in(code_lines(line for hunk in hunks for line in (*hunk.added, *hunk.removed)))


def turned_names(hunks: Sequence[Hunk]) -> set[str]:
    """The names that an edit brings or takes away, as opposed to those that only stand on its lines."""
    added = names_in(code_lines(line for hunk in hunks for line in hunk.added))
    return added ^ names_in(code_lines(line for hunk in hunks for line in hunk.removed))


def distinctive(names: Iterable[str]) -> set[str]:
    """Those that no English sentence would hold: snake_case and camelCase."""
    return set(filter(_CODE_LIKE.search, names))
