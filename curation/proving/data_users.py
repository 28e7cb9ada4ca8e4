"""Which tests use a changed helper, snapshot or data file. No test tool knows, so their sources are searched."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from curation.environments.project import Project

# More users than this say that the name is an everyday word.
_MAX_USERS = 12
_MAX_NEIGHBOURS = 40


def users_of(project: Project, paths: Iterable[str], tests: Sequence[str]) -> list[str]:
    """For each path, the tests that name it or a folder above it; else those of the nearest folder that has any."""
    texts = {test: project.text(test) for test in tests}
    users = set()
    for path in paths:
        users.update(_naming(path, texts) or _nearest(path, tests)[:_MAX_NEIGHBOURS])
    return sorted(users)


def stem_of(path: str) -> str:
    """The name of a file without any of its extensions."""
    return posixpath.basename(path).lstrip(".").partition(".")[0]


def _naming(path: str, texts: dict[str, str]) -> list[str]:
    twins = [test for test in texts if stem_of(test) == stem_of(path)]
    if twins:
        return _nearest(path, twins)
    for name in _names_of(path):
        start = "(?<![A-Za-z0-9])" if name[:1].isalnum() else ""
        end = "(?![A-Za-z0-9])" if name[-1:].isalnum() else ""
        mention = re.compile(start + re.escape(name) + end)
        users = [test for test, text in texts.items() if name in text and mention.search(text)]
        if 0 < len(users) <= _MAX_USERS:
            return users
    return []


def _names_of(path: str) -> Iterator[str]:
    """How a test could refer to the file, the most telling way first."""
    *folders, name = path.split("/")
    yield "/".join([*folders[-1:], name])
    yield name
    # A snapshot is often named after its test, with the module and a number around it.
    stems = [stem_of(path), re.sub(r"-\d+$", "", stem_of(path).rpartition("__")[2])]
    yield from (stem for stem in stems if len(stem) > 3 and re.search(r"[_-]|[a-z][A-Z]", stem))
    for depth in range(len(folders), 0, -1):
        folder = folders[depth - 1]
        if len(folder) > 1 and (depth > 1 or not re.fullmatch(r"tests?|testing|spec|src", folder)):
            yield "/".join(folders[max(depth - 2, 0) : depth]) if depth > 1 else f"{folder}/"
            yield from (f"{quote}{folder.removeprefix('test-')}{quote}" for quote in "\"'`")
            # As the start or the end of a longer path, such as a glob.
            yield from (form.format(quote, folder) for form in ("{0}{1}/", "/{1}{0}") for quote in "\"'`")
            yield f"/{folder}/"
    yield stem_of(path)


def _nearest(path: str, tests: Sequence[str]) -> list[str]:
    """The tests that share the most folders with the path. A test at the top shares none."""
    shared = {test: len(posixpath.commonpath([path, test])) for test in tests}
    most = max(shared.values(), default=0)
    return [test for test in tests if shared[test] == most and (most or "/" not in test)]
