"""The published tokenisers, and the stem that a file shares with its test.

All are frozen specifications of the published baselines, and treat every language alike.
"""

import posixpath
import re
from functools import lru_cache

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_BUDGET_TOKEN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|\d+|\S")
_RUN = re.compile(r"[A-Za-z0-9]+")
_NUMBER_THEN_NAME = re.compile(rb" 0++a")


def _kind(character: str) -> str:
    if character.isalpha() or character == "_":
        return "a"
    if character.isdigit():
        return "0"
    return " " if character.isspace() else "#"


# A translation table from each byte to its kind.
_KINDS = "".join(_kind(chr(byte)) for byte in range(256)).encode()


def tokenize(text: str) -> list[str]:
    """The runs of ASCII letters and digits, split at camelCase humps, in lower case."""
    return [run.lower() for run in _RUN.findall(_CAMEL_HUMP.sub(" ", text))]


def count_tokens(text: str) -> int:
    """As budgets count them: each name, each number and each other sign is one."""
    if not text.isascii():
        return len(_BUDGET_TOKEN.findall(text))
    # The same count, without making a string of each token.
    kinds = text.encode().translate(_KINDS)
    words = b" " + kinds.replace(b"#", b" ")
    return kinds.count(b"#") + words.count(b" a") + words.count(b" 0") + len(_NUMBER_THEN_NAME.findall(words))


@lru_cache(maxsize=2**16)
def twin_stem(path: str) -> str:
    """What `foo.go`, `foo_test.go` and `FooTest.java` have in common."""
    stem = posixpath.splitext(posixpath.basename(path))[0].lower()
    for ending in ("_test", "test", "tests", ".spec", "_spec"):
        stem = stem.removesuffix(ending)
    return re.sub(r"[^a-z0-9]", "", stem.removeprefix("test_").removeprefix("tests_"))
