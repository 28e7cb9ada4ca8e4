"""The failure in a test or CI log, as a developer would paste it."""

import re
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

from curation.core.errors import DataError, UsageError
from curation.core.plugins import discover
from curation.logs.cleaning import scrub
from curation.logs.cursor import Cursor
from curation.logs.folding import fold_diffs
from curation.logs.frames import find_frames, is_library
from curation.logs.framework import MAX_FAILURES, Framework, Part, Use
from curation.logs.layout import MAX_ERRORS, Error, lay_out
from curation.logs.paths import shorten_installed_paths
from curation.logs.reading import decoded_blocks, joined_blocks, plain_lines
from curation.logs.volatile import stabilise
from curation.logs.window import WINDOW, Windows

MAX_EXCERPT_CHARS = 4000
_LINES_THAT_TELL_THE_KIND = 2
_PATCH_HEADER = re.compile(r"(?m)^(?:E )?[ \t]*+(?:--- (?!FAIL)|\+\+\+ |@@ -|diff --git|index \w++\.\.).*\n?")
_QUOTED_PATCH = re.compile(r"(?:diff --git|--- a/|\+\+\+ b/|@@ -\d).*")
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Excerpt:
    """The part of a log that shows what failed, cleaned for publishing."""

    text: str
    framework: str
    # Of the first failure: `assertion`, `exception`, `panic`, `compile_error` or `timeout`.
    kind: str
    # The tests that `text` shows.
    test_names: tuple[str, ...]
    # The files in the frames that `text` shows, without those inside libraries.
    trace_paths: tuple[str, ...]

    @property
    def is_window(self) -> bool:
        """Whether no known layout fitted, so that the text is only the stretch that most looks like a failure."""
        return self.framework == WINDOW


def excerpt_lines(
    lines: Iterable[str], *, roots: Sequence[str] = (), limit: int = MAX_EXCERPT_CHARS
) -> Excerpt | None:
    """The failure in a log's lines, or None where no test failed. Paths below `roots` become relative."""
    return _excerpt(joined_blocks(lines), roots, limit)


def excerpt_stream(
    stream: BinaryIO, *, roots: Sequence[str] = (), limit: int = MAX_EXCERPT_CHARS
) -> Excerpt | None:
    blocks = decoded_blocks(stream)
    excerpt = _excerpt(blocks, roots, limit)
    # A test run that writes into a pipe would be killed if nobody read the rest.
    deque(blocks, maxlen=0)
    return excerpt


def excerpt_file(path: Path, *, roots: Sequence[str] = ()) -> Excerpt | None:
    try:
        with path.open("rb") as stream:
            return excerpt_stream(stream, roots=roots)
    except OSError as error:
        raise DataError(f"cannot read the log: {error.strerror}", path=path) from error


@cache
def _frameworks() -> tuple[list[type[Framework]], re.Pattern[str]]:
    """Every framework, and one pattern whose named groups say which of them a line opens."""
    classes = discover("curation.logs.frameworks", "FRAMEWORK")
    return classes, re.compile("|".join(f"(?P<{each.name}>{each.opening})" for each in classes))


def _first_to_fail(lines: Iterable[str]) -> Framework | None:
    """Let each framework read its own sections of the log, and return the first that found a failure."""
    classes, opening = _frameworks()
    readers: dict[str | None, Framework] = {each.name: each() for each in classes}
    first = None
    windows = Windows()
    cursor = Cursor(windows.watching(lines))
    for line in cursor:
        if match := opening.match(line):
            reader = readers[match.lastgroup]
            reader.read(line, cursor)
            if first is None and reader.failures:
                first = reader
            if reader.has_enough:
                break
    for reader in readers.values():
        reader.finish()
    found = [reader for reader in (first, *readers.values()) if reader and reader.failures]
    found.sort(key=lambda reader: reader.is_fallback)
    if explained := next(filter(_explains, found), None):
        return explained
    windows.finish()
    # A bare name is the last resort.
    if windows.failures and (_explains(windows) or not found):
        return windows
    return found[0] if found else None


def _explains(framework: Framework) -> bool:
    return any(failure.kind == "compile_error" or any(failure.body) for failure in framework.failures)


def _clean(text: str, roots: Sequence[str]) -> str:
    text = scrub(_SURROGATE.sub("\ufffd", text), roots=roots)
    text = stabilise(shorten_installed_paths(text))
    return _QUOTED_PATCH.sub("…", _PATCH_HEADER.sub("", text))


def _distinct_errors(framework: Framework, roots: Sequence[str]) -> list[Error]:
    """The first errors, each once, with the tests that it failed."""
    errors: dict[tuple[Part, ...], Error] = {}
    for raw in framework.failures:
        body = _clean("\n".join(raw.body), roots).split("\n")
        failure = replace(raw, name=_clean(raw.name, roots), heading=_clean(raw.heading, roots), body=body)
        parts = framework.parts(failure)
        if failure.kind != "compile_error":
            parts = fold_diffs(parts)
        error = errors.setdefault(tuple(parts), Error(parts))
        error.tests.append(failure)
        if len(errors) > MAX_ERRORS:
            break
    return list(errors.values())


def _kind(framework: Framework, parts: Sequence[Part]) -> str:
    """The kind of a failure, judged by the exception that ended the test: the one beside the outermost frame."""
    runs = groupby(parts, key=lambda part: part.use)
    messages = [[part.text for part in run] for use, run in runs if use is Use.MESSAGE]
    if not messages:
        return framework.kind_of("")
    message = messages[-1] if framework.innermost_frame_last else messages[0]
    return framework.kind_of("\n".join(message[:_LINES_THAT_TELL_THE_KIND]))


def _trace_paths(text: str, parts: Sequence[Part]) -> tuple[str, ...]:
    library_text = "\n".join(part.text for part in parts if part.use is Use.LIBRARY_FRAME)
    foreign = {frame.path for frame in find_frames(library_text)}
    paths = [frame.path for frame in find_frames(text) if not is_library(frame.path)]
    # Go and Gradle also print bare file names, which add nothing to the full path.
    foreign.update(path.rpartition("/")[2] for path in paths if "/" in path)
    return tuple(path for path in dict.fromkeys(paths) if path not in foreign)


def _excerpt(blocks: Iterable[str], roots: Sequence[str], limit: int) -> Excerpt | None:
    if limit < 1:
        raise UsageError(f"an excerpt cannot be {limit} characters long", fix="Give a limit of 1 or more.")
    framework = _first_to_fail(plain_lines(blocks))
    if framework is None:
        return None
    errors = _distinct_errors(framework, roots)
    has_more = len(framework.failures) == MAX_FAILURES
    layout = lay_out(errors, limit, innermost_last=framework.innermost_frame_last, has_more=has_more)
    text = layout.text
    # Cutting a line short can leave something shaped like an address or a secret.
    while (safe := scrub(text)[:limit]) != text:
        text = safe
    return Excerpt(
        text=text,
        framework=framework.name,
        kind=framework.failures[0].kind or _kind(framework, errors[0].parts),
        test_names=tuple(dict.fromkeys(filter(None, layout.names))),
        trace_paths=_trace_paths(text, layout.parts),
    )
