"""The source of the failing tests. Most are new, so a retriever could not find them at the base."""

import re
from collections.abc import Iterable, Sequence

from curation.proving.case import Case
from curation.samples.sample import TestSource

_MAX_TESTS = 10
_MAX_LINES = 120
_MAX_CHARS = 6_000
_CLOSER = re.compile(r"\s*[)\]}]")


def failing_test_sources(case: Case, tests: Iterable[str], gold: Sequence[str]) -> list[TestSource]:
    sources: dict[tuple[str, str], TestSource] = {}
    for test in tests:
        path, text = _find(case, test)
        if text and len(sources) < _MAX_TESTS:
            # The path of a test that stands inside a gold file would give the answer away.
            source = TestSource(test=test, path="" if path in gold else path, text=text)
            sources.setdefault((path, text), source)
    return list(sources.values())


def _find(case: Case, test: str) -> tuple[str, str]:
    """The path and the source of a test, or two blanks."""
    unit, _, name = test.partition("::")
    paths = [unit] if unit in case.failing_tree else []
    # The id's other parts name a class or a module, and so most likely the file.
    words = set(re.split(r"[^\w-]+", test))
    paths += sorted(
        case.changed_tests, key=lambda path: path.rpartition("/")[2].partition(".")[0] not in words
    )
    for opening in _openings(name):
        for path in filter(case.failing_tree.__contains__, paths):
            lines = case.failing_tree[path].text.split("\n")
            starts = [number for number, line in enumerate(lines) if opening.search(line)]
            if starts:
                return path, _block(lines, _within_owner(lines, starts, words))
    return "", ""


def _openings(name: str) -> list[re.Pattern[str]]:
    """Patterns for the line that starts a test: a function of its name, or else a call with the end of its title."""
    function = re.split(r"[\[(/]", name)[0].rpartition("::")[2]
    openings = []
    if function.isidentifier():
        openings.append(rf"\b(?:def|fn|func|fun|void) {function}\b")
    words = name.split(" ")
    for start in range(len(words)):
        openings.append(rf"""\(\s*['"`]{re.escape(" ".join(words[start:]))}['"`]""")
    return list(map(re.compile, openings))


def _within_owner(lines: Sequence[str], starts: Sequence[int], words: set[str]) -> int:
    """Of several tests of one name, the one in a class or module that the id names."""
    for start in starts:
        owners = re.findall(r"(?m)^\s*(?:\w+ )*(?:class|mod) (\w+)", "\n".join(lines[:start]))
        if owners and owners[-1] in words:
            return start
    return starts[0]


def _block(lines: Sequence[str], start: int) -> str:
    """The line, the decorators above it, and all that is indented below it."""
    depth = _depth(lines[start])
    first = start
    for number in range(start - 1, max(start - _MAX_LINES, -1), -1):
        line = lines[number]
        # An annotated method can be one line long.
        is_decorator = line.lstrip().startswith(("@", "#[")) and not line.rstrip().endswith(("}", ";"))
        if _depth(line) == depth and is_decorator:
            first = number
        elif not line.strip() or (_depth(line) <= depth and not _CLOSER.match(line)):
            break
    end = start + 1
    for number in range(start + 1, min(start + _MAX_LINES, len(lines))):
        line = lines[number]
        if line.strip() and _depth(line) == depth and _CLOSER.match(line):
            end = number + 1
            if not line.rstrip().endswith((":", "{")):
                break
        elif line.strip() and _depth(line) <= depth and not _is_inside_string(lines[start:number]):
            break
        elif line.strip():
            end = number + 1
    return "\n".join(lines[first:end])[:_MAX_CHARS]


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_inside_string(lines: Sequence[str]) -> bool:
    """Whether the lines end inside a string. Expected output is often written there, at the left margin."""
    text = "\n".join(lines).replace('\\"', "")
    return any(text.count(quote) % 2 for quote in ('"', "`", "'''"))
