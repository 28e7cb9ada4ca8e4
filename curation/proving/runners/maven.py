import shlex
from collections.abc import Sequence

from curation.proving.jvm import JvmRunner
from curation.proving.runner import Places, Setup

# Checks that say nothing of behaviour, and that often want git or the network.
_SKIPPED = (
    "checkstyle",
    "enforcer",
    "rat",
    "spotless.check",
    "jacoco",
    "animal.sniffer",
    "license",
    "maven.gitcommitid",
)


class Maven(JvmRunner):
    name = "maven"
    programs = ("mvn", "java")
    version_command = "mvn --batch-mode --version | head -n 1; java -version 2>&1 | head -n 1"
    dependency_files = r"pom\.xml"
    build_files = ("pom.xml",)
    report_files = r"(?:.*/)?target/surefire-reports/TEST-.*\.xml"
    compile_failure = r"COMPILATION ERROR|Compilation failure"

    def setups(self) -> list[Setup]:
        # Surefire fetches its provider only to run tests, so it is given a JVM that runs nothing.
        idle_jvm = 'mkdir -p "$ARB_OUT/bin" && ln -s /bin/true "$ARB_OUT/bin/java"'
        options = shlex.join(self._options())
        fetch_provider = f'mvn {options} test -Djvm="$ARB_OUT/bin/java" -DforkCount=1 || true'
        return [Setup([f"mvn {options} test-compile", idle_jvm, fetch_provider])]

    def environment(self, places: Places) -> dict[str, str]:
        # The quick JIT suits short builds, and javac needs a deep stack for long expressions.
        return {
            "MAVEN_OPTS": f"-Dmaven.repo.local={places.cache}/maven -XX:TieredStopAtLevel=1 -Xmx2g -Xss16m"
        }

    def plain_command(self) -> list[str]:
        return ["mvn", "test", f"-Dtest={','.join(name.rpartition('.')[2] for name in self.classes())}"]

    def command(self, setup: Setup, places: Places, only: Sequence[str]) -> str:
        selection = f"-Dtest={','.join(self.selection(only, '#'))}"
        lenient = (
            "-DfailIfNoTests=false",
            "-Dsurefire.failIfNoSpecifiedTests=false",
            "-Dmaven.test.failure.ignore=true",
        )
        return self.shell("mvn", "--offline", *self._options(), "test", selection, *lenient)

    def _options(self) -> list[str]:
        modules = ["--projects", ",".join(self.modules()), "--also-make"] if all(self.modules()) else []
        return [
            "--batch-mode",
            "--no-transfer-progress",
            *modules,
            *(f"-D{check}.skip=true" for check in _SKIPPED),
        ]


RUNNER = Maven
