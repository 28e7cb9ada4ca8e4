"""The code that a reviewer was looking at, for a sample's query and its context."""

from curation.logs.cleaning import scrub
from curation.mining.change import Thread
from curation.repos.diffs import parse_hunks
from curation.repos.git import Repository
from curation.samples.sample import ReviewedLines

_CONTEXT_LINES = 20
_LINES_BEFORE = 12
_LINES_AFTER = 8
_MAX_LINES = 80
_MAX_LINE_CHARS = 300


def unchanged_lines(diff_hunk: str) -> str:
    """The hunk's header and its last lines of context. Changed lines would put a patch in the query."""
    header, *lines = diff_hunk.split("\n")
    context = [line for line in lines if not line.startswith(("+", "-", "\\"))]
    return scrub("\n".join([header, *context[-_CONTEXT_LINES:]]))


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
    scrubbed = scrub("\n".join(line.removesuffix("\r") for line in lines))
    text = "\n".join(line[:_MAX_LINE_CHARS] for line in scrubbed.split("\n"))
    return ReviewedLines(thread.path, start_line, text)
