"""The tests that a change adds or edits. They are run first, since one of them is nearly always the one that fails."""

import re
from collections import Counter
from collections.abc import Iterator

from curation.environments.project import Project
from curation.mining.edits import code_lines
from curation.proving.blocks import block_at


def edited_tests(
    project: Project, path: str, opening: re.Pattern[str], marker: str = ""
) -> list[re.Match[str]]:
    """Returns the opening of each test of the file whose lines were not there before.

    `marker` is a pattern that a test has among its lines, for languages in which a helper opens alike.
    """
    if path not in project.tests:
        return []
    old = project.old_tests.get(path)
    before = {block for _, block in _tests(old.text if old else "", opening)}
    tests = _tests(project.text(path), opening)
    return [match for match, block in tests if block not in before and re.search(marker, block)]


def edits_only_tests(project: Project, opening: re.Pattern[str]) -> bool:
    """Whether the change leaves all helpers, tables and data as they were. It may add imports."""

    def outside_tests(path: str, text: str) -> Counter[str]:
        inside = Counter(
            code_lines((line for _, block in _tests(text, opening) for line in block.split("\n")), path)
        )
        return Counter(line.strip() for line in code_lines(text.split("\n"), path)) - inside

    return all(
        path in project.old_tests
        and opening.search(project.text(path))
        and outside_tests(path, project.text(path)) == outside_tests(path, project.old_tests[path].text)
        for path in project.tests
    )


def _tests(text: str, opening: re.Pattern[str]) -> Iterator[tuple[re.Match[str], str]]:
    lines = text.split("\n")
    number = 0
    position = 0
    for match in opening.finditer(text):
        number += text.count("\n", position, match.start())
        position = match.start()
        yield match, "\n".join(line.strip() for line in block_at(lines, number))
