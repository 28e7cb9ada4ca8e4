"""What Maven and Gradle share: test classes, and JUnit's XML reports."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

from curation.environments.environment import Environment
from curation.proving.data_users import users_of
from curation.proving.edited_tests import edited_tests
from curation.proving.report_formats import junit_cases
from curation.proving.results import Results, reports, tally
from curation.proving.runner import Runner, TestCommand
from curation.sandbox.process import Finished

# A build may keep its tests in any folder.
_CLASS_PATH = re.compile(r"(?!(?:.*/)?src/(?:main|\w+/resources)/)(?:.*/)?(\w+)\.(?:java|kt|scala|groovy)")
_PACKAGE = re.compile(r"^package ([\w.]+)", re.MULTILINE)
_METHOD = re.compile(r"(?m)^[ \t]*(?:[@\w.]+ )*?(?:void|fun) (\w+)\(")
_HAS_TESTS = re.compile(r"@(?:\w+\.)*(?:\w*Test|RunWith)\b|\bextends \w*(?:Test\w*|Spec\w*)\b")


class JvmRunner(Runner):
    is_compiled = True
    build_files: ClassVar[tuple[str, ...]]
    # Patterns for the paths of its reports, and for what it prints when the code does not compile or its JVM dies.
    report_files: ClassVar[str]
    compile_failure: ClassVar[str]
    crash: ClassVar[str]

    def fit(self) -> int:
        if not any(self.project.folders_with(path, *self.build_files) for path in self.project.tests):
            return 0
        changed = set(self._test_files).intersection(self.project.tests)
        return 10 * len(changed) + 3 if self._test_files else 0

    def project_folder(self) -> str:
        folders = self.project.folders_with(next(iter(self._test_files), ""), *self.build_files)
        return folders[-1] if folders else ""

    def edited_commands(self, environment: Environment) -> list[TestCommand]:
        edited = [
            f"{self._class_name(path)}::{test[1]}"
            for path in self._test_files
            for test in edited_tests(self.project, path, _METHOD, r"@(?:\w+\.)*\w*Test\b|void test")
        ]
        return self.commands(environment, edited) if edited else []

    def read(self, environment: Environment, command: TestCommand, finished: Finished) -> Results:
        found = reports(environment.checkout.root, self.report_files)
        passed = tally((case.id, case.passed) for report in found for case in junit_cases(report))
        if re.search(self.crash, finished.output):
            return Results(passed, finished.output, cut_short=True)
        is_compile_error = re.search(self.compile_failure, finished.output) is not None
        is_broken = is_compile_error or (finished.exit_code and not passed)
        return Results(passed, finished.output, frozenset([""] if is_broken else []), is_compile_error)

    def selection(self, only: Sequence[str], separator: str) -> list[str]:
        """The classes to run, or methods where the id names one. A parameterised or renamed test brings its class."""
        if not only:
            return list(map(self._class_name, self._test_files))
        chosen = set()
        for test in only:
            owner, _, method = test.removesuffix("()").partition("::")
            chosen.add(f"{owner}{separator}{method}" if method.isidentifier() else owner)
        return sorted(chosen)

    @cached_property
    def _test_files(self) -> list[str]:
        """The changed test classes, or else those that use the changed helpers and resources."""
        changed = list(filter(self._is_test_class, self.project.tests))
        return changed or users_of(
            self.project, self.project.tests, list(filter(self._is_test_class, self.project.files))
        )

    def _class_name(self, path: str) -> str:
        packages = _PACKAGE.findall(self.project.text(path))
        return ".".join([*packages[:1], _CLASS_PATH.sub(r"\1", path)])

    def _is_test_class(self, path: str) -> bool:
        if not _CLASS_PATH.fullmatch(path):
            return False
        text = self.project.text(path)
        return bool(_HAS_TESTS.search(text)) and not re.search(r"(?m)^(?:public )?abstract class", text)
