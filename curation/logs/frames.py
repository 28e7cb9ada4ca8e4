"""Places in source files that a trace or a compiler's message names."""

import re
from dataclasses import dataclass

from curation.logs.paths import LIBRARY_PREFIXES

_SOURCE_FILE = re.compile(r"\w\.(?:pyx?|go|rs|[cm]?[jt]sx?|vue|svelte|java|kts?|scala|groovy)$")
_PYTHON = re.compile(r'File "([^"]{1,500}+)", line (\d{1,9})(?:, in (\S++))?')
_JVM = re.compile(
    r"\s*+(?:(?:-> )?at )?(?:[\w.@-]*+/){0,2}((?:[\w$]++\.)++)([^(.]++)"
    r"\((?:([\w$-]++\.(?:java|kts?|scala|groovy))(?::(\d{1,9}))?|Native Method|Unknown Source)\)"
)
_PATH_CHAR = r"[\w./\\@~+$-]"
_LOCATION = re.compile(
    rf"(?<!{_PATH_CHAR})((?:<tmp>|node:|[A-Za-z]:(?=[\\/]))?{_PATH_CHAR}++)(?::\[?|\((?=\d++,))(\d{{1,9}})"
)
_SYMBOL_BEFORE = re.compile(r"\s*+(?:at (?:async |new )?([^\s(]++)(?: \[as \S++)? \(|❯ (\S++) \S)")
_SYMBOL_AFTER = re.compile(r": in (\S++)")
_RUST_SYMBOL = re.compile(r"\s*+\d++: ++(?:0x\S++ - )?(\S.*)")
_GO_SYMBOL = re.compile(r"created by (\S++)|(\S+)\([^()]*+\)$")


@dataclass(frozen=True)
class Frame:
    path: str
    line: int | None
    symbol: str


def is_library(path: str) -> bool:
    return path.startswith((*LIBRARY_PREFIXES, "node:", "internal/modules/", "<frozen", "<string"))


def _tidy(path: str) -> str:
    return re.sub(r"[\\/]++", "/", path).removeprefix("./")


def jvm_frame(line: str) -> Frame | None:
    match = _JVM.match(line)
    if not match:
        return None
    *package, owner = match[1].split(".")[:-1]
    file = match[3] or owner.partition("$")[0] + ".java"
    return Frame("/".join([*package, file]), int(match[4]) if match[4] else None, match[1] + match[2])


def _symbol(line: str, location: re.Match[str], above: str) -> str:
    """Go and Rust print a frame's function on the line above its location."""
    path = location[1]
    if path.endswith(".go"):
        found = _GO_SYMBOL.match(above) if line[:1].isspace() else None
    elif path.endswith(".rs"):
        found = _RUST_SYMBOL.match(above) if line.lstrip().startswith("at ") else None
    else:
        found = _SYMBOL_AFTER.match(line, location.end()) or _SYMBOL_BEFORE.match(line)
    return next(filter(None, found.groups())) if found else ""


def _frames_on(line: str, above: str) -> list[Frame]:
    if python := _PYTHON.search(line):
        return [Frame(_tidy(python[1]), int(python[2]), python[3] or "")]
    if frame := jvm_frame(line):
        return [frame]
    locations = [match for match in _LOCATION.finditer(line) if _SOURCE_FILE.search(match[1])]
    return [
        Frame(_tidy(match[1]), int(match[2]), "" if index else _symbol(line, match, above))
        for index, match in enumerate(locations)
    ]


def find_frames(text: str) -> list[Frame]:
    """The distinct frames of Python, Go, Rust, JavaScript and JVM traces, in the order printed."""
    lines = text.splitlines()
    frames = (
        frame for above, line in zip(["", *lines], lines, strict=False) for frame in _frames_on(line, above)
    )
    return list(dict.fromkeys(frames))
