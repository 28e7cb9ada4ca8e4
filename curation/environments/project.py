"""A project as it stood on one day."""

import json
import posixpath
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from curation.core.jsonl import Json
from curation.languages.roles import Roles
from curation.repos.settings import TestSettings
from curation.sandbox.tree import Files


@dataclass(frozen=True)
class Project:
    repo: str
    # The base commit's tree, with the fix's tests and dependency files. Nothing of the fix itself is installed.
    files: Files
    # The test files and fixtures that the fix touches.
    tests: Sequence[str]
    # When the commit was made.
    day: date
    # A day no later than that, on which the same dependencies were declared. Neighbouring commits share it.
    packages_day: date
    # The latest tag before the commit, from which many builds take their version.
    tag: str = ""
    settings: TestSettings = field(default_factory=TestSettings)
    roles: Roles = field(default_factory=Roles)
    # By the path that each of `tests` has now, what it held before the fix.
    old_tests: Files = field(default_factory=dict)
    # The files of its submodules, by their path in the tree. They are built with it, and are no part of it.
    submodules: Files = field(default_factory=dict)

    def has(self, *parts: str) -> bool:
        return posixpath.join(*parts) in self.files

    def text(self, *parts: str) -> str:
        """A file's text, or "" where there is no such file."""
        file = self.files.get(posixpath.join(*parts))
        return file.text if file else ""

    def toml(self, *parts: str) -> Json:
        """A file's tables. One that cannot be read says nothing, and the install will name the fault."""
        try:
            return tomllib.loads(self.text(*parts))
        except tomllib.TOMLDecodeError:
            return {}

    def json(self, *parts: str) -> Json:
        try:
            return table(json.loads(self.text(*parts)))
        except ValueError:
            return {}

    def folders_with(self, path: str, *names: str) -> list[str]:
        """The folders above a path that hold one of the named files, the nearest first."""
        folders = []
        while path:
            path = posixpath.dirname(path)
            if any(self.has(path, name) for name in names):
                folders.append(path)
        return folders

    def nearest(self, path: str, *names: str) -> str | None:
        return next(iter(self.folders_with(path, *names)), None)

    def tests_ending(self, *endings: str) -> list[str]:
        return [path for path in self.tests if path.endswith(endings)]


def table(document: object, *keys: str) -> Json:
    """The table under these keys of a project's own TOML or JSON, or an empty one."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def strings(value: object) -> list[str]:
    """The strings of a list in a project's own TOML or JSON."""
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
