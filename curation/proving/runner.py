"""What a test tool must tell us: which tests a change touches, how to run them, and what came of it."""

import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import ClassVar, NamedTuple, Self

from curation.core.errors import DataError
from curation.core.plugins import discover
from curation.environments.ecosystem import Ecosystem
from curation.environments.environment import Environment
from curation.environments.project import Project
from curation.proving.edited_tests import edits_only_tests
from curation.proving.results import Results
from curation.sandbox.process import Finished

# A command names its tests up to this number, and only their files beyond it.
MAX_NAMED_TESTS = 12
_UNSUPPORTED = {
    "Bazel": ("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel"),
    "Buck": (".buckconfig",),
    "Meson": ("meson.build",),
    "sbt": ("build.sbt",),
    "Bundler": ("Gemfile",),
    "Composer": ("composer.json",),
}


class Line(NamedTuple):
    path: str
    number: int


@dataclass(frozen=True)
class TestCommand:
    # A shell command that starts at the top of the tree.
    script: str
    # The same without the arguments that only write arb's report, for queries.
    shown: str
    # How the ids of its tests start.
    scope: str = ""
    # The ids that it was asked for. None means all the tests that the change touches.
    only: Sequence[str] = ()
    # Files to put in $ARB_OUT first.
    helper_files: Mapping[str, str] = field(default_factory=dict)
    # A shell command that must succeed first. If it fails, so have the tests, as a compile error.
    build: str = ""


class Runner(ABC):
    name: ClassVar[str]
    ecosystem_kind: ClassVar[type[Ecosystem]]
    # Another tree must be compiled first, and a compile error never comes by chance.
    is_compiled: ClassVar[bool] = False
    # It builds or type-checks `project.tests`, which are then source files, and runs none of their code.
    is_checker: ClassVar[bool] = False
    # How a test starts in its source file, where no helper starts alike.
    test_opening: ClassVar[re.Pattern[str]] = re.compile("(?!)")

    def __init__(self, project: Project):
        self.project = project

    @abstractmethod
    def fit(self) -> int:
        """How surely this tool runs the changed tests: 0 for not at all, and more for each sign that it does."""

    @abstractmethod
    def project_folder(self) -> str:
        """Where the manifest of the tests' project is."""

    def find_tests(self, environment: Environment) -> None:  # noqa: B027
        """Ask the tool which tests the changed files belong to. The tree holds the whole fix."""

    @abstractmethod
    def commands(self, environment: Environment, only: Sequence[str]) -> list[TestCommand]:
        """The commands that run the tests which the change touches, or `only` those with these ids."""

    def edited_commands(self, environment: Environment) -> list[TestCommand]:
        """The commands that run only the tests which the change adds or edits, where those can be told."""
        return []

    @abstractmethod
    def read(self, environment: Environment, command: TestCommand, finished: Finished) -> Results: ...

    def lines_run(
        self, environment: Environment, lines: Collection[Line], seconds: int
    ) -> dict[str, set[Line]]:
        """Which of the lines each test file runs, for the files that have their turn in about so many seconds.

        A tool that cannot tell that cheaply answers for none.
        """
        return {}

    def for_other_tests(self, project: Project) -> Self:
        """The same tool in the same environment, for the tests of `project`."""
        other = type(self)(project)
        other.ecosystem = self.ecosystem
        return other

    @cached_property
    def ecosystem(self) -> Ecosystem:
        return self.ecosystem_kind(self.project, self.project_folder(), self.name)

    def edits_only_tests(self) -> bool:
        return edits_only_tests(self.project, self.test_opening)

    def program(self, usual: str, *arguments: str) -> str:
        """A shell command, in which the repository's own `command` takes the usual program's place."""
        return f"{self.project.settings.command or usual} {shlex.join(arguments)}".rstrip()


@cache
def runners() -> dict[str, type[Runner]]:
    return {runner.name: runner for runner in discover("curation.proving.runners", "RUNNER")}


def runner_for(project: Project) -> Runner | None:
    name = project.settings.runner
    if name and name not in runners():
        raise DataError(f"{project.repo}: unknown runner {name!r}; known are {', '.join(runners())}")
    if name:
        return runners()[name](project)
    best = max((kind(project) for kind in runners().values()), key=lambda runner: runner.fit())
    if best.fit():
        return best
    return runners()["command"](project) if project.settings.command else None


def why_no_runner(files: Collection[str]) -> str:
    for tool, names in _UNSUPPORTED.items():
        if any(name in files for name in names):
            return f"the project is built with {tool}, whose tests arb runs only through a `command`"
    return "no known test tool fits the changed tests"


def by_unit(tests: Sequence[str]) -> dict[str, list[str]]:
    """Test ids of the form `unit::name`, as the names of each file, package, target or class."""
    names: dict[str, list[str]] = {}
    for test in tests:
        unit, _, name = test.partition("::")
        names.setdefault(unit, []).append(name)
    return names
