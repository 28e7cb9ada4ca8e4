"""Compilers and interpreters: which version suits a commit, and where one is on this machine."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cache
from glob import glob
from pathlib import Path

from curation.core.errors import ServiceError
from curation.environments.conda import conda_prefix, is_downloaded


@dataclass(frozen=True, eq=False)
class ToolchainKind:
    """One compiler or interpreter, in all its versions."""

    name: str
    # The program in its `bin` folder that tells its version.
    program: str
    conda_package: str
    # Further packages that it needs in its own folder.
    companions: Sequence[str] = ()
    version_argument: str = "--version"
    # Each series that arb can run, with the day on which it came out, oldest first.
    releases: Mapping[str, date] = field(default_factory=dict)
    # How long the packages around it take to catch up with a new series.
    catching_up: timedelta = timedelta()
    # Glob patterns of the folders where version managers put it.
    homes: Sequence[str] = ()

    def series_of(self, version: str) -> str:
        """The series of a version: 3.9 for Python 3.9.18, and 20 for Node 20.1.0."""
        length = len(next(iter(self.releases), version).split("."))
        return ".".join(version.split(".")[:length])

    def choices(
        self, day: date, declared: Iterable[str] = (), allows: Callable[[str], bool] = lambda series: True
    ) -> list[str]:
        """The series that suit a commit, best first: those it declares, those of its day, then later ones."""
        known = [series for series in self.releases if allows(series)]
        of_the_day = [series for series in reversed(known) if self.releases[series] + self.catching_up <= day]
        named = {self.series_of(version) for version in declared}
        # The newest comes first, since a project's own tools often need more than the code that it ships.
        tested = [series for series in reversed(known) if series in named and self.releases[series] <= day]
        tested += [series for series in known if series in named]
        beyond_table = [series for series in named if as_numbers(series) > as_numbers([*self.releases][-1])]
        beyond_table.sort(key=as_numbers, reverse=True)
        return list(dict.fromkeys([*filter(allows, beyond_table), *tested, *of_the_day, *known]))

    def at_hand_first(self, choices: Sequence[str], declared: Iterable[str]) -> list[str]:
        """Puts first the choices that the project tests and that need no download."""
        named = {self.series_of(version) for version in declared}
        return sorted(choices, key=lambda series: not (series in named and self.installed(series)))

    def installed(self, version: str = "") -> "Toolchain | None":
        """A local toolchain of that version or series. With no version, it is the one that the user would get."""
        prefix = f"{version}." if version else ""
        return next((found for found in _installed(self) if f"{found.version}.".startswith(prefix)), None)

    def get(self, version: str) -> "Toolchain":
        """That version, from this machine or else from conda-forge. Failing that, another of its series."""
        try:
            return self.installed(version) or self._downloaded_as_series(version) or self.download(version)
        except ServiceError:
            if not version or version == self.series_of(version):
                raise
            return self.get(self.series_of(version))

    def at(self, program: Path, prefix: Path | None = None) -> "Toolchain | None":
        """The toolchain that a program belongs to, if it runs."""
        version = _version_of(program, self.version_argument, prefix)
        return Toolchain(self.name, version, program, prefix) if version else None

    def _downloaded_as_series(self, version: str) -> "Toolchain | None":
        """A proof asks for a series, and records the exact version that it got."""
        series = self.series_of(version)
        found = (
            self.download(series) if series != version and is_downloaded(self.conda_package, series) else None
        )
        return found if found and found.version == version else None

    def download(self, version: str) -> "Toolchain":
        prefix = conda_prefix(self.conda_package, version, self.companions)
        toolchain = self.at((prefix / "bin" / self.program).resolve(), prefix)
        if toolchain is None:
            raise ServiceError(f"conda-forge's {self.name} {version} does not run on this machine")
        return toolchain


@dataclass(frozen=True)
class Toolchain:
    name: str
    version: str
    program: Path
    # The folder that arb downloaded it into, if it did.
    prefix: Path | None = None

    @property
    def home(self) -> Path:
        return self.program.parent.parent


def as_numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version))


def release_days(text: str) -> dict[str, date]:
    """The release day of each series in a text such as `3.9:2020-10 3.10:2021-10`."""
    pairs = [entry.split(":") for entry in text.split()]
    return {series: date.fromisoformat(f"{month}-15") for series, month in pairs}


@cache
def _installed(kind: ToolchainKind) -> list[Toolchain]:
    programs = [shutil.which(kind.program)]
    programs += [shutil.which(kind.program.rstrip("3") + series) for series in kind.releases]
    for pattern in kind.homes:
        homes = glob(os.path.expanduser(pattern))  # noqa: PTH111, PTH207
        programs += [f"{home}/bin/{kind.program}" for home in sorted(homes, reverse=True)]
    real = [Path(program).resolve() for program in programs if program and Path(program).exists()]
    found = [kind.at(program) for program in dict.fromkeys(real) if not _is_shim(program)]
    return [toolchain for toolchain in found if toolchain]


def _is_shim(program: Path) -> bool:
    """Whether the program is a version manager's shim, which needs the user's home folder to find the real one."""
    return (
        program.parent.name == "shims"
        or program.with_name("rustup").exists()
        or program.stem in ("mise", "volta-shim")
    )


def _version_of(program: Path, argument: str, prefix: Path | None) -> str:
    """The version of a released toolchain, or "" for one that does not run or is a preview."""
    # The user's own variables, such as GOFLAGS, may be meant for another version.
    folders = [str(prefix / "bin")] if prefix else []
    variables = {"PATH": os.pathsep.join([*folders, os.environ.get("PATH", os.defpath)])}
    try:
        done = subprocess.run(
            [program, argument], capture_output=True, text=True, timeout=60, env=variables, cwd="/"
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    version = re.search(
        r"(\d+(?:\.\d+)+|(?<=javac )\d+)(-nightly|-beta|[ab]\d|rc\d)?", done.stdout or done.stderr
    )
    if done.returncode or not version or version[2]:
        return ""
    # Java 8 calls itself 1.8.0.
    return "8" if program.name == "javac" and version[1].startswith("1.8") else version[1]
