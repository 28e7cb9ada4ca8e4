"""Search-and-replace edits from a model. Only those to the files that it was shown are applied."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from curation.sandbox.tree import File, Files

_SEARCH, _DIVIDER, _REPLACE = "<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE"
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
class Edit:
    path: str
    search: str
    # None where the block is malformed.
    replace: str | None


def parse_edits(reply: str) -> Iterator[Edit]:
    path, parts = "", list[list[str]]()
    for line in [*reply.replace("\r\n", "\n").split("\n"), _SEARCH]:
        marker = line.strip()
        if marker == _SEARCH:
            yield from [Edit(path, "", None)] * bool(parts)
            parts = [[]]
        elif not parts:
            path = (
                marker.strip("#*`: ").partition(" (lines ")[0]
                if marker and not marker.startswith("```")
                else path
            )
        elif marker == _REPLACE:
            yield Edit(path, "\n".join(parts[0]), "\n".join(parts[1]) if len(parts) == 2 else None)
            parts = []
        elif marker == _DIVIDER:
            parts.append([])
        else:
            parts[-1].append(line)


def apply_edits(files: Files, allowed: Collection[str], reply: str) -> tuple[dict[str, File], list[str]]:
    """The edited files, and why each refused edit was refused."""
    result, refusals = dict(files), []
    for edit in parse_edits(reply):
        if edit.replace is None or not edit.search.strip():
            refusals.append(f"{edit.path}: the edit is malformed")
        elif edit.path not in allowed or edit.path not in files:
            refusals.append(f"{edit.path}: not one of the embedded files")
        else:
            file = result[edit.path]
            ending = "\r\n" if b"\r\n" in file.data else "\n"
            search, replace = (
                text.replace("\n", ending).encode(errors="replace") for text in (edit.search, edit.replace)
            )
            if (count := file.data.count(search)) == 1:
                result[edit.path] = file._replace(data=file.data.replace(search, replace))
            else:
                refusals.append(f"{edit.path}: the lines to find stand {count} times")
    return result, refusals
