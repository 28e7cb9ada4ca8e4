"""Maven. A POM names exact versions, so the day only chooses the JDK."""

import re
import shlex
from collections.abc import Iterator

from curation.environments import trimming
from curation.environments.ecosystem import Places
from curation.environments.failures import SetupFailure
from curation.environments.jvm import JvmEcosystem, modules_of, trust_store_option
from curation.environments.plan import ADD_PACKAGE, EnvironmentPlan, Repair
from curation.environments.toolchains import Toolchain, ToolchainKind
from curation.sandbox.tree import Edits, Files, edited

MAVEN = ToolchainKind(name="maven", program="mvn", conda_package="maven")

# A repair: pass `-D<value>.skip=true`.
SKIP_PLUGIN = "skip_plugin"

# Checks that say nothing of behaviour, and that often want git or the network.
_SKIPPED = "checkstyle enforcer rat spotless.check jacoco animal.sniffer license maven.gitcommitid".split()
# As Surefire 3 and Surefire 2 name it.
_NOT_DOWNLOADED = r"(?:in offline mode and the artifact|\[ERROR\] \d+\)) ([\w.-]+:[\w.-]+:jar:[\w.-]+)"
_COMPILED = re.compile(r"(?:.*/)?target/(?:(?:test-)?classes|maven-status|generated-[\w-]+)/.*")
_ESSENTIAL = ("compiler", "surefire", "resources")


class Maven(JvmEcosystem):
    name = "maven"
    dependency_files = r"pom\.xml"
    registry = ("", "https://repo.maven.apache.org/maven2/")
    install_example = 'install = ["mvn --batch-mode test-compile"]'

    def toolchains(self, plan: EnvironmentPlan) -> list[Toolchain]:
        return [*super().toolchains(plan), MAVEN.get("")]

    def install_steps(self, plan: EnvironmentPlan, toolchain: Toolchain) -> list[str]:
        maven = shlex.join(["mvn", *self.options(plan)])
        # Surefire fetches its provider only to run tests, so it is given a JVM that runs nothing.
        idle_jvm = 'mkdir -p "$ARB_OUT/bin" && ln -s /bin/true "$ARB_OUT/bin/java"'
        # The old code may not compile with the new POM, which must not keep the plug-ins from being fetched.
        lenient = "-Dmaven.compiler.failOnError=false -Dmaven.test.failure.ignore=true"
        # The idle JVM fails the first module that has tests, and later modules have plug-ins of their own.
        lenient += " --fail-never"
        fetch = f'{maven} test {lenient} -Djvm="$ARB_OUT/bin/java" -DforkCount=1 > "$ARB_OUT/log" 2>&1'
        verdict = (
            'cat "$ARB_OUT/log"; grep -qE "BUILD SUCCESS|Failed to execute goal \\S*surefire" "$ARB_OUT/log"'
        )
        clean = "find . -type d -name target -exec test -f {}/../pom.xml \\; -prune -exec rm -rf {} +"
        added = [
            f"mvn --batch-mode --non-recursive dependency:get -Dartifact={shlex.quote(artifact)}"
            for artifact in plan.added_packages
        ]
        return [f"{idle_jvm} && {{ {fetch}; {verdict}; }}", *added, clean]

    def files_to_install_from(self) -> Files:
        """Maven fetches a plug-in only when the build reaches it, and the new tests may not compile without the fix."""
        project = self.project
        return edited(project.files, {path: project.old_tests.get(path) for path in project.tests})

    def left_out(self) -> Edits:
        return trimming.of_maven(self.project)

    def is_kept_for_repeats(self, path: str) -> bool:
        return _COMPILED.fullmatch(path) is not None

    def options(self, plan: EnvironmentPlan) -> list[str]:
        """Maven's options for the modules whose tests changed."""
        options = ["--batch-mode", "--no-transfer-progress"]
        modules = modules_of(self, ("pom.xml",))
        if modules and all(modules):
            options += ["--projects", ",".join(modules), "--also-make"]
        poms = "".join(
            self.project.text(path) for path in self.project.files if self.is_dependency_file(path)
        )
        skipped = [name for name in _SKIPPED if "<parent>" in poms or name.partition(".")[0] in poms]
        return [*options, *(f"-D{name}.skip=true" for name in [*skipped, *plan.values(SKIP_PLUGIN)])]

    def variables(self, plan: EnvironmentPlan, places: Places, toolchain: Toolchain) -> dict[str, str]:
        # The quick JIT suits short builds, and javac needs a deep stack for long expressions.
        speed = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx2g -Xss16m"
        return {
            "JAVA_HOME": str(toolchain.home),
            "MAVEN_OPTS": f"-Dmaven.repo.local={places.cache}/maven {speed} {trust_store_option()}",
        }

    def repairs(self, plan: EnvironmentPlan, failure: SetupFailure) -> Iterator[Repair]:
        yield from super().repairs(plan, failure)
        # Where no test compiled without the fix, Surefire had no reason to fetch its provider.
        for artifact in failure.find(_NOT_DOWNLOADED):
            yield Repair(ADD_PACKAGE, artifact.replace(":jar:", ":"))
        for plugin in failure.find(r"Failed to execute goal [\w.-]+:([\w.-]+):"):
            name = re.sub(r"^maven-|(?:-maven)?-plugin$", "", plugin)
            if name not in _ESSENTIAL:
                yield Repair(SKIP_PLUGIN, name)
                yield Repair(SKIP_PLUGIN, f"maven.{name}")


ECOSYSTEM = Maven
