"""What Maven and Gradle share: choosing a JDK."""

import re
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from curation.environments.declared import ci_versions, pinned_version
from curation.environments.ecosystem import Ecosystem
from curation.environments.failures import SetupFailure
from curation.environments.plan import TOOLCHAIN, EnvironmentPlan, Repair
from curation.environments.toolchains import ToolchainKind, release_days

JDK = ToolchainKind(
    name="java",
    program="javac",
    conda_package="openjdk",
    version_argument="-version",
    releases=release_days("8:2014-03 11:2018-09 17:2021-09 21:2023-09 25:2025-09"),
    catching_up=timedelta(days=365),
    homes=("/usr/lib/jvm/*", "~/.sdkman/candidates/java/*", "~/.jdks/*"),
)
# A downloaded JDK brings its own certificates, which lack any that the machine's owner has added.
_SYSTEM_TRUST_STORES = (Path("/etc/ssl/certs/java/cacerts"), Path("/etc/pki/java/cacerts"))


class JvmEcosystem(Ecosystem):
    toolchain = JDK

    def toolchain_choices(self) -> list[str]:
        declared = pinned_version(self.project, "java", ".java-version", ".sdkmanrc")
        declared = declared or ci_versions(self.project, r"java(?:[-_]?versions?)?|(?:open)?jdk")
        declared = [version.removeprefix("1.") for version in declared]
        return JDK.at_hand_first(JDK.choices(self.project.day, declared), declared)

    def repairs(self, plan: EnvironmentPlan, failure: SetupFailure) -> Iterator[Repair]:
        needed = failure.find(r"(?:invalid (?:target|source) release:|release version) (\d+)")
        needed += [
            str(int(number) - 44) for number in failure.find(r"(?:class file|wrong) version (\d\d)\.0")
        ]
        if failure.find(r"invalid flag: --release|module-info\.java:"):
            needed.append("11")
        current = int(JDK.series_of(plan.toolchain) or 0)
        if needed and max(map(int, needed)) > current:
            later = [series for series in JDK.releases if int(series) >= max(map(int, needed))]
            yield from (Repair(TOOLCHAIN, series) for series in later[:1])
        if failure.find(r"option [\d.]+ is no longer supported|release version [5-7] not supported"):
            earlier = [series for series in JDK.releases if int(series) < (current or 99)]
            yield from (Repair(TOOLCHAIN, series) for series in earlier[-1:])

    def guesses(self, plan: EnvironmentPlan, failure: SetupFailure) -> Iterator[Repair]:
        yield from self.other_toolchains(2)


def trust_store_option() -> str:
    found = [path for path in _SYSTEM_TRUST_STORES if path.exists()]
    return f"-Djavax.net.ssl.trustStore={found[0]}" if found else ""


def modules_of(ecosystem: Ecosystem, build_files: tuple[str, ...]) -> list[str]:
    """The folders of the modules whose tests changed, below the project's folder. Its own is ""."""
    modules = set()
    for path in ecosystem.project.tests:
        source_set = re.match(r"(?:.*?/)?src/", path)
        module = ecosystem.project.nearest(source_set[0], *build_files) if source_set else None
        if module is not None:
            modules.add(module.removeprefix(ecosystem.folder).lstrip("/"))
    return sorted(modules)
