"""The source of the failing tests. Most are new, so a retriever could not find them at the base."""

import re
from collections.abc import Iterable, Sequence

from curation.proving.blocks import block_range
from curation.proving.case import Case
from curation.samples.query import TestSource

_MAX_TESTS = 10
_MAX_LINES = 120
_MAX_CHARS = 6_000


def failing_test_sources(case: Case, tests: Iterable[str], gold: Sequence[str]) -> list[TestSource]:
    sources: dict[tuple[str, str], TestSource] = {}
    for test in tests:
        path, text = _find(case, test)
        if text and len(sources) < _MAX_TESTS:
            # The path of a test that stands inside a gold file would give the answer away.
            source = TestSource(test=test, path="" if path in gold else path, text=text)
            sources.setdefault((path, text), source)
    return list(sources.values())


def lines_of_test(text: str, test: str) -> range:
    """Returns the numbers, from 1, of a test's lines in its file, or none where it cannot be found."""
    lines = text.split("\n")
    blocks = (_block(lines, opening, test) for opening in _openings(test.partition("::")[2]))
    block = next(filter(None, blocks), range(0))
    return range(block.start + 1, block.stop + 1)


def _find(case: Case, test: str) -> tuple[str, str]:
    """The path and the source of a test, or two blanks."""
    unit, _, name = test.partition("::")
    paths = [unit] if unit in case.failing_tree else []
    # The id's other parts name a class or a module, and so most likely the file.
    words = _words(test)
    paths += sorted(
        case.changed_tests, key=lambda path: path.rpartition("/")[2].partition(".")[0] not in words
    )
    for opening in _openings(name):
        for path in filter(case.failing_tree.__contains__, paths):
            lines = case.failing_tree[path].text.split("\n")
            if block := _block(lines, opening, test):
                return path, "\n".join(lines[block.start : block.stop][:_MAX_LINES])[:_MAX_CHARS]
    return "", ""


def _block(lines: Sequence[str], opening: re.Pattern[str], test: str) -> range:
    """Where the test stands among the lines, if one of them opens so."""
    starts = [number for number, line in enumerate(lines) if opening.search(line)]
    return block_range(lines, _within_owner(lines, starts, _words(test))) if starts else range(0)


def _words(test: str) -> set[str]:
    return set(re.split(r"[^\w-]+", test))


def _openings(name: str) -> list[re.Pattern[str]]:
    """Patterns for the line that starts a test: a function of its name, or else a call with the end of its title."""
    function = re.split(r"[\[(/]", name)[0].rpartition("::")[2]
    openings = []
    if function.isidentifier():
        openings.append(rf"\b(?:def|fn|func|fun|void) {function}\b")
    if googletest := re.fullmatch(r"(?:\w+/)?(\w+)(?:/\w+)?\.(\w+)(?:/.*)?", name):
        openings.append(rf"TEST\w*\(\s*{googletest[1]},\s*{googletest[2]}\b")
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
