"""What a test tool must tell us. A runner builds commands and reads results; it runs nothing itself."""

import posixpath
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import ClassVar

from curation.core.errors import DataError
from curation.core.jsonl import Json
from curation.core.plugins import discover
from curation.sandbox.tree import Files, walk

_MAX_REPORT_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Project:
    repo: str
    # The tree with the whole fix.
    files: Files
    # The test files and fixtures that the fix touches.
    tests: Sequence[str]
    # The `[tests]` table of the repository's settings.
    settings: Json = field(default_factory=dict)

    def text(self, path: str) -> str:
        return self.files[path].text if path in self.files else ""

    def nearest(self, path: str, *names: str) -> str | None:
        """The closest folder at or above the path's that holds one of the named files."""
        while path:
            path = posixpath.dirname(path)
            if any(posixpath.join(path, name) in self.files for name in names):
                return path
        return None


@dataclass(frozen=True)
class Setup:
    """One way to build an environment. Its commands are shell, and see $ARB_ENV, $ARB_CACHE_DIR and $ARB_OUT."""

    commands: Sequence[str]
    # What the environment depends on besides the commands. None means every dependency file.
    inputs: object = None
    # For the runner's own use when it builds the test command.
    options: Sequence[str] = ()


@dataclass(frozen=True)
class Places:
    """Folders as the commands see them."""

    tree: str
    env: str
    cache: str
    # A build folder that no other job uses at the same time.
    build: str
    out: str


@dataclass(frozen=True)
class Results:
    # By test id. Skipped tests are absent.
    passed: Mapping[str, bool]
    # Some tests did not compile or could not be loaded, and so have no result.
    unbuilt: bool
    # As a developer would have seen it.
    output: str


class Runner(ABC):
    name: ClassVar[str]
    programs: ClassVar[tuple[str, ...]]
    version_command: ClassVar[str]
    # Names of the files that say what must be installed.
    dependency_files: ClassVar[str]
    # Names of the files and folders that an install leaves in the tree, and that tests need.
    installed: ClassVar[tuple[str, ...]] = ()

    # Its test command must write to the repository's cache of downloads and builds.
    writes_cache: ClassVar[bool] = False
    # Its downloads go to the job's build folder, so an environment belongs to that folder.
    installs_into_build: ClassVar[bool] = False

    def __init__(self, project: Project):
        self.project = project

    @abstractmethod
    def applies(self) -> bool: ...

    @abstractmethod
    def setups(self) -> list[Setup]:
        """Ways to install, the most faithful first."""

    @abstractmethod
    def environment(self, places: Places) -> dict[str, str]: ...

    @abstractmethod
    def plain_command(self) -> list[str]:
        """What a developer would type to run these tests."""

    @abstractmethod
    def command(self, setup: Setup, places: Places, only: Sequence[str]) -> str:
        """A shell command that runs the project's tests, or `only` these ids, with no network."""

    @abstractmethod
    def read(self, output: str, out: Path, tree: Path) -> Results: ...

    def helper_files(self, only: Sequence[str]) -> dict[str, str]:
        """Files to put in the `out` folder before a command runs."""
        return {}

    def custom_setup(self, commands: Sequence[str]) -> Setup:
        """The setup for a repository that names its own install commands."""
        return Setup(commands)

    def install_environment(self, places: Places) -> dict[str, str]:
        return self.environment(places)

    def needed_programs(self) -> list[str]:
        return list(self.programs)

    def is_dependency_file(self, path: str) -> bool:
        return re.fullmatch(self.dependency_files, posixpath.basename(path)) is not None

    def shell(self, program: str, *arguments: str) -> str:
        """The repository's own `command`, if it has one, takes the program's place."""
        return f"{self.project.settings.get('command', program)} {shlex.join(arguments)}"

    def tests_ending(self, *endings: str) -> list[str]:
        return [path for path in self.project.tests if path.endswith(endings)]


@cache
def runners() -> dict[str, type[Runner]]:
    return {runner.name: runner for runner in discover("curation.proving.runners", "RUNNER")}


def runner_for(project: Project) -> Runner | None:
    if name := project.settings.get("runner"):
        if name not in runners():
            raise DataError(f"{project.repo}: unknown runner {name!r}; known are {', '.join(runners())}")
        return runners()[name](project)
    return next(
        (runner for runner in (kind(project) for kind in runners().values()) if runner.applies()), None
    )


def reports(root: Path, pattern: str) -> Iterator[bytes]:
    """What the tests wrote under `root`. They could have made any of it a link to a file of the host."""
    for path, status in sorted(walk(root), key=lambda found: found[0]):
        is_plain = (root / path).is_file() and not (root / path).is_symlink()
        if re.fullmatch(pattern, path) and is_plain and status.st_size <= _MAX_REPORT_BYTES:
            yield (root / path).read_bytes()


def tally(results: Iterable[tuple[str, bool]]) -> dict[str, bool]:
    """A test that is reported several times has passed only if it always did."""
    passed: dict[str, bool] = {}
    for test, ok in results:
        passed[test] = passed.get(test, True) and ok
    return passed
