"""Whether a query leads to a file."""

from collections.abc import Sequence, Set
from enum import StrEnum
from pathlib import PurePosixPath

from curation.mining.edits import distinctive, names_in
from curation.mining.text import telling_words
from curation.repos.diffs import Hunk

# How far from a changed line a name may stand, and still mark the place.
_NEARBY_LINES = 10


class Lead(StrEnum):
    """What in a query points to a file as it is at the base commit, the surest first."""

    # The patch under review changes the file.
    IN_PATCH = "in_patch"
    # The file holds a name that the anchor adds or removes, or that a comment is about.
    CHANGED_NAME = "changed_name"
    # Another name of the query stands where the file must change.
    NEARBY_NAME = "nearby_name"
    # The query's prose has every word of the file's name, or the path of its folder.
    FILE_NAME = "file_name"
    # The commented file names it, or it is named like that file, as its test is.
    RELATIVE = "relative"


def lead_to(
    path: str, text: str, hunks: Sequence[Hunk], *, changed_names: Set[str], code: str, prose: str
) -> Lead | None:
    """The surest lead to a file, given its text at the base and the hunks in which it changes.

    `code` and `prose` are the two parts of the query.
    """
    lines = text.split("\n")
    if changed_names & names_in(lines, path):
        return Lead.CHANGED_NAME
    nearby = []
    for hunk in hunks:
        start, end = hunk.base_lines
        # The header names the enclosing function.
        nearby.append(hunk.text.partition("\n")[0])
        nearby += lines[max(start - 1 - _NEARBY_LINES, 0) : end + _NEARBY_LINES]
    if distinctive(names_in([code, prose])) & names_in(nearby, path):
        return Lead.NEARBY_NAME
    name_words = telling_words(PurePosixPath(path).stem)
    if name_words and name_words <= telling_words(prose):
        return Lead.FILE_NAME
    return None
