"""The role of each of a repository's files: by its own patterns, and then by its layout."""

import fnmatch
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from curation.languages.file_kinds import Role
from curation.languages.layout import Layout, Ruling, ruling_on
from curation.languages.roles_format_2 import role_in_format_2

# With `fnmatch` a pattern matches the whole path, and `*` crosses folders. `either` matches what one of the two does.
PatternSyntax = Literal["gitignore", "fnmatch", "either"]


@dataclass(frozen=True)
class Roles:
    """What each of a repository's files is for."""

    # The patterns of each role. The first role that matches wins.
    overrides: Mapping[str, Sequence[str]] = field(default_factory=dict)
    syntax: PatternSyntax = "gitignore"
    # None for a version that was frozen without one.
    layout: Layout | None = field(default_factory=Layout)
    # Single files that have a role whatever else is said.
    exceptions: Mapping[str, Role] = field(default_factory=dict)
    _known: dict[str, Role] = field(default_factory=dict, init=False, compare=False, repr=False)

    def __call__(self, path: str, *, generated: bool = False) -> Role:
        if generated:
            return self.ruling_on(path, generated=True).role
        # Every ranking asks about every file.
        return self._known.get(path) or self._known.setdefault(path, self.ruling_on(path).role)

    def ruling_on(self, path: str, *, generated: bool = False) -> Ruling:
        """Returns the file's role with the reason. `generated` says that it is marked as a generator's output."""
        if path in self.exceptions:
            return Ruling(self.exceptions[path], "is an exception")
        for role, patterns in self.overrides.items():
            if matcher(tuple(patterns), self.syntax)(path):
                return Ruling(Role(role), f"matches `{role}` in [roles]")
        if generated:
            return Ruling(Role.GENERATED, "is marked as generated, by its header or in .gitattributes")
        if self.layout is None:
            return Ruling(role_in_format_2(path), "had this role when the version was frozen")
        return ruling_on(self.layout, path)

    def having(self, roles: Container[Role], paths: Iterable[str]) -> list[str]:
        """Returns those of the paths that have one of the roles."""
        return [path for path in paths if self(path) in roles]


# The roles of a repository of which nothing is known.
role_of = Roles()


@cache
def matcher(patterns: tuple[str, ...], syntax: PatternSyntax) -> Callable[[str], bool]:
    from pathspec import PathSpec, RegexPattern

    whole_paths = PathSpec([RegexPattern("^" + fnmatch.translate(each)) for each in patterns])
    if syntax == "fnmatch":
        return whole_paths.match_file
    # People write `./` for the top, which gitignore spells `/`.
    gitignore = PathSpec.from_lines(
        "gitignore", [each[1:] if each.startswith("./") else each for each in patterns]
    )
    # Only gitignore has exceptions, and the other reading would undo them.
    if syntax == "gitignore" or any(each.startswith("!") for each in patterns):
        return gitignore.match_file
    return lambda path: gitignore.match_file(path) or whole_paths.match_file(path)
