"""The published tokenisers, BM25's weight of a term, and the stem that a file shares with its test.

All are frozen specifications of the published baselines, and treat every language alike.
"""

import math
import posixpath
import re
from functools import lru_cache

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_BUDGET_TOKEN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|\d+|\S")
_RUN = re.compile(r"[A-Za-z0-9]+")


def tokenize(text: str) -> list[str]:
    """The runs of ASCII letters and digits, split at camelCase humps, in lower case."""
    return [run.lower() for run in _RUN.findall(_CAMEL_HUMP.sub(" ", text))]


def count_tokens(text: str) -> int:
    """The text's size in a budget, where each name, each number and each other sign is one token."""
    return len(_BUDGET_TOKEN.findall(text))


def idf(holders: int, total: int) -> float:
    """The inverse document frequency of a term that `holders` of `total` texts have."""
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


@lru_cache(maxsize=2**16)
def twin_stem(path: str) -> str:
    """What `foo.go`, `foo_test.go` and `FooTest.java` have in common."""
    stem = posixpath.splitext(posixpath.basename(path))[0].lower()
    for ending in ("_test", "test", "tests", ".spec", "_spec"):
        stem = stem.removesuffix(ending)
    return re.sub(r"[^a-z0-9]", "", stem.removeprefix("test_").removeprefix("tests_"))
