"""Gradle, through the project's wrapper, or else a Gradle of the same major version."""

import posixpath
import re
from collections.abc import Iterator

from curation.environments.ecosystem import Places
from curation.environments.failures import SetupFailure
from curation.environments.jvm import JvmEcosystem, trust_store_option
from curation.environments.plan import EnvironmentPlan, Repair
from curation.environments.toolchains import Toolchain, ToolchainKind, release_days

GRADLE = ToolchainKind(
    name="gradle",
    program="gradle",
    conda_package="gradle",
    releases=release_days("5:2018-11 6:2019-11 7:2021-04 8:2023-02 9:2025-07"),
    homes=("~/.sdkman/candidates/gradle/*",),
)

# A repair, for where the wrapper cannot download the Gradle that it wants.
NO_WRAPPER = "no_wrapper"

_INIT_SCRIPT = """\
allprojects {
    tasks.withType(Test) {
        ignoreFailures = true
        outputs.upToDateWhen { false }
        testLogging { events 'failed'; exceptionFormat = 'full' }
    }
    task('arbFetch') {
        def classpaths = project.provider {
            project.tasks.withType(Test).collect { it.classpath } +
                project.tasks.withType(JavaCompile).collectMany { [it.classpath, it.options.annotationProcessorPath] }
        }
        doLast { classpaths.get().findAll().each { it.files } }
    }
}
"""


class Gradle(JvmEcosystem):
    name = "gradle"
    programs = ("git", "gradle")
    dependency_files = r"[^/]*\.gradle(?:\.kts)?|gradle(?:-wrapper)?\.properties|[^/]*\.versions\.toml"
    package_folder = ".gradle-home"
    writes_to_packages = True
    registry = ("", "https://repo.maven.apache.org/maven2/")
    install_example = 'install = ["gradle testClasses"]'

    def toolchains(self, plan: EnvironmentPlan) -> list[Toolchain]:
        toolchains = super().toolchains(plan)
        if self._uses_wrapper(plan) or plan.settings.install is not None:
            return toolchains
        wrapped = re.search(
            r"gradle-(\d+)\.", self.project.text(self.folder, "gradle/wrapper/gradle-wrapper.properties")
        )
        major = (
            wrapped[1] if wrapped and wrapped[1] in GRADLE.releases else GRADLE.choices(self.project.day)[0]
        )
        return [*toolchains, GRADLE.get(major)]

    def program(self, plan: EnvironmentPlan) -> str:
        return "sh ./gradlew" if self._uses_wrapper(plan) else "gradle"

    def install_steps(self, plan: EnvironmentPlan, toolchain: Toolchain) -> list[str]:
        fetch = f'{self.program(plan)} --no-daemon --init-script "$ARB_OUT/init.gradle" classes arbFetch'
        clean = (
            "find . -type d \\( -name .gradle -o -name build ! -path '*/src/*' \\) -prune -exec rm -rf {} +"
        )
        return [fetch, clean]

    def helper_files(self, plan: EnvironmentPlan) -> dict[str, str]:
        return {"init.gradle": _INIT_SCRIPT}

    def variables(self, plan: EnvironmentPlan, places: Places, toolchain: Toolchain) -> dict[str, str]:
        return {
            "JAVA_HOME": str(toolchain.home),
            "GRADLE_OPTS": trust_store_option(),
            # Gradle writes to its home on every run, and its locks talk over loopback, which sandboxes do not share.
            "GRADLE_USER_HOME": posixpath.join(places.tree, self.folder, self.package_folder),
        }

    def repairs(self, plan: EnvironmentPlan, failure: SetupFailure) -> Iterator[Repair]:
        if self._uses_wrapper(plan) and failure.find(r"org\.gradle\.wrapper|GradleWrapperMain"):
            yield Repair(NO_WRAPPER)
        yield from super().repairs(plan, failure)

    def _uses_wrapper(self, plan: EnvironmentPlan) -> bool:
        return self.project.has(self.folder, "gradlew") and not plan.has(NO_WRAPPER)


ECOSYSTEM = Gradle
