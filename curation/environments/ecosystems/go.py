"""Go. A module's versions follow from its go.mod alone, so the day only chooses the toolchain."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import cached_property

from curation.environments.clock import days_since
from curation.environments.declared import ci_versions, pinned_version
from curation.environments.ecosystem import OUT, Ecosystem, Places
from curation.environments.failures import SetupFailure, SetupStage
from curation.environments.plan import CLOCK, TOOLCHAIN, EnvironmentPlan, Repair
from curation.environments.toolchains import Toolchain, ToolchainKind, as_numbers, release_days
from curation.sandbox.tree import Files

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

# Repairs: fetch every module that go.mod lists; complete one that lists too little, or names what is no longer there.
ALL_MODULES = "all_modules"
TIDY = "tidy"

_IMPORT = re.compile(r'(?m)^(?:import|\t)\s*(?:[\w.]+ )?"(\w+\.\w+/[^"]+)"$')
_NOT_FETCHED = (
    r"missing go\.sum entry|module lookup disabled|cannot find module providing"
    r"|could not create module cache|/pkg/mod/\S+: read-only file system"
)
_READS_CLOCK = re.compile(r"sec, nsec, mono := \w+\(\)")


class Go(Ecosystem):
    name = "go"
    toolchain = GO
    programs = ("git", "gcc")
    dependency_files = r"go\.(?:mod|sum|work|work\.sum)"
    registry = ("GOPROXY", "https://proxy.golang.org")
    install_example = 'install = ["go mod download"]'

    def toolchain_choices(self) -> list[str]:
        """A pinned version, or else the machine's own: Go keeps old code working, and one compiler shares builds."""
        texts = [self.project.text(self.folder, "go.mod"), self.project.text(self._workspace or "go.work")]
        least = max(re.findall(r"(?m)^go (\d+\.\d+)", "\n".join(texts)), key=as_numbers, default="")
        pinned = pinned_version(self.project, "golang", ".go-version")
        declared = pinned or ci_versions(self.project, r"go(?:lang|[-_]?versions?)?")
        declared = [version for version in declared if version.startswith("1.")]
        choices = GO.choices(
            self.project.day, declared, lambda series: as_numbers(series) >= as_numbers(least)
        )
        own = GO.installed()
        if own is None or as_numbers(own.version) < as_numbers(least):
            return choices or [least]
        return [*choices[:1], "", *choices[1:]] if pinned else ["", *choices]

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
        # It also fetches them, and none of the tools and other platforms' modules that `go mod download` would.
        listing = "-deps -test ./... > /dev/null"
        everything = f"go list -e {listing} && go mod download"
        return [*steps, everything if plan.has(ALL_MODULES) else f"go list {listing} || {{ {everything}; }}"]

    def install_inputs(self, plan: EnvironmentPlan, files: Files) -> object:
        """Without a go.mod, the project's imports decide what must be fetched."""
        sources = [] if self._is_module() else [path for path in files if path.endswith(".go")]
        imports = sorted({name for path in sources for name in _IMPORT.findall(files[path].text)})
        return [super().install_inputs(plan, files), imports]

    def helper_files(self, plan: EnvironmentPlan) -> dict[str, str]:
        """Go asks the kernel for the time, past the C library, so its own `time.Now` is built with another day."""
        if not plan.has(CLOCK):
            return {}
        path = GO.get(plan.toolchain).home / "src/time/time.go"
        seconds = timedelta(days=days_since(self.project.day)) // timedelta(seconds=1)
        return {
            "time.go": _READS_CLOCK.sub(rf"\g<0>; sec -= {seconds}", path.read_text(encoding="utf-8")),
            "overlay.json": json.dumps({"Replace": {str(path): f"{OUT}/time.go"}}),
        }

    def clock_toolchains(self) -> list[Toolchain]:
        return []

    def clock_variables(self, toolchains: Sequence[Toolchain]) -> dict[str, str]:
        return {}

    def packages_command(self) -> str:
        return (
            "" if self._is_module() else "go list -m -f '{{if not .Main}}{{.Path}}=={{.Version}}{{end}}' all"
        )

    def variables(self, plan: EnvironmentPlan, places: Places, toolchain: Toolchain) -> dict[str, str]:
        # Debugging information takes most of the linker's time.
        flags = ["-modcacherw", "-ldflags=-w"]
        # Before 1.20 the standard library came compiled.
        flags.append(f"-gcflags={'all=' if as_numbers(toolchain.version) >= (1, 20) else ''}-dwarf=false")
        if as_numbers(toolchain.version) >= (1, 18):
            flags.append("-buildvcs=false")
        if not self._workspace:
            flags.append("-mod=mod")
        if plan.has(CLOCK):
            flags.append(f"-overlay={places.out}/overlay.json")
        return {
            "GOROOT": str(toolchain.home),
            "GOPATH": f"{places.cache}/go",
            "GOCACHE": f"{places.compiled}/go",
            "GOFLAGS": " ".join(flags),
            "GOTOOLCHAIN": "local",
            "GOWORK": f"{places.tree}/{self._workspace}" if self._workspace else "off",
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
        if failure.find(_NOT_FETCHED):
            # Only the fix, or only a file behind a build tag, may import it.
            yield Repair(ALL_MODULES)
            yield Repair(TIDY)

    def guesses(self, plan: EnvironmentPlan, failure: SetupFailure) -> Iterator[Repair]:
        yield from self.other_toolchains(1)
        if failure.stage == SetupStage.INSTALL:
            yield Repair(TIDY)

    @cached_property
    def _workspace(self) -> str:
        """The path of the go.work that lists the module, and so supplies the modules beside it. Blank if none does."""
        for folder in self.project.folders_with(posixpath.join(self.folder, "go.mod"), "go.work"):
            text = re.sub(
                r"(?m)//.*|^\s*replace\s*\([^)]*\)|^.*=>.*", "", self.project.text(folder, "go.work")
            )
            used = {posixpath.normpath(posixpath.join(folder, word.strip('"()'))) for word in text.split()}
            if (self.folder or ".") in used:
                return posixpath.join(folder, "go.work")
        return ""

    def _is_module(self) -> bool:
        return self.project.has(self.folder, "go.mod")


ECOSYSTEM = Go
