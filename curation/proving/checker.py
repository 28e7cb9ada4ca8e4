"""Builds and type checks, in the shape of a test tool: each error is a test that fails."""

import posixpath
import re
from abc import abstractmethod
from collections.abc import Sequence
from functools import cache
from typing import ClassVar

from curation.core.plugins import discover
from curation.environments.environment import Environment
from curation.environments.project import Project
from curation.proving.results import Results
from curation.proving.runner import Runner, TestCommand
from curation.sandbox.process import Finished


class Checker(Runner):
    """A module of `curation.proving.checkers` defines one as `CHECKER`."""

    is_checker = True
    # The endings of the files that it checks.
    endings: ClassVar[tuple[str, ...]]
    # A type checker's error, with the groups `path` and `message`. Projects live with some, so each counts by
    # itself. A compiler has no such pattern: its build fails or passes as a whole.
    error: ClassVar[re.Pattern[str]] = re.compile("(?!)")

    @abstractmethod
    def is_used(self) -> bool:
        """Whether the project runs this tool."""

    @abstractmethod
    def script(self, environment: Environment) -> str:
        """A shell command that starts in the project's folder."""

    @property
    def files(self) -> list[str]:
        return self.project.tests_ending(*self.endings)

    def relative(self, path: str) -> str:
        return posixpath.join(".", posixpath.relpath(path or ".", self.ecosystem.folder or "."))

    def fit(self) -> int:
        return int(bool(self.files) and self.is_used())

    def commands(self, environment: Environment, only: Sequence[str]) -> list[TestCommand]:
        script = self.ecosystem.in_folder(self.script(environment))
        return [TestCommand(script, script, only=only)]

    def read(self, environment: Environment, command: TestCommand, finished: Finished) -> Results:
        # Without its line, an error is the same one in every variant of the file.
        errors = {f"{found['path']}::{found['message']}" for found in self.error.finditer(finished.output)}
        if finished.exit_code and (not errors or self.has_stopped_early(finished)):
            return Results(output=finished.output, unloaded=frozenset([""]), is_compile_error=True)
        passed = {name: name not in errors for name in (self.name, *command.only, *errors)}
        summary = "\n".join(found[0] for found in self.error.finditer(finished.output))
        return Results(passed, finished.output, is_compile_error=bool(errors), summary=summary)

    def has_stopped_early(self, finished: Finished) -> bool:
        """Whether an error kept it from looking for others."""
        return False


@cache
def _checkers() -> list[type[Checker]]:
    return discover("curation.proving.checkers", "CHECKER")


def checkers_for(project: Project) -> list[Checker]:
    """Returns those that the project runs on the source files in `project.tests`."""
    return [checker for kind in _checkers() if (checker := kind(project)).fit()]
