"""Gradle's test task."""

from collections.abc import Sequence

from curation.environments.ecosystems.gradle import Gradle
from curation.environments.environment import Environment
from curation.environments.jvm import modules_of
from curation.proving.runner import TestCommand
from curation.proving.runners._jvm import JvmRunner


class GradleRunner(JvmRunner):
    name = "gradle"
    ecosystem_kind = Gradle
    build_files = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
    report_files = r"(?:.*/)?build/test-results/.*/TEST-.*\.xml"
    compile_failure = r"Compilation (?:failed|error)"
    crash = r"Gradle Test Executor \d+' finished with non-zero exit"

    def commands(self, environment: Environment, only: Sequence[str]) -> list[TestCommand]:
        filters = [f"--tests={name}" for name in self.selection(only, ".")]
        arguments = ["--continue"]
        for module in modules_of(self.ecosystem, self.build_files) or [""]:
            arguments += [":".join(["", *filter(None, module.split("/")), "test"]), *filters]
        reporting = [
            "--offline",
            "--no-daemon",
            "--console=plain",
            f"--init-script={environment.places.out}/init.gradle",
        ]
        gradle = Gradle(self.project, self.ecosystem.folder).program(environment.plan)
        script = self.ecosystem.in_folder(self.program(gradle, *reporting, *arguments))
        return [TestCommand(script, self.ecosystem.in_folder(self.program(gradle, *arguments)), only=only)]


RUNNER = GradleRunner
