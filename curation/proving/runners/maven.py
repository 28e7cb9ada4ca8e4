"""Maven's Surefire."""

from collections.abc import Sequence

from curation.environments.ecosystems.maven import Maven
from curation.environments.environment import Environment
from curation.proving.runner import TestCommand
from curation.proving.runners._jvm import JvmRunner

# The modules that the tested one is built from have none of the chosen tests.
_LENIENT = ("-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false")


class SurefireRunner(JvmRunner):
    name = "maven"
    ecosystem_kind = Maven
    build_files = ("pom.xml",)
    report_files = r"(?:.*/)?target/surefire-reports/TEST-.*\.xml"
    compile_failure = r"COMPILATION ERROR|Compilation failure"
    crash = r"forked VM terminated without"

    def fit(self) -> int:
        """The fit, raised to win over Gradle's in a project with both: Maven needs no download beyond the packages."""
        fit = super().fit()
        return fit + 1 if fit else 0

    def commands(self, environment: Environment, only: Sequence[str]) -> list[TestCommand]:
        options = Maven(self.project, self.ecosystem.folder).options(environment.plan)
        selection = f"-Dtest={','.join(self.selection(only, '#'))}"
        arguments = [*options, "test", selection, *_LENIENT]
        # Without the second, one module's failure would keep the next one's tests from running.
        reporting = ["--offline", "-Dmaven.test.failure.ignore=true"]
        script = self.ecosystem.in_folder(self.program("mvn", *arguments, *reporting))
        return [TestCommand(script, self.ecosystem.in_folder(self.program("mvn", *arguments)), only=only)]


RUNNER = SurefireRunner
