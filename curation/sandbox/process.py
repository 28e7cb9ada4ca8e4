"""Running other people's code: in bubblewrap, within limits, and with nothing left over."""

import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, Literal

from curation.core.deadline import check_deadline
from curation.core.errors import ServiceError
from curation.sandbox.host import HostView, host_view

MAX_OUTPUT_BYTES = 32 * 2**20
_MAX_FILE_BYTES = 4 * 2**30
_POLL_SECONDS = 0.2
_INSIDE = Path("/arb")
_NO_SANDBOX = (
    "Install it (apt install bubblewrap), or pass --no-sandbox to run this code with your own rights."
)

# Why arb ended a program, or "" where it ended by itself.
Stopped = Literal["", "timeout", "output_limit"]


@dataclass(frozen=True)
class Limits:
    seconds: float = 600
    memory_gib: float = 8


@dataclass(frozen=True)
class SandboxOptions:
    # False runs the code with the user's own rights, and only clears the environment.
    isolated: bool = True
    limits: Limits = field(default_factory=Limits)


@dataclass(frozen=True)
class Finished:
    exit_code: int
    # Standard output and standard error, as they were interleaved.
    output: str
    stopped: Stopped = ""
    seconds: float = 0
    # Standard error, where it was kept apart from `output`.
    errors: str = ""

    @property
    def failed(self) -> bool:
        return bool(self.exit_code or self.stopped)


@dataclass(frozen=True)
class Launch:
    """A command line that starts a sandbox, with its environment and its working folder."""

    command: list[str]
    variables: dict[str, str]
    folder: Path


def require_bubblewrap() -> None:
    """Start a sandbox exactly as real runs do, since containers refuse some of its mounts and not others."""
    if not shutil.which("bwrap"):
        raise ServiceError(
            "bubblewrap is not installed, and it is what keeps tests away from your files", fix=_NO_SANDBOX
        )
    with scratch_folder() as scratch:
        probe = Sandbox({"tree": scratch}).run(["true"])
    if probe.failed:
        raise ServiceError(
            f"bubblewrap cannot start here ({probe.output.strip()})",
            fix="Allow user namespaces and a new /proc, or pass --no-sandbox to run this code with your own rights.",
        )


