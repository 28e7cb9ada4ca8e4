"""What an ecosystem must tell us. It writes commands and reads failures; it runs nothing itself."""

import posixpath
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import ClassVar

from curation.core.plugins import discover
from curation.environments import clock
from curation.environments.failures import SetupFailure
from curation.environments.plan import (
    ANY_DAY,
    CLOCK,
    DAYS_LATER,
    TOOLCHAIN,
    WHOLE_TREE,
    EnvironmentPlan,
    Repair,
)
from curation.environments.project import Project
from curation.environments.toolchains import Toolchain, ToolchainKind
from curation.sandbox.host import mirror_settings
from curation.sandbox.tree import Edits, Files, content_digest

# In a helper file, this stands for the path of the folder that the file is in.
OUT = "@ARB_OUT@"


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
    # Caches of compilers that know their files by content, and that all of the repository's jobs share.
    compiled: str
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
    # The tool itself writes there on every run, so a change is no test's doing.
    writes_to_packages: ClassVar[bool] = False
    # The endings of files whose compiled form is trusted while their size and their time to the second are the same.
    dated_by_content: ClassVar[tuple[str, ...]] = ()
    # The install builds the project into the environment, so a rebuild must be able to write there.
    installs_project: ClassVar[bool] = False
    # What a build leaves in the tree stays there, and the build tool tells by file times what is stale.
    builds_in_tree: ClassVar[bool] = False
    # The variable that names a mirror of its registry, and the registry's own address.
    registry: ClassVar[tuple[str, str]] = ("", "")
    # A `[tests]` line that shows how such a project is installed by hand.
    install_example: ClassVar[str]

    def __init__(self, project: Project, folder: str = "", tool: str = ""):
        self.project = project
        # The name of the runner that the environment is for.
        self.tool = tool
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

    def host_programs(self) -> list[str]:
        """`programs`, and those that the repository's own commands start with."""
        settings = self.project.settings
        commands = [*(settings.install or ()), *(settings.build or ()), settings.command or ""]
        called = re.findall(r"(?:^|[;&|\n]) *(?:\w+=\S* +)*([\w.+-]+)(?= |$)", "\n".join(commands))
        return [*self.programs, *called]

    def exposed(self) -> list[Path]:
        """Files of arb's own that its commands call."""
        return []

    def custom_steps(self, commands: Sequence[str], toolchain: Toolchain) -> list[str]:
        """The install of a repository that names its own commands."""
        return list(commands)

    def helper_files(self, plan: EnvironmentPlan) -> dict[str, str]:
        """Files that every command finds in $ARB_OUT."""
        return {}

    def online_variables(self) -> dict[str, str]:
        """What tells its tools of the mirrors that the user has named in another tool's variables."""
        return {}

    def offline_variables(self) -> dict[str, str]:
        """What keeps its tools from looking for the network once the install is done."""
        return {}

    def packages_command(self) -> str:
        """A shell command that prints one `name==version` a line, where a lock file may not say them."""
        return ""

    def install_inputs(self, plan: EnvironmentPlan, files: Files) -> object:
        """What an install from these files depends on, besides its commands. Commits that agree in it share one."""
        return content_digest(files, self.is_dependency_file)

    def files_to_install_from(self) -> Files:
        return self.project.files

    def left_out(self) -> Edits:
        """Edits that take from the tree what is slow to build, and what the changed tests do not need."""
        return {}

    def has_shortcuts(self) -> bool:
        """Whether the repair `whole_tree` would change anything."""
        return bool(self.trimming)

    def is_kept_for_repeats(self, path: str) -> bool:
        """Whether a file that a run has made can serve the next run of the same tree."""
        return False

    def clock_toolchains(self) -> list[Toolchain]:
        """What sets the tests' clock back."""
        return [clock.faketime()]

    def clock_variables(self, toolchains: Sequence[Toolchain]) -> dict[str, str]:
        return clock.faketime_variables(toolchains[-1], self.project.day)

    def build_steps(self, plan: EnvironmentPlan, made_by_install: Sequence[str]) -> list[str]:
        """Shell commands that bring what is built from the sources up to date. They have no network."""
        return []

    def is_build_input(self, path: str) -> bool:
        return True

    def is_shared(self, repair: Repair) -> bool:
        """Whether neighbouring commits need this repair too, whichever tests they run."""
        return repair.kind not in (WHOLE_TREE, CLOCK)

    @cached_property
    def trimming(self) -> Edits:
        """`left_out`, unless the repository's own commands may need any of it."""
        settings = self.project.settings
        return {} if settings.command or settings.build or settings.install is not None else self.left_out()

    def registry_url(self) -> str:
        variable, usual = self.registry
        named = {name.upper(): value for name, value in (mirror_settings() | self.online_variables()).items()}
        return re.split(r"[,|]", named.get(variable, usual))[0]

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
