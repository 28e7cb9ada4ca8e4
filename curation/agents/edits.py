"""Search-and-replace edits from a model. Only those to the files that it was shown are applied."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from curation.sandbox.tree import File, Files

_SEARCH = "<<<<<<< SEARCH"
_DIVIDER = "======="
_REPLACE = ">>>>>>> REPLACE"
INSTRUCTIONS = f"""
Answer with edits in exactly this form. The lines to find must stand once in the file, as shown above.

path/of/file
{_SEARCH}
the lines to find
{_DIVIDER}
the lines to put there
{_REPLACE}
"""


@dataclass(frozen=True)
class SearchReplace:
    path: str
    search: str
    # None where the block is malformed.
    replace: str | None


def parse_edits(reply: str) -> Iterator[SearchReplace]:
    path = ""
    # The lines of each side of the block that is open, or none between blocks.
    sides: list[list[str]] = []
    for line in reply.replace("\r\n", "\n").split("\n"):
        marker = line.strip()
        if marker == _SEARCH:
            if sides:
                yield SearchReplace(path, "", None)
            sides = [[]]
        elif not sides:
            path = _path_on(marker) or path
        elif marker == _REPLACE:
            replacement = "\n".join(sides[1]) if len(sides) == 2 else None
            yield SearchReplace(path, "\n".join(sides[0]), replacement)
            sides = []
        elif marker == _DIVIDER:
            sides.append([])
        else:
            sides[-1].append(line)
    if sides:
        yield SearchReplace(path, "", None)


def apply_edits(files: Files, allowed: Collection[str], reply: str) -> tuple[dict[str, File], list[str]]:
    """The edited files, and why each refused edit was refused."""
    edited = dict(files)
    refusals = []
    for edit in parse_edits(reply):
        if edit.replace is None or not edit.search.strip():
            refusals.append(f"{edit.path}: the edit is malformed")
            continue
        if edit.path not in allowed or edit.path not in files:
            refusals.append(f"{edit.path}: not one of the embedded files")
            continue
        file = edited[edit.path]
        search = _as_in(file, edit.search)
        count = file.data.count(search)
        if count == 1:
            edited[edit.path] = File(file.data.replace(search, _as_in(file, edit.replace)), file.mode)
        else:
            refusals.append(f"{edit.path}: the lines to find occur {count} times")
    return edited, refusals


def _path_on(line: str) -> str:
    """The path that a line before a block names, without the Markdown that models put around it."""
    if line.startswith("```"):
        return ""
    path, _, _ = line.strip("#*`: ").partition(" (lines ")
    return path


def _as_in(file: File, text: str) -> bytes:
    """The text with the file's line ends."""
    ending = "\r\n" if b"\r\n" in file.data else "\n"
    return text.replace("\n", ending).encode(errors="replace")
