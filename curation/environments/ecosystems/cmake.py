"""C and C++ built by CMake. An install only fetches what the project's own build would download."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from functools import cached_property

from curation.environments import trimming
from curation.environments.ecosystem import Places
from curation.environments.failures import SetupFailure, SetupStage
from curation.environments.native import SOURCES, NativeEcosystem
from curation.environments.plan import ADD_PACKAGE, WHOLE_TREE, EnvironmentPlan, Repair
from curation.environments.toolchains import Toolchain, ToolchainKind
from curation.languages.file_kinds import Role
from curation.sandbox.tree import Edits

CMAKE = ToolchainKind(name="cmake", program="cmake", conda_package="cmake")
NINJA = ToolchainKind(name="ninja", program="ninja", conda_package="ninja")

# Repairs
NEWEST_CMAKE = "newest_cmake"
NO_DOWNLOADS = "no_downloads"
STANDARD = "standard"

_OPTION = re.compile(r'(?im)^\s*(?:cmake_dependent_)?option\s*\(\s*(\w+)\s+"([^"]*)"')
_NAMES_TESTS = re.compile(r"(?i)(?:[a-z0-9]+_)?(?:(?:BUILD|ENABLE|WITH)_?)?(?:UNIT_?)?TEST(?:S|ING)?")
_DESCRIBES_TESTS = re.compile(r"(?i)(?:build|enable|compile) (?:the )?(?:unit[ -]?)?tests\b")
_NAMES_EXTRAS = re.compile(r"(?i)(?:\w+_)?(?:WERROR|WARNINGS_AS_ERRORS|DOCS?|BENCHMARKS?)")
# From so many source files on, it pays to compile them in batches, which read their headers once.
_MANY_SOURCES = 60
# Later runs have no network, so they are told where the first one has put its downloads.
_NOTE_DOWNLOADS = """\
for folder in "$ARB_ENV"/first/_deps/*-src; do
    name=$(basename "$folder" -src | tr a-z A-Z)
    [ -e "$folder"/CMakeLists.txt -o -e "$folder"/include ] &&
        echo "set(FETCHCONTENT_SOURCE_DIR_$name \\"$folder\\" CACHE PATH \\"\\")"
done > "$ARB_ENV/downloads.cmake"; true"""


class CMake(NativeEcosystem):
    name = "cmake"
    dependency_files = r"CMakeLists\.txt|(?i:cmake)/[^/]*\.cmake"
    install_example = 'packages = ["zlib"]  # libraries from conda-forge'

    def toolchains(self, plan: EnvironmentPlan) -> list[Toolchain]:
        cmake = CMAKE.download("") if plan.has(NEWEST_CMAKE) else CMAKE.get("")
        return [*self.compilers(plan), cmake, NINJA.get(""), *self.libraries(plan)]

    def install_steps(self, plan: EnvironmentPlan, toolchain: Toolchain) -> list[str]:
        if not re.search(r"(?i)FetchContent_Declare|CPMAddPackage", self._lists) or plan.has(NO_DOWNLOADS):
            return []
        # Without the fix a source file may be missing, which must not keep the rest from being fetched.
        first = f'cmake -S . -B "$ARB_ENV/first" -G Ninja {shlex.join(self.options(plan))}'
        return [f"{first}; {_NOTE_DOWNLOADS}"]

    def options(self, plan: EnvironmentPlan) -> list[str]:
        """CMake's options for a quick build that has the tests."""
        switches = {"BUILD_TESTING": "ON"}
        for name, description in _OPTION.findall(self._lists):
            if _NAMES_TESTS.fullmatch(name) or _DESCRIBES_TESTS.match(description):
                switches[name] = "ON"
            elif _NAMES_EXTRAS.fullmatch(name):
                switches[name] = "OFF"
        switches["CMAKE_BUILD_TYPE"] = "Debug"
        if plan.has(STANDARD):
            switches["CMAKE_CXX_STANDARD"] = plan.values(STANDARD)[-1]
        if plan.has(NO_DOWNLOADS):
            switches["FETCHCONTENT_TRY_FIND_PACKAGE_MODE"] = "ALWAYS"
        if self._is_large and not plan.has(WHOLE_TREE):
            switches |= {"CMAKE_UNITY_BUILD": "ON", "CMAKE_UNITY_BUILD_BATCH_SIZE": "32"}
        return [f"-D{name}={value}" for name, value in switches.items()]

    def variables(self, plan: EnvironmentPlan, places: Places, toolchain: Toolchain) -> dict[str, str]:
        variables = super().variables(plan, places, toolchain)
        for language, name in (("C", "CC"), ("CXX", "CXX")):
            if variables[name].startswith("ccache "):
                variables[name] = variables[name].removeprefix("ccache ")
                variables[f"CMAKE_{language}_COMPILER_LAUNCHER"] = "ccache"
        # CMake 4 refuses a project that asks for less.
        return variables | {"CMAKE_POLICY_VERSION_MINIMUM": "3.5"}

    def left_out(self) -> Edits:
        return trimming.of_native(self.project)

    def has_shortcuts(self) -> bool:
        return self._is_large or super().has_shortcuts()

    def repairs(self, plan: EnvironmentPlan, failure: SetupFailure) -> Iterator[Repair]:
        if failure.find(r"CMake [\d.]+ or higher is required"):
            yield Repair(NEWEST_CMAKE)
        if failure.find(r"(?i)Build step for \S+ failed|failed to clone|download failed"):
            yield Repair(NO_DOWNLOADS)
            yield from (Repair(ADD_PACKAGE, "gtest") for _ in failure.find("googletest"))
        missing = r'configuration file (?:provided by|for package)\s+"(\w+)"|CMake Error[^:]*:[^:]*:\s+Could NOT find (\w+)'
        for names in failure.find(missing):
            yield Repair(ADD_PACKAGE, "".join(names).lower())

    def guesses(self, plan: EnvironmentPlan, failure: SetupFailure) -> Iterator[Repair]:
        if failure.stage == SetupStage.TESTS and not failure.tests_ran:
            # Tests behind a later standard are left out in silence.
            yield Repair(STANDARD, "20")
        yield from self.other_toolchains(1)

    @cached_property
    def _lists(self) -> str:
        """The project's own build files, without those of what it carries along."""
        paths = [path for path in sorted(self.project.files) if self.is_dependency_file(path)]
        own = self.project.roles.having(set(Role) - {Role.GENERATED}, paths)
        return "\n".join(
            self.project.text(path) for path in own if path.startswith(posixpath.join(self.folder, ""))
        )

    @cached_property
    def _is_large(self) -> bool:
        sources = [path for path in self.project.files if path.endswith(SOURCES[1:])]
        return len(self.project.roles.having([Role.SOURCE], sources)) >= _MANY_SOURCES


ECOSYSTEM = CMake
