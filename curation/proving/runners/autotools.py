"""Automake's `make check`, one of its `TESTS` at a time."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from curation.environments.ecosystem import in_folder
from curation.environments.ecosystems.autotools import Autotools
from curation.environments.environment import Environment
from curation.environments.failures import BrokenEnvironmentError, SetupFailure, SetupStage
from curation.environments.native import SOURCES
from curation.environments.project import Project
from curation.proving.data_users import users_of
from curation.proving.results import Results
from curation.proving.runner import Runner, TestCommand
from curation.proving.runners._programs import ProgramTest, read_script, script_for
from curation.sandbox.process import Finished

_CONFIGURE = ("configure.ac", "configure.in")
_MAKE = 'make --silent --no-print-directory -j"$(nproc)"'
_DID_NOT_RUN = r"(?m)^# SKIP: +1$|^SKIP: \S+\n=+\nAll 0 tests"
# What the harness prints above a test's log, which describes the machine, and below it; and make's own lines.
_NOISE = r"\A[\s\S]*?^\.\. contents.*\s+.*\n=+$|=+\nTestsuite summary[\s\S]*|make(?:\[\d+\])?: "


@dataclass(frozen=True)
class _Check:
    # The folder of its Makefile, and its word in `TESTS` there. A blank one stands for all of `make check`.
    folder: str
    name: str
    # The script itself, or the sources of the program.
    files: Sequence[str]

    @property
    def id(self) -> str:
        return posixpath.normpath(posixpath.join(self.folder, self.name)) if self.name else "make check"


class AutotoolsRunner(Runner):
    name = "autotools"
    ecosystem_kind = Autotools
    is_compiled = True

    def __init__(self, project: Project):
        super().__init__(project)
        self._checks: dict[str, _Check] = {}

    def fit(self) -> int:
        inside = [path for path in self.project.tests if self.project.folders_with(path, *_CONFIGURE)]
        if not inside or self.project.settings.command:
            return 0
        return 10 * sum(path.endswith(SOURCES) for path in inside) + 2

    def project_folder(self) -> str:
        folders = [self.project.folders_with(path, *_CONFIGURE) for path in self.project.tests]
        return next((each[-1] for each in folders if each), "")

    def find_tests(self, environment: Environment) -> None:
        finished = environment.build(self.ecosystem.in_folder(self._configure(environment)))
        if finished.failed:
            raise BrokenEnvironmentError(SetupFailure(SetupStage.INSTALL, "configure", finished.output))
        makefiles = [path for path in self.project.files if posixpath.basename(path) == "Makefile.am"]
        folders = [
            posixpath.dirname(path)
            for path in makefiles
            if re.search(r"TESTS|include ", self.project.text(path))
        ]
        checks = [check for folder in sorted(folders) for check in self._checks_in(environment, folder)]
        files = sorted({path for check in checks for path in check.files})
        changed = set(self.project.tests).intersection(files) or set(
            users_of(self.project, self.project.tests, files)
        )
        chosen = [check for check in checks if changed.intersection(check.files)]
        self._checks = {check.id: check for check in chosen or [_Check(self.ecosystem.folder, "", ())]}

    def commands(self, environment: Environment, only: Sequence[str]) -> list[TestCommand]:
        checks = [check for check in self._checks.values() if not only or check.id in only]
        if not checks:
            return []
        folders = sorted({check.folder for check in checks if check.name})
        builds = [
            self.ecosystem.in_folder(_MAKE),
            *(in_folder(each, f"{_MAKE} check-am TESTS=") for each in folders),
        ]
        runs = [
            in_folder(
                check.folder,
                f"make check-am {shlex.quote('TESTS=' + check.name)}" if check.name else "make check",
            )
            for check in checks
        ]
        steps = [self.ecosystem.in_folder("autoreconf -fi && ./configure && make"), *runs]
        command = TestCommand(
            # Only errors are wanted of the build, and they go to standard error.
            build=" && ".join(f"({build}) > /dev/null" for build in builds),
            script=script_for(list(map(_test, checks))),
            shown=" && ".join(f"({step})" if step.startswith("cd ") else step for step in steps),
            only=[check.id for check in checks],
        )
        return [command]

    def read(self, environment: Environment, command: TestCommand, finished: Finished) -> Results:
        return read_script([_test(self._checks[test]) for test in command.only], finished.output)

    def _configure(self, environment: Environment) -> str:
        return Autotools(self.project, self.ecosystem.folder).configure(environment.plan)

    def _checks_in(self, environment: Environment, folder: str) -> list[_Check]:
        """Asks make, since conditions and included files decide what `TESTS` holds."""
        sources = "$($(subst /,_,$(subst -,_,$(subst .,_,$(test))))_SOURCES)"
        rule = f"arb-tests: ; @: $(foreach test,$(TESTS),$(info arb-test $(test) {sources}))"
        answer = environment.shell(
            "query", in_folder(folder, f"echo {shlex.quote(rule)} | make -f Makefile -f - arb-tests")
        )
        checks = []
        for line in re.findall(r"(?m)^arb-test (.+)", answer.output):
            name, *named = line.split()
            paths = [posixpath.normpath(posixpath.join(folder, path)) for path in (name, *named)]
            checks.append(_Check(folder, name, list(filter(self.project.has, paths))))
        return checks


def _test(check: _Check) -> ProgramTest:
    goal = f"check-am {shlex.quote('TESTS=' + check.name)}" if check.name else "check"
    # With VERBOSE the harness prints the log of a test that fails.
    run = in_folder(check.folder, f"VERBOSE=1 make --silent --no-print-directory {goal}")
    return ProgramTest(check.id, run, _DID_NOT_RUN if check.name else "(?!)", _NOISE)


RUNNER = AutotoolsRunner
