"""Where a tool's programs and files are on this machine, and so what its sandbox must show."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from curation.core.environment import private_values, secret_values
from curation.core.errors import UsageError
from curation.core.files import stat_signature
from curation.core.jsonl import digest
from curation.core.records import to_json
from curation.retrieval.tools.definition import PLACEHOLDER, ToolFile

_MAX_FIRST_LINE_BYTES = 300
_MAX_NAME_CHARS = 255


class Installation:
    """The tool file's folder is not shown whole, since it may be the workspace, which holds the gold."""

    def __init__(self, tool: ToolFile, path: Path):
        self._tool = tool
        self._path = path
        names = [*tool.programs, *(command[0] for command in tool.commands)]
        self._programs = {name: self._find_program(name) for name in names}
        words = [word for command in tool.commands for word in command[1:]]
        self._files = {word: file for word in words if (file := self._file_named(word))}
        self._passed = {name: os.environ[name] for name in tool.pass_env if name in os.environ}

    @property
    def programs(self) -> list[str]:
        """With the interpreters that they start."""
        found = [each for program in self._programs.values() for each in _with_interpreter(program)]
        return list(dict.fromkeys(map(str, found)))

    @property
    def readable(self) -> list[Path]:
        named = [self._path.parent / Path(path).expanduser() for path in self._tool.read]
        passed = [Path(value) for value in self._passed.values() if value.startswith("/")]
        return [*self._files.values(), *(Path(os.path.normpath(path)) for path in named), *passed]

    @property
    def variables(self) -> dict[str, str]:
        own = {name: os.path.expanduser(value) for name, value in self._tool.env.items()}  # noqa: PTH111
        return own | self._passed

    @property
    def secrets(self) -> list[str]:
        return [*private_values(self._passed), *secret_values(self._tool.env)]

    @property
    def fingerprint(self) -> str:
        """Changes when the tool file is edited, or one of the programs or files that it names is."""
        files = [*map(Path, self.programs), *filter(Path.exists, self.readable)]
        return digest([to_json(self._tool), list(map(stat_signature, files)), self._passed])

    def located(self, command: Sequence[str]) -> list[str]:
        """The command with the whole paths of its program and of the files beside the tool file."""
        arguments = [str(self._files.get(word, word)) for word in command[1:]]
        return [str(self._programs[command[0]]), *arguments]

    def _find_program(self, name: str) -> Path:
        beside = self._path.parent / Path(name).expanduser()
        found = _real_program(name) if "/" not in name else None
        if found:
            return found
        if not beside.is_file():
            raise UsageError(f"the program {name} is not installed", path=self._path, fix=self._tool.install)
        if not os.access(beside, os.X_OK):
            raise UsageError(f"{name} is not executable", path=self._path, fix=f"Run chmod +x {beside}.")
        return Path(os.path.normpath(beside))

    def _file_named(self, word: str) -> Path | None:
        if (
            PLACEHOLDER.search(word)
            or "\0" in word
            or len(word.rpartition("/")[2].encode()) > _MAX_NAME_CHARS
        ):
            return None
        path = self._path.parent / word
        return Path(os.path.normpath(path)) if os.path.isfile(path) else None  # noqa: PTH113 - never raises


def _real_program(name: str) -> Path | None:
    """A program on the PATH. The shim of a version manager such as pyenv cannot work in a sandbox."""
    found = shutil.which(name)
    if found is None:
        return None
    program = Path(found).absolute()
    manager = shutil.which(program.parent.parent.name.lstrip(".")) if program.parent.name == "shims" else None
    if manager:
        answer = subprocess.run([manager, "which", name], capture_output=True, text=True).stdout.strip()
        return Path(answer) if answer else None
    return program


def _with_interpreter(program: Path) -> Iterator[Path]:
    """The interpreter comes first, so that `python` on the PATH is the one that has the program's packages."""
    with program.open("rb") as file:
        first_line = file.readline(_MAX_FIRST_LINE_BYTES).decode(errors="replace")
    words = [word for word in first_line.removeprefix("#!").split() if not word.startswith("-")]
    if first_line.startswith("#!") and words:
        name = words[1] if Path(words[0]).name == "env" and len(words) > 1 else words[0]
        interpreter = _real_program(name)
        if interpreter and interpreter.parent not in (Path("/bin"), Path("/usr/bin")):
            yield interpreter
    yield program
