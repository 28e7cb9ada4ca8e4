"""Any test tool, through the repository's own `command`, which leaves JUnit XML or TAP."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from curation.environments.ecosystem import as_argument
from curation.environments.ecosystems.plain import Plain
from curation.environments.environment import Environment
from curation.languages.file_kinds import Role, language_of
from curation.proving.data_users import users_of
from curation.proving.report_formats import ReportedTest, junit_cases, tap_cases
from curation.proving.results import Results, reports, tally
from curation.proving.runner import Runner, TestCommand
from curation.sandbox.process import Finished

# The tests of these languages have runners of their own, which `command` only gives another program.
_HAS_OWN_RUNNER = re.compile(r".*\.(?:py|go|rs|[cm]?[jt]sx?|java|kt|scala|groovy)")
_FILES = re.compile(r"\$(?:ARB_TESTS\b|\{ARB_TESTS\})")
_NO_REPORT = "error: the command left no JUnit XML and no TAP\n"


class CommandRunner(Runner):
    name = "command"
    ecosystem_kind = Plain

    def fit(self) -> int:
        code = [
            path for path in self.project.tests if language_of(path) and not _HAS_OWN_RUNNER.fullmatch(path)
        ]
        return 10 * len(code) if self.project.settings.command else 0

    def project_folder(self) -> str:
        return ""

    def commands(self, environment: Environment, only: Sequence[str]) -> list[TestCommand]:
        """No tool can be asked for single tests in a common way, so every run is of the changed files."""
        if not self.project.settings.command:
            return []
        tests = self.project.roles.having([Role.TEST], self.project.files)
        files = sorted(set(tests).intersection(self.project.tests)) or users_of(
            self.project, self.project.tests, tests
        )
        typed = " ".join(map(as_argument, files))
        script = f"export ARB_TESTS={shlex.quote(typed)}; {self.project.settings.command}"
        is_plain = all(shlex.quote(path) == path for path in files)
        shown = _FILES.sub(lambda _: typed, self.project.settings.command) if is_plain else script
        return [TestCommand(script, shown, only=only)]

    def read(self, environment: Environment, command: TestCommand, finished: Finished) -> Results:
        cases = self._reported(environment, finished.output)
        if not cases:
            unloaded = frozenset([""] if finished.exit_code else [])
            return Results(output=finished.output + ("" if unloaded else _NO_REPORT), unloaded=unloaded)
        wanted = [case for case in cases if not command.only or case.id in command.only]
        failures = [case for case in wanted if not case.passed]
        summary = "\n".join(f"FAILED {case.id}\n{case.message}" for case in failures)
        # What the tool printed serves as the query only if it shows no other failure.
        shows_others = len(failures) < sum(not case.passed for case in cases)
        output = "" if shows_others else finished.output
        return Results(tally((case.id, case.passed) for case in wanted), output, summary=summary)

    def _reported(self, environment: Environment, output: str) -> list[ReportedTest]:
        made = {path: file.data for path, file in sorted(environment.checkout.changes().items())}

        def ending_in(ending: str) -> list[bytes]:
            in_tree = [data for path, data in made.items() if path.endswith(ending)]
            return [*reports(environment.out, f".*{re.escape(ending)}"), *in_tree]

        cases = [case for report in ending_in(".xml") for case in junit_cases(report)]
        taps = [report.decode(errors="replace") for report in ending_in(".tap")] or [output]
        cases = cases or [case for report in taps for case in tap_cases(report)]
        # Some tools name a test by its file's whole path, which differs outside a sandbox.
        return [replace(case, id=case.id.replace(f"{environment.places.tree}/", "")) for case in cases]


RUNNER = CommandRunner
