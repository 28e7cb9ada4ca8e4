"""Path globs in git's dialect."""

import re
from collections.abc import Callable
from functools import cache


def glob_matcher(glob: str) -> Callable[[str], bool]:
    """A test of whether the glob matches a path itself, and not just a folder above it. A malformed one never does."""
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    try:
        pattern = GitIgnoreSpecPattern(glob)
    except (ValueError, re.error):
        return lambda path: False

    def matches(path: str) -> bool:
        found = pattern.match_file(path) if pattern.include else None
        # pathspec's only named group is the slash after a folder that matched.
        return found is not None and found.match.lastgroup is None

    return matches


@cache
def ignore_matcher(lines: tuple[str, ...]) -> Callable[[str], bool]:
    """A test of whether a .gitignore of these lines would ignore a path."""
    from pathspec import PathSpec

    # The last line that matches decides. GitIgnoreSpec would let `!/pkg/**` outrank a later `secrets/`.
    return cache(PathSpec.from_lines("gitignore", lines).match_file)


def exact_glob(path: str) -> str:
    return "/" + re.sub(r"([][*?\\]| $)", r"\\\1", path)
