"""What a proof quotes of a failure."""

import re

from curation.logs.cleaning import scrub
from curation.logs.excerpt import MAX_EXCERPT_CHARS, excerpt_lines
from curation.logs.paths import shorten_installed_paths
from curation.logs.volatile import stabilise
from curation.proving.results import Results

_CRASH_LINES = 25
_CRASH = re.compile(r"Segmentation fault|SIG(?:SEGV|ABRT|BUS|FPE|ILL)|Aborted")
_COMPARES = re.compile(r"(?i)assert|expect|is NOT correct")


def quote(failure: Results, tests: list[str]) -> tuple[str, str]:
    """The kind of a failure, and its excerpt."""
    found = excerpt_lines(failure.output.splitlines())
    # A window could be about any test, and the runner has said which ones count.
    if found and not found.is_window:
        return ("compile_error" if failure.is_compile_error else found.kind), found.text
    # A process that dies, or that cannot load its tests, prints no report for an excerpt to be cut from.
    lines = [line for line in failure.output.splitlines() if line.strip()]
    start = next(
        (number for number, line in enumerate(lines) if "error" in line.lower()), max(len(lines) - 5, 0)
    )
    shown = failure.summary or "\n".join([f"FAILED {tests[0]}", *lines[start : start + _CRASH_LINES]])
    text = scrub(stabilise(shorten_installed_paths(scrub(shown)))[:MAX_EXCERPT_CHARS])
    if failure.is_compile_error:
        return "compile_error", text
    if not failure.summary or _CRASH.search(text):
        return "crash", text
    return ("assertion" if _COMPARES.search(text) else "unknown"), text
