"""Path globs in git's dialect."""

import re
from collections.abc import Callable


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
