"""Go. A module's versions follow from its go.mod alone, so the day only chooses the toolchain."""

import re
import shlex
from collections.abc import Iterator

from curation.environments.declared import ci_versions, pinned_version
from curation.environments.ecosystem import Ecosystem, Places
from curation.environments.failures import SetupFailure, SetupStage
from curation.environments.plan import TOOLCHAIN, EnvironmentPlan, Repair
from curation.environments.toolchains import Toolchain, ToolchainKind, as_numbers, release_days

GO = ToolchainKind(
    name="go",
    program="go",
    conda_package="go-nocgo",
    version_argument="version",
    releases=release_days(
        "1.16:2021-02 1.17:2021-08 1.18:2022-03 1.19:2022-08 1.20:2023-02 1.21:2023-08 1.22:2024-02 "
        "1.23:2024-08 1.24:2025-02 1.25:2025-08 1.26:2026-02"
    ),
    homes=("/usr/local/go", "/usr/lib/go-*", "~/sdk/go*", "/opt/hostedtoolcache/go/*/*"),
)

# A repair: complete a go.mod that lists too little, or that names what is no longer there.
TIDY = "tidy"

_IMPORT = re.compile(r'(?m)^(?:import|\t)\s*(?:[\w.]+ )?"(\w+\.\w+/[^"]+)"$')


class Go(Ecosystem):
    name = "go"
    toolchain = GO
    programs = ("git", "gcc")
    dependency_files = r"go\.(?:mod|sum|work)"
    install_example = 'install = ["go mod download"]'

    def toolchain_choices(self) -> list[str]:
        least = re.search(r"(?m)^go (\d+\.\d+)", self.project.text(self.folder, "go.mod"))
        minimum = as_numbers(least[1]) if least else ()
        declared = pinned_version(self.project, "golang", ".go-version")
        declared = declared or ci_versions(self.project, r"go(?:lang|[-_]?versions?)?")
        choices = GO.choices(self.project.day, declared, lambda series: as_numbers(series) >= minimum)
        own = GO.installed()
        if own is None or as_numbers(own.version) < minimum:
            return choices or [least[1] if least else ""]
        # Go keeps old code working, so a commit that names no version takes the machine's own.
        return [*choices[:1], "", *choices[1:]] if declared else ["", *choices]

    def install_steps(self, plan: EnvironmentPlan, toolchain: Toolchain) -> list[str]:
        steps = []
        if not self._is_module():
            steps.append(f"rm -rf vendor && go mod init {shlex.quote('github.com/' + self.project.repo)}")
            pins = [f"-require={package.replace('==', '@')}" for package in plan.packages]
            if pins:
                steps.append(f"go mod edit {shlex.join(pins)}")
        if plan.has(TIDY) or not self._is_module():
            steps.append("go mod tidy -e")
        # Old go.mod files list less than later versions of Go want. Listing the tests' imports completes them.
        return [*steps, "go list -e -deps -test ./... > /dev/null && go mod download"]

    def install_inputs(self) -> object:
        """The imports of a project without a go.mod, which decide what must be fetched."""
        if self._is_module():
            return None
        sources = [path for path in self.project.files if path.endswith(".go")]
        return sorted({name for path in sources for name in _IMPORT.findall(self.project.text(path))})

    def packages_command(self) -> str:
        return (
            "" if self._is_module() else "go list -m -f '{{if not .Main}}{{.Path}}=={{.Version}}{{end}}' all"
        )

    def variables(self, plan: EnvironmentPlan, places: Places, toolchain: Toolchain) -> dict[str, str]:
        # Debugging information takes most of the linker's time.
        flags = ["-mod=mod", "-modcacherw", "-ldflags=-w", "-gcflags=-dwarf=false"]
        if as_numbers(toolchain.version) >= (1, 18):
            flags.append("-buildvcs=false")
        return {
            "GOROOT": str(toolchain.home),
            "GOPATH": f"{places.cache}/go",
            "GOCACHE": f"{places.build}/go",
            "GOFLAGS": " ".join(flags),
            "GOTOOLCHAIN": "local",
            "GOWORK": "off",
            # conda-forge's Go would look for conda's own C compiler.
            "CC": "gcc",
            "CXX": "g++",
            "CGO_ENABLED": "1",
            # The compiler spends a third of a short build collecting garbage.
            "GOGC": "400",
        }

    def offline_variables(self) -> dict[str, str]:
        return {"GOPROXY": "off", "GONOSUMDB": "*"}

    def repairs(self, plan: EnvironmentPlan, failure: SetupFailure) -> Iterator[Repair]:
        for version in failure.find(r"requires [gG]o (?:>= )?(\d+\.\d+(?:\.\d+)?)"):
            yield Repair(TOOLCHAIN, version)
        if failure.find(r"missing go\.sum entry|module lookup disabled|cannot find module providing"):
            yield Repair(TIDY)

    def guesses(self, plan: EnvironmentPlan, failure: SetupFailure) -> Iterator[Repair]:
        yield from self.other_toolchains(1)
        if failure.stage == SetupStage.INSTALL:
            yield Repair(TIDY)

    def _is_module(self) -> bool:
        return self.project.has(self.folder, "go.mod")


ECOSYSTEM = Go