@dataclass(frozen=True)
class Sandbox:
    """A place to run commands. `folders` are always at /arb/<name> in it, which keeps build caches and traces stable."""

    folders: Mapping[str, Path]
    isolated: bool = True
    # Programs that are put on the PATH, with the installations that they belong to.
    programs: Sequence[str] = ()
    # Further paths that can be read.
    exposed: Sequence[Path] = ()
    # Paths that must stay out of sight, even where they lie inside one that can be read.
    hidden: Sequence[Path] = ()
    limits: Limits = field(default_factory=Limits)

    def inside(self, name: str) -> str:
        """The path of one of the folders, as the command sees it."""
        return str(_INSIDE / name if self.isolated else self.folders[name].absolute())

    def run(
        self,
        command: Sequence[str],
        *,
        writable: Sequence[str] = ("tree",),
        env: Mapping[str, str] | None = None,
        network: bool = False,
        stdin: bytes = b"",
        errors_apart: bool = False,
    ) -> Finished:
        """Run in the folder `tree`. `$PATH` in the PATH of `env` stands for the toolchains."""
        with (
            self.prepared(command, writable=writable, env=env, network=network) as launch,
            tempfile.TemporaryFile() as output,
            tempfile.TemporaryFile() as errors,
            tempfile.TemporaryFile() as given,
        ):
            given.write(stdin)
            given.seek(0)
            started = time.monotonic()
            process = subprocess.Popen(
                launch.command,
                cwd=launch.folder,
                env=launch.variables,
                stdin=given,
                stdout=output,
                stderr=errors if errors_apart else subprocess.STDOUT,
                start_new_session=True,
            )
            try:
                stopped = self._wait(process, [output, errors])
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            seconds = time.monotonic() - started
            return Finished(process.returncode, _start_of(output), stopped, seconds, _start_of(errors))

    @contextmanager
    def prepared(
        self,
        command: Sequence[str],
        *,
        writable: Sequence[str],
        env: Mapping[str, str] | None,
        network: bool,
    ) -> Iterator[Launch]:
        """How to start the command in this sandbox, for a caller that talks to it. Limiting its time is then theirs."""
        with scratch_folder() as scratch:
            (scratch / "tmp").mkdir()
            words = self._within_limits(command)
            if self.isolated:
                words = [*self._bubblewrap(scratch, writable, network), *words]
            yield Launch(words, self._variables(scratch, env or {}), self.folders["tree"])

    @cached_property
    def _view(self) -> HostView:
        return host_view(self.programs, self.exposed)

    def _variables(self, scratch: Path, env: Mapping[str, str]) -> dict[str, str]:
        home = "/tmp" if self.isolated else str(scratch / "tmp")
        fixed = {"HOME": home, "TMPDIR": home, "LANG": "C.UTF-8", "TZ": "UTC", "CI": "true", "NO_COLOR": "1"}
        variables = self._view.environment | fixed | dict(env)
        variables["PATH"] = variables["PATH"].replace("$PATH", self._view.environment["PATH"])
        return variables

    def _within_limits(self, command: Sequence[str]) -> list[str]:
        memory_kib = int(self.limits.memory_gib * 2**20)
        file_blocks = _MAX_FILE_BYTES // 512
        # The shell waits for the command, so that a death by signal is reported as a terminal would.
        script = f'ulimit -c 0; ulimit -d {memory_kib}; ulimit -f {file_blocks}; "$@"; exit $?'
        return ["/bin/sh", "-c", script, "sh", *command]

    def _wait(self, process: "subprocess.Popen[bytes]", outputs: Sequence[IO[bytes]]) -> Stopped:
        deadline = time.monotonic() + self.limits.seconds
        # A thread notices the end at once, where `wait` with a timeout would only poll for it.
        waiter = threading.Thread(target=process.wait, daemon=True)
        waiter.start()
        while sum(os.fstat(output.fileno()).st_size for output in outputs) <= MAX_OUTPUT_BYTES:
            if not waiter.is_alive():
                return ""
            if time.monotonic() > deadline:
                return "timeout"
            check_deadline()
            waiter.join(_POLL_SECONDS)
        return "output_limit"

    def _bubblewrap(self, scratch: Path, writable: Sequence[str], network: bool) -> list[str]:
        # In its own process namespace, everything dies with the first process.
        options: list[object] = [shutil.which("bwrap"), "--unshare-all", "--as-pid-1", "--die-with-parent"]
        options += ["--cap-drop", "ALL", "--hostname", "localhost"]
        if network:
            options.append("--share-net")
        options += ["--proc", "/proc", "--dev", "/dev", "--bind", scratch / "tmp", "/tmp"]
        options += self._host_mounts(scratch)
        for name, folder in self.folders.items():
            options += ["--bind" if name in writable else "--ro-bind", folder.absolute(), self.inside(name)]
        return [*map(str, options), "--remount-ro", "/", "--chdir", self.inside("tree"), "--"]

    def _host_mounts(self, scratch: Path) -> list[object]:
        # /dev/null would do as an empty file, but it cannot be opened on a mount without devices.
        empty = scratch / "empty"
        empty.touch()
        mounts: list[object] = []
        for path in self._view.readable:
            # A link to a program must stay a link, since many find their files from their real place.
            if path.is_symlink() and any(map(path.resolve().is_relative_to, self._view.readable)):
                mounts += ["--symlink", path.resolve(), path]
            else:
                mounts += ["--ro-bind", path, path]
        for path in [path.resolve() for path in self.hidden if path.exists()]:
            if not any(map(path.is_relative_to, self._view.readable)):
                continue
            mounts += ["--tmpfs", path] if path.is_dir() else ["--ro-bind", empty, path]
            for toolchain in self.exposed:
                if toolchain != path and toolchain.is_relative_to(path):
                    mounts += ["--ro-bind", toolchain, toolchain]
        for path in self._view.masked:
            mounts += ["--ro-bind", empty, path]
        return mounts


def _start_of(output: IO[bytes]) -> str:
    output.seek(0)
    return output.read(MAX_OUTPUT_BYTES).decode(errors="replace")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    # Processes that were just killed may still be writing into it.
    with tempfile.TemporaryDirectory(prefix="arb-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)
