"""CMake's test programs. The cases of a known framework are run one by one, and any other test through CTest."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from curation.environments.ecosystems.cmake import CMake
from curation.environments.environment import Environment
from curation.environments.failures import BrokenEnvironmentError, SetupFailure, SetupStage
from curation.environments.native import SOURCES
from curation.environments.project import Project
from curation.languages.file_kinds import Role
from curation.proving.cmake_build import CMakeBuild, CTest, Program
from curation.proving.data_users import users_of
from curation.proving.edited_tests import edited_tests
from curation.proving.results import Results
from curation.proving.runner import Runner, TestCommand
from curation.proving.runners._native_frameworks import NativeFramework, framework_of
from curation.proving.runners._programs import ProgramTest, read_script, script_for
from curation.sandbox.process import Finished

_CTEST = "ctest"
_CTEST_DID_NOT_RUN = r"\*\*\*(?:Skipped|Not Run \(Disabled\))|No tests were found"
_CTEST_NOISE = r"Test project | *Start +\d+: |\d+% tests passed|Total Test time|Errors while running CTest"
# Ninja's progress, and the command line after each failure.
_WITHOUT_PROGRESS = r"sed -e '/^\[[0-9]*\/[0-9]*\] /d' -e '/^ninja: /d' -e '/^FAILED: /{N;d;}'"


@dataclass(frozen=True)
class _Case:
    """A test of a known framework, as a source file declares it."""

    program: Program
    framework: NativeFramework
    opening: re.Match[str]
    is_edited: bool

    @property
    def id(self) -> str:
        return f"{self.program.target}::{self.framework.name(self.opening)}"


class CMakeRunner(Runner):
    name = "cmake"
    ecosystem_kind = CMake
    is_compiled = True

    def __init__(self, project: Project):
        super().__init__(project)
        self._cases: dict[str, _Case] = {}
        # By id, with the targets that each needs.
        self._ctests: dict[str, tuple[CTest, list[str]]] = {}

    def fit(self) -> int:
        inside = [path for path in self.project.tests if self.project.folders_with(path, "CMakeLists.txt")]
        lists = "\n".join(
            self.project.text(path) for path in self.project.files if CMake.is_dependency_file(path)
        )
        if (
            not inside
            or self.project.settings.command
            or not re.search(r"(?i)add_test|enable_testing|CTest", lists)
        ):
            return 0
        is_python = any(self.project.folders_with(path, "pyproject.toml", "setup.py") for path in inside)
        scripts = (
            []
            if is_python
            else [path for path in inside if path.endswith(".py") and posixpath.basename(path) in lists]
        )
        return (
            10 * sum(path.endswith(SOURCES) for path in inside) + 16 * len(scripts) + (1 if is_python else 3)
        )

    def project_folder(self) -> str:
        folders = [self.project.folders_with(path, "CMakeLists.txt") for path in self.project.tests]
        return next((each[-1] for each in folders if each), "")

    def find_tests(self, environment: Environment) -> None:
        query = '"$ARB_BUILD/cmake/.cmake/api/v1/query"'
        configure = (
            f'rm -rf "$ARB_BUILD/cmake" && mkdir -p {query} && touch {query}/codemodel-v2 && '
            f'cmake -S . -B "$ARB_BUILD/cmake" -G Ninja {self._options(environment)} '
            # Debugging information takes much of the compiler's time.
            '-DCMAKE_C_FLAGS_DEBUG= -DCMAKE_CXX_FLAGS_DEBUG= $(ls "$ARB_ENV"/*.cmake 2> /dev/null | sed s/^/-C/)'
        )
        finished = environment.build(self.ecosystem.in_folder(configure))
        if finished.failed:
            raise BrokenEnvironmentError(SetupFailure(SetupStage.INSTALL, "cmake", finished.output))
        places = environment.places
        build = CMakeBuild(
            environment.build_folder / "cmake", f"{places.build}/cmake", places.tree, self.ecosystem.folder
        )
        self._cases = {}
        self._ctests = {}
        self._add_tests_of(build, self.project.tests)
        if not self._cases and not self._ctests:
            scripts = {path for test in build.tests for path in build.files_in(test)}
            sources = self.project.roles.having([Role.TEST], build.sources)
            users = sorted(filter(self.project.has, {*scripts, *sources}))
            self._add_tests_of(build, users_of(self.project, self.project.tests, users))

    def commands(self, environment: Environment, only: Sequence[str]) -> list[TestCommand]:
        """A command for each program, since one that does not compile says nothing of the others."""
        wanted = [test for test in [*self._cases, *self._ctests] if not only or test in only]
        groups: dict[str, list[str]] = {}
        for test in wanted:
            groups.setdefault(
                f"{self._cases[test].program.target}::" if test in self._cases else test, []
            ).append(test)
        return [self._command(environment, scope, tests) for scope, tests in groups.items()]

    def edited_commands(self, environment: Environment) -> list[TestCommand]:
        edited = [case.id for case in self._cases.values() if case.is_edited]
        return self.commands(environment, edited) if edited else []

    def read(self, environment: Environment, command: TestCommand, finished: Finished) -> Results:
        build = f"{environment.places.build}/cmake"
        tests = [self._test(environment, test) for test in command.only]
        return read_script(tests, finished.output.replace(build, "build"))

    def _add_tests_of(self, build: CMakeBuild, paths: Sequence[str]) -> None:
        for path in paths:
            programs = build.programs_of(path) if path.endswith(SOURCES) else []
            framework = framework_of(self.project, path)
            if programs and framework:
                edited = set(map(framework.name, edited_tests(self.project, path, framework.opening)))
                openings = framework.opening.finditer(self.project.text(path))
                # A file that several programs share is tested once, in the one that is named after it if any is.
                program = min(programs, key=lambda each: (each.target not in path, each.target))
                cases = [_Case(program, framework, each, framework.name(each) in edited) for each in openings]
                self._cases |= {case.id: case for case in cases}
                continue
            for test in build.tests:
                needed = build.programs_in(test)
                if path in build.files_in(test) or any(program in programs for program in needed):
                    self._ctests[f"{_CTEST}::{test.name}"] = test, [program.target for program in needed]

    def _command(self, environment: Environment, scope: str, tests: list[str]) -> TestCommand:
        case = self._cases.get(tests[0])
        targets = [case.program.target] if case else self._ctests[tests[0]][1]
        target = f" --target {shlex.join(targets)}" if targets else ""
        log = '"$ARB_OUT/build.log"'
        run = _run([self._cases[test] for test in tests]) if case else self._test(environment, scope).run
        shown = f"cmake -B build {self._options(environment)} && cmake --build build{target} && {run}"
        return TestCommand(
            build=f'cmake --build "$ARB_BUILD/cmake"{target} > {log} 2>&1 || {{ {_WITHOUT_PROGRESS} {log}; exit 1; }}',
            script=script_for([self._test(environment, test) for test in tests]),
            shown=self.ecosystem.in_folder(self._as_typed(environment, shown)),
            scope=scope,
            only=tests,
        )

    def _test(self, environment: Environment, test: str) -> ProgramTest:
        if case := self._cases.get(test):
            return ProgramTest(test, _run([case]), case.framework.did_not_run)
        pattern = re.sub(r"[][^$.*+?()|\\]", r"\\\g<0>", self._ctests[test][0].name)
        build = shlex.quote(f"{environment.places.build}/cmake")
        run = f"cd {build} && ctest --output-on-failure -R {shlex.quote(f'^{pattern}$')}"
        return ProgramTest(test, run, _CTEST_DID_NOT_RUN, _CTEST_NOISE)

    def _as_typed(self, environment: Environment, command: str) -> str:
        places = environment.places
        command = re.sub(
            r"(?:\.\./)+build/cmake", '"$OLDPWD"/build', command.replace(f"{places.build}/cmake", "build")
        )
        return command.replace(places.tree, ".")

    def _options(self, environment: Environment) -> str:
        return shlex.join(CMake(self.project, self.ecosystem.folder).options(environment.plan))


def _run(cases: Sequence[_Case]) -> str:
    """Returns the shell command for some cases of one program."""
    program = cases[0].program
    variables = ["env", *program.variables] if program.variables else []
    path = posixpath.relpath(program.path, program.folder)
    words = [
        *variables,
        path if "/" in path else f"./{path}",
        cases[0].framework.argument(case.opening for case in cases),
    ]
    return f"cd {shlex.quote(program.folder)} && {shlex.join(words)}"


RUNNER = CMakeRunner
