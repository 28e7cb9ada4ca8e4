from collections.abc import Sequence

from curation.proving.jvm import JvmRunner
from curation.proving.runner import Places, Setup

_INIT_SCRIPT = """\
allprojects {
    tasks.withType(Test) {
        ignoreFailures = true
        outputs.upToDateWhen { false }
        testLogging { events 'failed'; exceptionFormat = 'full' }
    }
    task('arbFetch') {
        def classpaths = project.provider { project.tasks.withType(Test).collect { it.classpath } }
        doLast { classpaths.get().each { it.files } }
    }
}
"""


class Gradle(JvmRunner):
    name = "gradle"
    programs = ("java", "gradle")
    version_command = "java -version 2>&1 | head -n 1"
    dependency_files = r".*\.gradle(?:\.kts)?|gradle(?:-wrapper)?\.properties|.*\.versions\.toml"
    build_files = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
    report_files = r"(?:.*/)?build/test-results/.*/TEST-.*\.xml"
    compile_failure = r"Compilation (?:failed|error)"

    installs_into_build = True

    def applies(self) -> bool:
        return super().applies() and "pom.xml" not in self.project.files

    def setups(self) -> list[Setup]:
        """The project's wrapper, which downloads the version it wants; else the Gradle that is installed."""
        programs = ["sh ./gradlew", "gradle"] if "gradlew" in self.project.files else ["gradle"]
        fetch = '--no-daemon --init-script "$ARB_OUT/init.gradle" testClasses arbFetch'
        return [Setup([f"{program} {fetch}"], options=[program]) for program in programs]

    def custom_setup(self, commands: Sequence[str]) -> Setup:
        return Setup(commands, options=self.setups()[0].options)

    def environment(self, places: Places) -> dict[str, str]:
        # Gradle's locks talk over loopback, which sandboxes do not share, so each job has a home of its own.
        return {"GRADLE_USER_HOME": f"{places.build}/gradle"}

    def helper_files(self, only: Sequence[str]) -> dict[str, str]:
        return {"init.gradle": _INIT_SCRIPT}

    def plain_command(self) -> list[str]:
        return ["gradle", "test", *(f"--tests={name}" for name in self.classes())]

    def command(self, setup: Setup, places: Places, only: Sequence[str]) -> str:
        options = (
            "--offline",
            "--no-daemon",
            "--console=plain",
            "--continue",
            "--init-script",
            f"{places.out}/init.gradle",
        )
        filters = [part for name in self.selection(only, ".") for part in ("--tests", name)]
        tasks = (":".join(["", *filter(None, module.split("/")), "test"]) for module in self.modules())
        return self.shell(setup.options[0], *options, *(part for task in tasks for part in (task, *filters)))


RUNNER = Gradle
