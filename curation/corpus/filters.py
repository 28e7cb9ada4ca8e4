"""The published candidate filters.

They are a frozen specification and do not follow `curation.languages`, whose `roles` are our own judgement.
"""

import re
from collections.abc import Callable
from functools import lru_cache

from curation.languages.file_kinds import extension_of

_CODE_EXTENSIONS = frozenset(
    "bash c cc cpp cs cxx fish go h hpp java js jsx kt kts m mm php proto py pyi rb rs scala sh swift ts tsx zsh".split()
)
TEST_FOLDERS = frozenset("__tests__ test tests testing testdata testsuite testsuites".split())
_TEST_NAME = re.compile(r"^test_|(?:_test\.(?:go|py|rs|cc|cpp)|\.(?:spec|test)\.[jt]sx?|tests?\.java)$")
_NOT_CODE_STEMS = ("changelog", "license", "readme")
_NOT_CODE_FOLDERS = frozenset(
    ".github .idea .vscode benchmark benchmarks changelog changelogs doc docs documentation examples licenses "
    "node_modules snapshot snapshots template templates vendor".split()
)


@lru_cache(maxsize=2**16)
def is_test(path: str) -> bool:
    if extension_of(path) not in _CODE_EXTENSIONS:
        return False
    segments = path.lower().split("/")
    return bool(TEST_FOLDERS.intersection(segments) or _TEST_NAME.search(segments[-1]))


@lru_cache(maxsize=2**16)
def is_code(path: str) -> bool:
    segments = path.lower().split("/")
    stem = segments[-1].rpartition(".")[0]
    return (
        extension_of(path) in _CODE_EXTENSIONS
        and _NOT_CODE_FOLDERS.isdisjoint(segments)
        and stem not in _NOT_CODE_STEMS
    )


FILTERS: dict[str, Callable[[str], bool]] = {"all_files": bool, "code_only": is_code, "tests_only": is_test}
