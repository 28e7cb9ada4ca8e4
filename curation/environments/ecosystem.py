"""What an ecosystem must tell us. It writes commands and reads failures; it runs nothing itself."""

import posixpath
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import ClassVar

from curation.core.plugins import discover
from curation.environments.failures import SetupFailure
from curation.environments.plan import ANY_DAY, DAYS_LATER, TOOLCHAIN, EnvironmentPlan, Repair
from curation.environments.project import Project
from curation.environments.toolchains import Toolchain, ToolchainKind


@dataclass(frozen=True)
class Places:
    """Folders as the commands see them. Each is also in a variable, such as $ARB_ENV."""

    tree: str
    # What the install makes outside the tree. Tests can only read it.
    env: str
    # The repository's downloaded packages. Tests can only read them.
    cache: str
    # The caches of installers, which may hold builds of later commits, and which tests do not see.
    downloads: str
    # A build folder that no other job uses at the same time.
    build: str
    # Files that arb hands to one command, and its reports.
    out: str


class Ecosystem(ABC):
    name: ClassVar[str]
    toolchain: ClassVar[ToolchainKind]
    # Other programs of the machine that installs and tests may call.
    programs: ClassVar[tuple[str, ...]] = ("git", "cc")
    # A pattern for the paths of the files that say what must be installed.
    dependency_files: ClassVar[str]
    # The name of the folders in which an install leaves packages inside the tree.
    package_folder: ClassVar[str] = ""
    # The endings of files whose compiled form is trusted while their size and their time to the second are the same.
    dated_by_content: ClassVar[tuple[str, ...]] = ()
    # The install builds the project into the environment, so a rebuild must be able to write there.
    installs_project: ClassVar[bool] = False
    # A `[tests]` line that shows how such a project is installed by hand.
    install_example: ClassVar[str]

    def __init__(self, project: Project, folder: str = ""):
        self.project = project
        # Where the project's manifest is, which in a monorepo is not the top.
        self.folder = folder

    @abstractmethod
    def toolchain_choices(self) -> list[str]:
        """The versions that suit the commit, best first. A blank one is the machine's own."""

    @abstractmethod
    def install_steps(self, plan: EnvironmentPlan, toolchain: Toolchain) -> list[str]:
        """Shell commands, which have the network and start in the project's folder."""

    @abstractmethod
    def variables(self, plan: EnvironmentPlan, places: Places, toolchain: Toolchain) -> dict[str, str]:
        """Environment variables, for installs and tests alike."""

    @abstractmethod
    def repairs(self, plan: EnvironmentPlan, failure: SetupFailure) -> Iterator[Repair]:
        """The repairs that the failure itself points to."""

    def guesses(self, plan: EnvironmentPlan, failure: SetupFailure) -> Iterator[Repair]:
        """Repairs that are worth a try when the failure points to none."""
        yield from self.other_toolchains(1)

    def first_plan(self) -> EnvironmentPlan:
        settings = self.project.settings
        # Install commands that someone wrote were written for the machine's own toolchain.
        by_hand = settings.install is not None or settings.python is not None
        return EnvironmentPlan(
            ecosystem=self.name,
            toolchain=settings.toolchain or ("" if by_hand else self.toolchain_choices()[0]),
            as_of=None if by_hand else self.project.packages_day,
            settings=settings,
        )

    def toolchains(self, plan: EnvironmentPlan) -> list[Toolchain]:
        """The plan's toolchain, and then any others that its commands need."""
        return [self.toolchain.get(plan.toolchain)]

    def exposed(self) -> list[Path]:
        """Files of arb's own that its commands call."""
        return []

    def custom_steps(self, commands: Sequence[str], toolchain: Toolchain) -> list[str]:
        """The install of a repository that names its own commands."""
        return list(commands)

    def helper_files(self, plan: EnvironmentPlan) -> dict[str, str]:
        """Files that every command finds in $ARB_OUT."""
        return {}

    def offline_variables(self) -> dict[str, str]:
        """What keeps its tools from looking for the network once the install is done."""
        return {}

    def packages_command(self) -> str:
        """A shell command that prints one `name==version` a line, where a lock file may not say them."""
        return ""

    def install_inputs(self) -> object:
        """What the install depends on, besides its commands and the dependency files."""
        return None

    def build_steps(self, plan: EnvironmentPlan, made_by_install: Sequence[str]) -> list[str]:
        """Shell commands that bring what is built from the sources up to date. They have no network."""
        return []

    def is_build_input(self, path: str) -> bool:
        return True

    def is_shared(self, repair: Repair) -> bool:
        """Whether neighbouring commits need this repair too, whichever tests they run."""
        return True

    @classmethod
    def is_dependency_file(cls, path: str) -> bool:
        return re.fullmatch(rf"(?:.*/)?(?:{cls.dependency_files})", path) is not None

    def in_folder(self, command: str) -> str:
        return in_folder(self.folder, command)

    def other_toolchains(self, count: int) -> Iterator[Repair]:
        """The next best versions, unless the repository's settings name one."""
        if not (self.project.settings.toolchain or self.project.settings.python):
            for version in self.toolchain_choices()[1 : 1 + count]:
                yield Repair(TOOLCHAIN, version)

    def later_days(self, plan: EnvironmentPlan) -> Iterator[Repair]:
        """Ever later packages: those of the commit's own day, of half a year on, and of today."""
        if plan.as_of is None:
            return
        for days in (1, 180):
            if (plan.as_of - self.project.day).days < days:
                yield Repair(DAYS_LATER, str(days))
        yield Repair(ANY_DAY)


@cache
def ecosystems() -> dict[str, type[Ecosystem]]:
    return {kind.name: kind for kind in discover("curation.environments.ecosystems", "ECOSYSTEM")}


def in_folder(folder: str, command: str) -> str:
    """A shell command that runs in a folder of the tree."""
    return f"cd {shlex.quote(as_argument(folder))} && {command}" if folder else command


def as_argument(path: str) -> str:
    """A relative path that no program takes for an option."""
    return posixpath.join(".", path) if path.startswith(("-", "@", "+")) else path
