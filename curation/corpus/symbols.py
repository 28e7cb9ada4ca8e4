"""The published rules for which line starts a symbol, in time linear in the line.

They are a frozen specification, and do not follow `curation.languages`.
"""

import re
from functools import lru_cache

_NAME = r"([A-Za-z_][A-Za-z0-9_]*+)"
_ID = r"([A-Za-z_$][A-Za-z0-9_$]*+)"
_RULES_BEFORE_METHODS = (
    rf"(?:async\s++)?def\s++{_NAME}\s*+\(",
    rf"class\s++{_NAME}",
    rf"(?:export\s++)?(?:async\s++)?function\s++{_ID}\s*+\(",
    rf"(?:export\s++)?(?:const|let|var)\s++{_ID}\s*+=",
    rf"(?:export\s++)?class\s++{_ID}",
    rf"func\s++(?:\([^)]*+\)\s*+)?{_NAME}\s*+\(",
    rf"(?:pub(?:\([^)]*+\))?\s++)?(?:async\s++)?fn\s++{_NAME}\s*+\(",
)
_DECLARATION = re.compile(rf"\s*+(?:{'|'.join(_RULES_BEFORE_METHODS)})")
_TYPE = re.compile(rf"\s*+(?:public\s++)?(?:class|interface|enum|record)\s++{_NAME}")
# Stands for trying those rules on every line. Most lines fail this, which is far quicker than failing them.
_KEYWORD = re.compile(r"\s*+(?:async|class|const|def|enum|export|fn|func|interface|let|pub|record|var)")
_MODIFIERS = re.compile(r"(?>(?:\s|public|private|protected|static|final|abstract|synchronized)+)")
_RETURN_TYPE = re.compile(r"[\w<>\[\], ?]++")


# Versions of one file share nearly all their lines.
@lru_cache(maxsize=2**15)
def symbol_of(line: str) -> str:
    """The symbol that the line starts, or the empty string."""
    has_keyword = _KEYWORD.match(line)
    if has_keyword and (declaration := _DECLARATION.match(line)):
        return declaration[declaration.lastindex or 0]
    if "(" in line:
        method = _method_name(line.partition("(")[0].rstrip())
        if method:
            return method
    declared_type = has_keyword and _TYPE.match(line)
    return declared_type[1] if declared_type else ""


def _method_name(head: str) -> str:
    """The last word, if modifiers, a type and whitespace (each non-empty) make up all before it."""
    name = head.rsplit(maxsplit=1)[-1] if head else ""
    if not (name.isascii() and name.isidentifier()):
        return ""
    before = head.removesuffix(name)
    # Where the whitespace before the name begins.
    gap = len(before.rstrip())
    modifiers = _MODIFIERS.match(before, 0, max(gap - 1, 0))
    if modifiers and _RETURN_TYPE.fullmatch(before, modifiers.end(), gap):
        return name
    # With only modifiers before the gap, one space inside the gap passes for the type.
    # The modifiers need the first character, and the whitespace the last.
    inside_gap = before[max(gap, 1) : -1]
    if " " in inside_gap and (gap == 0 or _MODIFIERS.fullmatch(before, 0, gap)):
        return name
    return ""
