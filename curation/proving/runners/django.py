"""Django's own runner, as `manage.py test` or as a project's `runtests.py`."""

import json
import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from curation.environments.ecosystem import in_folder
from curation.environments.ecosystems.python import Python
from curation.environments.environment import Environment
from curation.proving.data_users import users_of
from curation.proving.edited_tests import edited_tests
from curation.proving.results import Events, Results, reporter
from curation.proving.runner import MAX_NAMED_TESTS, Runner, TestCommand, by_unit
from curation.proving.runners.pytest import TEST_FUNCTION, PytestRunner
from curation.sandbox.process import Finished

_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "conftest.py")


class DjangoRunner(Runner):
    name = "django"
    ecosystem_kind = Python
    test_opening = TEST_FUNCTION

    def fit(self) -> int:
        """It wins over pytest unless the project has set that up for Django."""
        if not self._script or not self._files or self.project.settings.command:
            return 0
        lists = [
            path for path in self.project.files if Python.is_dependency_file(path) or path.endswith(_SETTINGS)
        ]
        if any(
            re.search(r"pytest[-_]django|\[(?:tool[.:])?pytest", self.project.text(path)) for path in lists
        ):
            return 0
        return 10 * len(set(self._files).intersection(self.project.tests)) + 7

    def project_folder(self) -> str:
        return PytestRunner(self.project).project_folder()

    def commands(self, environment: Environment, only: Sequence[str]) -> list[TestCommand]:
        if 0 < len(only) <= MAX_NAMED_TESTS:
            return [self._command([test.replace("::", ".") for test in only], [], only)]
        modules = sorted(by_unit(only)) or list(map(self._module, self._files))
        return [self._command(modules, [test.rpartition("::")[2] for test in only], only)] if modules else []

    def edited_commands(self, environment: Environment) -> list[TestCommand]:
        edited = {path: edited_tests(self.project, path, TEST_FUNCTION) for path in self._files}
        modules = [self._module(path) for path, tests in edited.items() if tests]
        methods = [test[1] for tests in edited.values() for test in tests]
        return [self._command(modules, methods, ())] if methods else []

    def read(self, environment: Environment, command: TestCommand, finished: Finished) -> Results:
        events = Events(environment.out)
        results = events.results("", finished.output)
        # unittest names a module that does not load by its last part, and a class whose set-up fails by its whole path.
        modules = list(map(self._module, self._files))
        unloaded = set()
        for name in events.names("unloaded"):
            owners = [f"{module}::" for module in modules if f".{module}".endswith(f".{name}")]
            unloaded.update(owners or ["{}::{}::".format(*name.rpartition(".")[::2])])
        if finished.exit_code and not results.passed and not unloaded:
            unloaded.add("")
        has_died = bool(results.failed) and not re.search(r"(?m)^Ran \d+ tests? in", finished.output)
        return replace(results, unloaded=frozenset(unloaded), cut_short=has_died)

    def _command(self, labels: list[str], methods: list[str], only: Sequence[str]) -> TestCommand:
        script = self._script
        options = ["test"] if script.endswith("manage.py") else []
        if "--parallel" in self.project.text(script):
            options.append("--parallel=1")
        arguments = [posixpath.basename(script), *options, *labels]
        folder = posixpath.dirname(script)
        return TestCommand(
            script=in_folder(folder, self.program('python "$ARB_OUT/arb_unittest.py"', *arguments)),
            shown=in_folder(folder, self.program("python", *arguments)),
            only=only,
            helper_files=reporter("arb_unittest.py") | {"methods.json": json.dumps(methods)},
        )

    @cached_property
    def _script(self) -> str:
        """The nearest script above the tests that hands them to Django, or ""."""
        for folder in self.project.folders_with(
            next(iter(self.project.tests), ""), "manage.py", "runtests.py"
        ):
            for name in ("runtests.py", "manage.py"):
                text = self.project.text(folder, name)
                if "django" in text and "pytest" not in text:
                    return posixpath.join(folder, name)
        return ""

    @cached_property
    def _files(self) -> list[str]:
        folder = posixpath.join(posixpath.dirname(self._script), "")
        tests = [
            path
            for path in self.project.files
            if re.fullmatch(rf"{re.escape(folder)}(?:.*/)?test\w*\.py", path)
        ]
        changed = sorted(set(tests).intersection(self.project.tests))
        return changed or users_of(self.project, self.project.tests, tests)

    def _module(self, path: str) -> str:
        return (
            posixpath.relpath(path, posixpath.dirname(self._script) or ".")
            .removesuffix(".py")
            .replace("/", ".")
        )


RUNNER = DjangoRunner
