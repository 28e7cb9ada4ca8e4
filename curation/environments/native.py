"""What CMake and the autotools share: a compiler, and a cache for what it makes."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from curation.core.errors import ArbError
from curation.environments.conda import conda_prefix, toolchains_home
from curation.environments.ecosystem import Ecosystem, Places
from curation.environments.failures import SetupFailure
from curation.environments.plan import EnvironmentPlan, Repair
from curation.environments.toolchains import Toolchain, ToolchainKind, release_days

GCC = ToolchainKind(
    name="gcc",
    program="g++",
    conda_package="gxx",
    releases=release_days("9:2019-05 10:2020-05 11:2021-04 12:2022-05 13:2023-04 14:2024-05 15:2025-04"),
)
_CCACHE = ToolchainKind(name="ccache", program="ccache", conda_package="ccache")
SOURCES = (".c", ".cc", ".cpp", ".cxx")


class NativeEcosystem(Ecosystem):
    toolchain = GCC
    programs = ("git", "make", "python3", "perl", "pkg-config")

    def toolchain_choices(self) -> list[str]:
        """The machine's own compiler, and then that of the day, which forgives what later ones refuse."""
        of_the_day = GCC.choices(self.project.day)[:1]
        own = GCC.installed()
        return (
            ["", *(series for series in of_the_day if series != GCC.series_of(own.version))]
            if own
            else of_the_day
        )

    def compilers(self, plan: EnvironmentPlan) -> list[Toolchain]:
        return [GCC.get(plan.toolchain), *_ccache(toolchains_home())]

    def variables(self, plan: EnvironmentPlan, places: Places, toolchain: Toolchain) -> dict[str, str]:
        launcher = "ccache " if _ccache(toolchains_home()) else ""
        libraries = [library.home for library in self.libraries(plan)]
        return {
            "CC": f"{launcher}{toolchain.home}/bin/gcc",
            "CXX": f"{launcher}{toolchain.home}/bin/g++",
            # A proof compiles far longer than it runs, and warnings that old code denies have multiplied since.
            "CFLAGS": "-O0 -w",
            "CXXFLAGS": "-O0 -w",
            "CMAKE_PREFIX_PATH": ":".join(map(str, libraries)),
            "PKG_CONFIG_PATH": ":".join(f"{home}/lib/pkgconfig" for home in libraries),
            "CCACHE_DIR": f"{places.compiled}/ccache",
            "CCACHE_MAXSIZE": "2G",
            "CCACHE_DEPEND": "1",
            # Every file of the tree has just been written.
            "CCACHE_SLOPPINESS": "include_file_mtime,include_file_ctime",
        }

    def libraries(self, plan: EnvironmentPlan) -> list[Toolchain]:
        """Returns the packages of conda-forge that the settings or a repair have added."""
        names = [name for name in plan.added_packages if re.fullmatch(r"\w[\w.+-]*(?:=[\d.]+)?", name)]
        prefixes = {name: conda_prefix(*name.partition("=")[::2]) for name in names}
        return [Toolchain(name, "", prefix / "bin" / name, prefix) for name, prefix in prefixes.items()]

    def repairs(self, plan: EnvironmentPlan, failure: SetupFailure) -> Iterator[Repair]:
        yield from ()


@cache
def _ccache(_: Path) -> Sequence[Toolchain]:
    """Proofs are only slower without it, so a machine that cannot get it asks once."""
    with suppress(ArbError):
        return [_CCACHE.get("")]
    return []
