"""Places in source files that a trace or a compiler's message names."""

import re
from itertools import pairwise

from curation.languages.language import Frame
from curation.languages.registry import all_languages, any_of
from curation.logs.paths import LIBRARY_PREFIXES

_TRACES = sorted((language.traces for language in all_languages()), key=lambda traces: -traces.precedence)
_TRACES_BY_EXTENSION = {extension: traces for traces in _TRACES for extension in traces.extensions}
_FRAME_READERS = [traces.read_frame for traces in _TRACES if traces.read_frame]
_FOREIGN_PREFIXES = (*LIBRARY_PREFIXES, *(prefix for traces in _TRACES for prefix in traces.runtime_prefixes))
_SOURCE_FILE = re.compile(rf"\w\.({any_of(map(re.escape, _TRACES_BY_EXTENSION))})$")
_PATH_CHAR = r"[\w./\\@~+$-]"
# `path:line`, `path:[line,column]` and `path(line,column)`.
_LOCATION = re.compile(
    rf"(?<!{_PATH_CHAR})(?P<path>(?:<tmp>|node:|[A-Za-z]:(?=[\\/]))?{_PATH_CHAR}++)"
    r"(?::\[?|\((?=\d++,))(?P<line>\d{1,9})"
)
_FUNCTION_BEFORE = re.compile(r"\s*+(?:at (?:async |new )?([^\s(]++)(?: \[as \S++)? \(|❯ (\S++) \S)")
_FUNCTION_AFTER = re.compile(r": in (\S++)")


def is_library(path: str) -> bool:
    """Whether a path, as an excerpt shows it, is inside an installed library or a language's runtime."""
    return path.startswith(_FOREIGN_PREFIXES)


def find_frames(text: str) -> list[Frame]:
    """The distinct frames of every known language, in the order printed."""
    frames: list[Frame] = []
    for above, line in pairwise(["", *text.splitlines()]):
        frames += _frames_on(line, above)
    return list(dict.fromkeys(frames))


def _frames_on(line: str, above: str) -> list[Frame]:
    for read_frame in _FRAME_READERS:
        if frame := read_frame(line):
            return [Frame(_tidy(frame.path), frame.line, frame.symbol)]
    frames: list[Frame] = []
    for location in _LOCATION.finditer(line):
        if source_file := _SOURCE_FILE.search(location["path"]):
            # A line names at most one function, which belongs to its first place.
            function = "" if frames else _function_at(location, source_file[1], above)
            frames.append(Frame(_tidy(location["path"]), int(location["line"]), function))
    return frames


def _function_at(location: re.Match[str], extension: str, above: str) -> str:
    line = location.string
    if read_function := _TRACES_BY_EXTENSION[extension].read_function:
        return read_function(line, above)
    if after := _FUNCTION_AFTER.match(line, location.end()):
        return after[1]
    if before := _FUNCTION_BEFORE.match(line):
        return before[1] or before[2]
    return ""


def _tidy(path: str) -> str:
    return re.sub(r"[\\/]++", "/", path).removeprefix("./")
