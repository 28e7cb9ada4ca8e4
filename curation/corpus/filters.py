"""The published candidate filters. They are contracts; `repos.roles` holds our own, better, judgement."""

import re
from collections.abc import Callable
from functools import lru_cache

from curation.languages.roles import extension_of

_CODE_EXTENSIONS = frozenset(
    "bash c cc cpp cs cxx fish go h hpp java js jsx kt kts m mm php proto py pyi rb rs scala sh swift ts tsx zsh".split()
)
TEST_FOLDERS = frozenset("__tests__ test tests testing testdata testsuite testsuites".split())
_TEST_NAME = re.compile(r"^test_|(?:_test\.(?:go|py|rs|cc|cpp)|\.(?:spec|test)\.[jt]sx?|tests?\.java)$")
_NOT_CODE_FOLDERS = frozenset(
    ".github .idea .vscode benchmark benchmarks changelog changelogs doc docs documentation examples licenses "
    "node_modules snapshot snapshots template templates vendor".split()
)


@lru_cache(maxsize=2**16)
def is_test(path: str) -> bool:
    segments = path.lower().split("/")
    return extension_of(path) in _CODE_EXTENSIONS and bool(
        TEST_FOLDERS.intersection(segments) or _TEST_NAME.search(segments[-1])
    )


@lru_cache(maxsize=2**16)
def is_code(path: str) -> bool:
    segments = path.lower().split("/")
    return (
        extension_of(path) in _CODE_EXTENSIONS
        and _NOT_CODE_FOLDERS.isdisjoint(segments)
        and segments[-1].rpartition(".")[0] not in ("changelog", "license", "readme")
    )


FILTERS: dict[str, Callable[[str], bool]] = {"all_files": bool, "code_only": is_code, "tests_only": is_test}
