"""The code that a reviewer was looking at, for a sample's query and its context."""

import re
from collections.abc import Sequence

from curation.logs.cleaning import scrub
from curation.mining.change import Revision, Thread
from curation.repos.diffs import changed_files, hunks_between, parse_hunks
from curation.repos.git import Repository
from curation.samples.query import PatchedFile, ReviewedLines

_CONTEXT_LINES = 20
_LINES_BEFORE = 12
_LINES_AFTER = 8
_MAX_LINES = 80
_MAX_LINE_CHARS = 300
_PATCH_CONTEXT_LINES = 3
_MAX_FILES_READ = 100
_MAX_PATCH_CHARS = 100_000
# As in git, a hunk's header ends with the last unindented line above it.
_HEADING = re.compile(r"[A-Za-z_$]")
_MAX_HEADING_CHARS = 80


def commented_hunk(thread: Thread) -> str:
    """The end of the thread's hunk: the commented lines, and some above them. A new file's hunk starts at its top."""
    hunks = parse_hunks(thread.diff_hunk)
    if not hunks:
        return ""
    hunk = hunks[-1]
    header, *rows = (row.removesuffix("\r") for row in hunk.text.split("\n") if not row.startswith("\\"))
    count = min(thread.line_count + _LINES_BEFORE, _MAX_LINES)
    cut, shown = rows[:-count], rows[-count:]
    old_start = hunk.old_start + sum(not row.startswith("+") for row in cut)
    new_start = hunk.new_start + sum(not row.startswith("-") for row in cut)
    old_count = sum(not row.startswith("+") for row in shown)
    new_count = sum(not row.startswith("-") for row in shown)
    heading = heading_after([row[1:] for row in cut]) or header.split("@@", 2)[2].strip()
    header = f"@@ -{old_start},{old_count} +{new_start},{new_count} @@ {heading}".rstrip()
    return _fit("\n".join([header, *shown]))


def heading_after(lines: Sequence[str]) -> str:
    return next((line[:_MAX_HEADING_CHARS] for line in reversed(lines) if _HEADING.match(line)), "")


def reviewed_patch(repository: Repository, revision: Revision, commented: str) -> list[PatchedFile]:
    """What the revision changes, by path. Where that is too much, the commented file and the shortest diffs stay."""
    [changed] = changed_files(repository, [(revision.base, revision.commit)])
    files = [file for file in changed if file.path.isprintable() and file.old_path.isprintable()]
    read = sorted(files, key=lambda file: file.path != commented)[:_MAX_FILES_READ]
    held = repository.sizes([blob for file in read for blob in file.blobs])
    readable = [file for file in read if held.keys() >= set(file.blobs)]
    hunks = hunks_between(repository, revision.base, revision.commit, readable, _PATCH_CONTEXT_LINES)
    texts = {path: "\n".join(hunk.text for hunk in own) for path, own in hunks.items()}
    diffs = {}
    room = _MAX_PATCH_CHARS
    for path in sorted(texts, key=lambda path: (path != commented, len(texts[path]))):
        if len(texts[path]) <= room:
            diffs[path] = scrub(texts[path])
            room -= len(texts[path])
    return [PatchedFile(file.path, file.old_path, diffs.get(file.path, "")) for file in files]


def reviewed_lines(repository: Repository, thread: Thread) -> ReviewedLines | None:
    """The commented lines and those around them, as they stood at the review. None if they cannot be had."""
    if thread.diff_hunk.rpartition("\n")[2].startswith("-"):
        return _removed_lines(thread)
    content = repository.read_file(thread.reviewed_commit, thread.path)
    if content is None or b"\0" in content:
        return None
    lines = content.decode(errors="replace").removesuffix("\n").split("\n")
    # A comment on a whole file gets the start of it.
    last = thread.line + _LINES_AFTER if thread.line else _MAX_LINES
    first = max((thread.start_line or thread.line or 1) - _LINES_BEFORE, last - _MAX_LINES + 1, 1)
    return _excerpt(thread, first, lines[first - 1 : last])


def _removed_lines(thread: Thread) -> ReviewedLines | None:
    """The old side of the hunk, for a comment on a line that the change removes."""
    hunks = parse_hunks(thread.diff_hunk)
    if not hunks:
        return None
    _header, *rows = hunks[-1].text.split("\n")
    lines = [row[1:] for row in rows if not row.startswith(("+", "\\"))]
    skipped = max(len(lines) - _CONTEXT_LINES, 0)
    return _excerpt(thread, max(hunks[-1].old_start + skipped, 1), lines[skipped:])


def _excerpt(thread: Thread, start_line: int, lines: list[str]) -> ReviewedLines | None:
    if not lines:
        return None
    return ReviewedLines(thread.path, start_line, _fit("\n".join(line.removesuffix("\r") for line in lines)))


def _fit(text: str) -> str:
    return "\n".join(line[:_MAX_LINE_CHARS] for line in scrub(text).split("\n"))
