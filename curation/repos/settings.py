"""A repository's own settings: file roles, and how to run its tests."""

import re
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from curation.core.records import from_json, stored_format, to_json
from curation.core.toml import read_toml, setting_error
from curation.languages.roles import PatternSyntax, Roles, matcher

# A file that names no version may be of either.
_SYNTAX_BY_VERSION: dict[int | None, PatternSyntax] = {1: "fnmatch", 2: "gitignore", None: "either"}
Text = Annotated[str, msgspec.Meta(min_length=1)]
ToolchainVersion = Annotated[
    str, msgspec.Meta(pattern=r"^\d+(\.\d+){0,3}$", description='a version in quotes, such as "3.9"')
]


class TestSettings(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """How to run a repository's tests. arb works out whatever is not set."""

    runner: Text | None = None
    # The version of Python, Node, Java, Go or Rust.
    toolchain: ToolchainVersion | None = None
    # A Python interpreter's name or path, in place of `toolchain`.
    python: Text | None = None
    # Python or npm packages that the tests need and the project does not declare.
    packages: list[Text] | None = None
    # Shell commands that replace arb's own install. They have the network.
    install: list[Text] | None = None
    # Shell commands that run before each run of the tests.
    build: list[Text] | None = None
    # Replaces the runner's program; arb adds its own arguments.
    command: Text | None = None
    env: dict[str, str] | None = None
    # Seconds for one run of the tests.
    timeout: Annotated[int, msgspec.Meta(ge=1)] | None = None


class Period(TestSettings, frozen=True, kw_only=True):
    """Settings for the commits from one day to another, both included."""

    since: date | None = None
    until: date | None = None

    def covers(self, day: date) -> bool:
        return (self.since or date.min) <= day <= (self.until or date.max)


class TestsTable(TestSettings, frozen=True, kw_only=True):
    """Settings for every commit, and the periods that differ from them."""

    periods: list[Period] = []

    def on(self, day: date) -> TestSettings:
        """The settings for a commit of this day. Of overlapping periods the later one wins."""
        merged = to_json(self)
        for period in self.periods:
            if period.covers(day):
                merged |= to_json(period)
        known = {key: value for key, value in merged.items() if key in TestSettings.__struct_fields__}
        return from_json(TestSettings, known)


class RolesTable(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Glob patterns of the paths that have each role. The first match wins."""

    source: list[Text] = []
    test: list[Text] = []
    fixture: list[Text] = []
    example: list[Text] = []
    docs: list[Text] = []
    config: list[Text] = []
    generated: list[Text] = []


@stored_format("repository")
class SettingsFile(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`<owner>__<name>.toml`: one repository's settings."""

    # The patterns of `[roles]` read as in gitignore. In 1 they match a whole path, with `*` crossing folders.
    schema_version: Literal[1, 2] = 1
    roles: RolesTable = RolesTable()
    tests: TestsTable = TestsTable()


@dataclass(frozen=True)
class RepoSettings:
    roles: Roles = field(default_factory=Roles)
    tests: TestsTable = field(default_factory=TestsTable)
    # The file that they were read from, if there is one.
    path: Path | None = None

    def identity(self) -> object:
        """Returns what saved results are keyed by, so that other settings never meet them."""
        dialect = "gitignore" if self.roles.overrides and self.roles.syntax == "gitignore" else "overrides"
        return {"roles": {dialect: self.roles.overrides}, "tests": to_json(self.tests)}


def read_settings(path: Path) -> RepoSettings:
    typed = read_toml(path, "repository")
    settings = from_json(SettingsFile, typed, path)
    # The roles are taken as typed, since their order in the file decides which pattern wins.
    patterns = typed.get("roles")
    roles = Roles(patterns, _SYNTAX_BY_VERSION[typed.get("schema_version")]) if patterns else Roles()
    _require_readable_patterns(roles, path)
    return RepoSettings(roles, settings.tests, path)


def _require_readable_patterns(roles: Roles, path: Path) -> None:
    for role, patterns in roles.overrides.items():
        for pattern in patterns:
            try:
                matcher((pattern,), roles.syntax)
            except (ValueError, re.error) as error:
                cause = f"{pattern} is no pattern: it ends in a backslash, or has a wrong range in brackets"
                raise setting_error(path, f"roles.{role}", cause) from error
