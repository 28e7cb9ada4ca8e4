"""Whether an edit can be a query."""

import re
from collections.abc import Set
from dataclasses import replace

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
