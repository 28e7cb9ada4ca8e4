"""Whether an edit can be a query, and whether that query leads to a file."""

import re
from collections.abc import Sequence, Set
from dataclasses import replace
from enum import StrEnum
from pathlib import PurePosixPath

from curation.mining.edits import distinctive, names_in
from curation.mining.text import telling_words
from curation.repos.diffs import Hunk

# Imports, exports and documentation that may span lines, which the line rules of `edits` cannot see.
# Other triple-quoted strings are matched too, so that their closing quotes open nothing.
_PASSIVE_TEXT = re.compile(
    r"""
    (?P<passive> ^[ \t]*+ (?:
        (?:from[ ]\S++[ ])? import[ ] \( [^)]{0,20000}+ \)
      | (?:import|export) [ ](?:type[ ])? (?:\w++,[ ])? \{ [^}]{0,20000}+ \}
      | export[ ] (?:\*|default[ ]\w++;?$)
      | module\.exports[ ]=[ ] \{ [\w\s,]{0,20000}+ \}
      | (?:pub\S*+[ ])? use[ ] [\w\s:{},*]{0,20000}+ ;
      | __all__ [ ]\+?=[ ] [\[(] [^\])]{0,20000}+
      | /\* .{0,20000}? \*/
      | ^=begin\b .{0,20000}? ^=end\b
      | r?\"\"\" .{0,20000}? \"\"\"
    ))
    | \"\"\" .{0,20000}? \"\"\"
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
# Such as `docs_src/` and `code-examples/`, whose files have the role of source.
_EXAMPLE_FOLDER = re.compile(r"(?:^|/)(?:(?:docs?|examples?|tutorials?)[_-][^/]++|[^/]+[_-]examples?)/")
# How far from a changed line a name may stand, and still mark the place.
_NEARBY_LINES = 10


class Lead(StrEnum):
    """What in a query points to a file as it is at the base commit, the surest first."""

    # The file holds a name that the anchor adds or removes.
    CHANGED_NAME = "changed_name"
    # Another name of the anchor or the intent stands where the file must change.
    NEARBY_NAME = "nearby_name"
    # The intent has every word of the file's name.
    FILE_NAME = "file_name"


def is_docs_example(path: str) -> bool:
    return _EXAMPLE_FOLDER.search(path) is not None


def passive_lines(text: str) -> set[int]:
    """The numbers of the lines that belong to an import, an export list, a docstring or a block comment."""
    numbers: set[int] = set()
    line = 1
    position = 0
    for match in _PASSIVE_TEXT.finditer(text):
        line += text.count("\n", position, match.start())
        position = match.start()
        if match["passive"]:
            numbers.update(range(line, line + match[0].count("\n") + 1))
    return numbers


def active_part(hunk: Hunk, passive_before: Set[int], passive_after: Set[int]) -> Hunk:
    """The hunk with only those of its changed lines that are not passive. It is for reading names, not for applying."""
    header, *lines = hunk.text.split("\n")
    kept = [header]
    old_number = hunk.old_start
    new_number = hunk.new_start
    for line in lines:
        if line.startswith("-") and old_number not in passive_before:
            kept.append(line)
        if line.startswith("+") and new_number not in passive_after:
            kept.append(line)
        old_number += line.startswith((" ", "-"))
        new_number += line.startswith((" ", "+"))
    return replace(hunk, text="\n".join(kept))


def lead_to(
    path: str, text: str, hunks: Sequence[Hunk], *, changed_names: Set[str], anchor: Hunk, intent: str
) -> Lead | None:
    """The surest lead to a file, given its text at the base and the hunks in which it changes."""
    lines = text.split("\n")
    if changed_names & names_in(lines, path):
        return Lead.CHANGED_NAME
    nearby = []
    for hunk in hunks:
        start, end = hunk.base_lines
        # The header names the enclosing function.
        nearby.append(hunk.text.partition("\n")[0])
        nearby += lines[max(start - 1 - _NEARBY_LINES, 0) : end + _NEARBY_LINES]
    if distinctive(names_in([anchor.text, intent])) & names_in(nearby, path):
        return Lead.NEARBY_NAME
    name_words = telling_words(PurePosixPath(path).stem)
    if name_words and name_words <= telling_words(intent):
        return Lead.FILE_NAME
    return None
