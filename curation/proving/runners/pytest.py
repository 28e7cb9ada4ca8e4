"""pytest, which also runs unittest's tests."""

import json
import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from curation.environments.ecosystem import as_argument
from curation.environments.ecosystems.python import Python
from curation.environments.environment import Environment
from curation.environments.project import Project
from curation.languages.file_kinds import Role
from curation.proving.data_users import stem_of, users_of
from curation.proving.edited_tests import edited_tests
from curation.proving.results import Events, Results, reporter
from curation.proving.runner import MAX_NAMED_TESTS, Line, Runner, TestCommand
from curation.sandbox.process import Finished

_USUAL_PATTERNS = ("test*.py", "*_test.py")
TEST_FUNCTION = re.compile(r"(?m)^[ \t]*(?:async )?def (test\w*)\(")
_OPTIONS = ("--tb=short", "--continue-on-collection-errors", "--maxfail=0", "--rootdir=.")
# With 5, pytest has found no test, which is the failure of none.
_RAN_AS_ASKED = (0, 5)


class PytestRunner(Runner):
    name = "pytest"
    ecosystem_kind = Python
    test_opening = TEST_FUNCTION

    def __init__(self, project: Project):
        super().__init__(project)
        self._files: list[str] = []
        # Where only data changed, the cases of a parametrised test that are named after it.
        self._cases: list[str] = []

    def fit(self) -> int:
        changed = self.project.tests_ending(".py")
        named_as_tests = [path for path in changed if _matches(path, _USUAL_PATTERNS)]
        is_python = any(
            self.project.folders_with(path, "pyproject.toml", "setup.py") for path in self.project.tests
        )
        if named_as_tests or (changed and is_python):
            return 10 * len(named_as_tests) + 5
        return 1 if changed or (is_python and self._users(_USUAL_PATTERNS)) else 0

    def project_folder(self) -> str:
        first = next(iter(self.project.tests_ending(".py") or self.project.tests), "")
        for folder in self.project.folders_with(first, "pyproject.toml", "setup.py"):
            # Test data can hold projects of its own, and a pyproject.toml can hold only a linter's settings.
            tables = self.project.toml(folder, "pyproject.toml").keys()
            is_project = self.project.has(folder, "setup.py") or tables & {"project", "build-system"}
            role = self.project.roles(posixpath.join(folder, "module.py"))
            if is_project and role not in (Role.TEST, Role.FIXTURE):
                return folder
        return ""

    def find_tests(self, environment: Environment) -> None:
        changed = [path for path in self.project.tests_ending(".py") if path.startswith(self._prefix)]
        patterns: Sequence[str] = _USUAL_PATTERNS
        if not changed or not all(_matches(path, patterns) for path in changed):
            patterns = self._ask(environment, "--markers").names("pattern") or patterns
        self._files = [path for path in changed if _matches(path, patterns)]
        self._cases = []
        if self._files:
            return
        # A test file whose name no pattern matches is still run when it is named.
        tests = self.project.roles.having([Role.TEST], changed)
        self._files = [path for path in tests if "def test" in self.project.text(path)]
        self._files = self._files or self._users(patterns)
        if self._files:
            collected = self._ask(environment, "--collect-only", "--rootdir=.", *self._arguments(self._files))
            stems = {stem_of(path) for path in self.project.tests}
            self._cases = [
                self._prefix + test
                for test in collected.names("collected")
                if any(stem in test.partition("[")[2] for stem in stems)
            ]

    def commands(self, environment: Environment, only: Sequence[str]) -> list[TestCommand]:
        only = only or self._cases
        files = sorted({test.partition("::")[0] for test in only}) or self._files
        if not files:
            return []
        # An id on the command line cannot hold every parameter, so the plug-in narrows these further.
        functions = sorted({test.partition("[")[0].replace("::()", "") for test in only})
        targets = functions if 0 < len(functions) <= MAX_NAMED_TESTS else files
        pytest = self.program("python -m pytest", *_OPTIONS, *self._arguments(targets))
        return [self._command(pytest, only)]

    def edited_commands(self, environment: Environment) -> list[TestCommand]:
        edited = {path: edited_tests(self.project, path, TEST_FUNCTION) for path in self._files}
        functions = [f"{path}::*::{test[1]}" for path, tests in edited.items() for test in tests]
        if not functions:
            return []
        files = self._arguments([path for path, tests in edited.items() if tests])
        return [self._command(self.program("python -m pytest", *_OPTIONS, *files), functions)]

    def read(self, environment: Environment, command: TestCommand, finished: Finished) -> Results:
        events = Events(environment.out)
        results = events.results(self._prefix, finished.output)
        unloaded = {self._prefix + name.removeprefix(".") for name in events.names("unloaded")}
        if not events.names("loaded", "started") and not unloaded and finished.exit_code not in _RAN_AS_ASKED:
            unloaded.add("")
        is_import_error = bool(events.names("unloaded")) or "while loading conftest" in finished.output
        return replace(
            results, unloaded=frozenset(unloaded), is_compile_error=is_import_error and bool(unloaded)
        )

    def lines_run(
        self, environment: Environment, lines: Collection[Line], seconds: int
    ) -> dict[str, set[Line]]:
        if not self._files:
            return {}
        tree = environment.places.tree
        numbers: dict[str, list[int]] = {}
        for line in lines:
            numbers.setdefault(f"{tree}/{line.path}", []).append(line.number)
        asked = {"only.json": "[]", "lines.json": json.dumps({"lines": numbers, "seconds": seconds})}
        pytest = self.program("python -m pytest", *_OPTIONS, *self._arguments(self._files))
        script = self.ecosystem.in_folder(f"export PYTEST_PLUGINS=arb_report,arb_lines && {pytest}")
        environment.shell(
            "query", script, reporter("arb_report.py") | reporter("arb_lines.py") | asked, 2 * seconds
        )
        events = Events(environment.out)
        by_name = {f"{tree}/{line.path}:{line.number}": line for line in lines}
        return {
            path: {by_name[name] for name in events.names(path.removeprefix(self._prefix)) if name in by_name}
            for path in self._files
        }

    @property
    def _prefix(self) -> str:
        return posixpath.join(self.ecosystem.folder, "")

    def _command(self, pytest: str, only: Sequence[str] = ()) -> TestCommand:
        wanted = json.dumps([test.removeprefix(self._prefix) for test in only])
        return TestCommand(
            script=self.ecosystem.in_folder(f"export PYTEST_PLUGINS=arb_report && {pytest}"),
            shown=self.ecosystem.in_folder(pytest),
            only=only,
            helper_files=reporter("arb_report.py") | {"only.json": wanted},
        )

    def _ask(self, environment: Environment, *arguments: str) -> Events:
        command = self._command(self.program("python -m pytest", *arguments))
        environment.shell("query", command.script, command.helper_files)
        return Events(environment.out)

    def _arguments(self, targets: Sequence[str]) -> list[str]:
        return [as_argument(target.removeprefix(self._prefix)) for target in targets]

    def _users(self, patterns: Sequence[str]) -> list[str]:
        tests = self.project.roles.having([Role.TEST], self.project.files)
        collected = [path for path in tests if path.startswith(self._prefix) and _matches(path, patterns)]
        return users_of(self.project, self.project.tests, collected)


def _matches(path: str, patterns: Sequence[str]) -> bool:
    """Whether `python_files` takes the path. pytest applies fnmatch to its name, or with a slash to its end."""
    name = posixpath.basename(path)
    return any(
        fnmatchcase(f"/{path}", f"*/{pattern}") if "/" in pattern else fnmatchcase(name, pattern)
        for pattern in patterns
    )


RUNNER = PytestRunner
