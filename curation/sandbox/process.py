"""Running other people's code: in bubblewrap, within limits, and with nothing left over."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import IO, Literal

from curation.core.environment import hide_values
from curation.core.errors import ServiceError
from curation.sandbox.cures import cure_for_failing_bubblewrap, cure_for_missing_bubblewrap
from curation.sandbox.gateway import Gateway, open_gateway
from curation.sandbox.host import SOURCES_IN_SYSTEM, HostView, base_python, host_view, outermost
from curation.sandbox.installations import installation_of
from curation.sandbox.limits import MAX_OUTPUT_BYTES, Limits, Stopped, watch

_INSIDE = Path("/arb")
_LAST_RESORT = "Failing that, --no-sandbox runs this code with your own rights."

# "registries" is other machines by HTTP or HTTPS, and of this machine only the mirrors that the variables name.
Network = Literal["none", "registries", "all"]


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
    # The host's folders that it can write to.
    writable: list[Path]
    # Those that it must inherit.
    descriptors: tuple[int, ...] = ()


def require_bubblewrap(*, last_resort: str = _LAST_RESORT) -> None:
    """Start a sandbox exactly as real runs do, since containers refuse some of its mounts and not others."""
    if not shutil.which("bwrap"):
        cause = "bubblewrap is not installed, and it is what keeps tests away from your files"
        raise ServiceError(cause, fix=f"{cure_for_missing_bubblewrap()} {last_resort}".strip())
    with scratch_folder() as scratch:
        probe = Sandbox({"tree": scratch}).run(["true"])
    if probe.failed:
        cause = f"bubblewrap cannot start here ({probe.output.strip()})"
        raise ServiceError(cause, fix=f"{cure_for_failing_bubblewrap()} {last_resort}".strip())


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
    # Values that its commands are given, and that are taken out of whatever they print.
    secrets: Sequence[str] = field(default=(), repr=False)

    def inside(self, name: str) -> str:
        """The path of one of the folders, as the command sees it."""
        return str(_INSIDE / name if self.isolated else self.folders[name].absolute())

    def run(
        self,
        command: Sequence[str],
        *,
        writable: Sequence[str] = ("tree",),
        env: Mapping[str, str] | None = None,
        network: Network = "none",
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
                pass_fds=launch.descriptors,
            )
            try:
                stopped = watch(process, self.limits, launch.writable, lambda: _size(output) + _size(errors))
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            seconds = time.monotonic() - started
            return Finished(
                process.returncode, self._text_of(output), stopped, seconds, self._text_of(errors)
            )

    @contextmanager
    def prepared(
        self,
        command: Sequence[str],
        *,
        writable: Sequence[str],
        env: Mapping[str, str] | None,
        network: Network,
    ) -> Iterator[Launch]:
        """How to start the command in this sandbox, for a caller that talks to it. Limiting its time is then theirs."""
        with scratch_folder() as scratch, ExitStack() as opened:
            for name in ("tmp", "shm"):
                (scratch / name).mkdir()
            variables = self._variables(scratch, env or {})
            gateway = None
            if self.isolated and network == "registries":
                gateway = opened.enter_context(self._gateway(env or {}))
                java = f"{gateway.variables['JAVA_TOOL_OPTIONS']} {variables.get('JAVA_TOOL_OPTIONS', '')}"
                variables |= gateway.variables | {"JAVA_TOOL_OPTIONS": java.strip()}
            first_step = f"{gateway.first_step} || exit;" if gateway else ""
            # The shell waits for the command, so that a death by signal is reported as a terminal would.
            script = f'{first_step} {self.limits.shell_commands(isolated=self.isolated)} "$@"; exit $?'
            words = ["/bin/sh", "-c", script, "sh", *command]
            if self.isolated:
                words = [*self._bubblewrap(scratch, writable, network), *words]
            written = [scratch, *(folder for name, folder in self.folders.items() if name in writable)]
            yield Launch(
                words, variables, self.folders["tree"], written, (gateway.descriptor,) if gateway else ()
            )

    def _gateway(self, env: Mapping[str, str]) -> AbstractContextManager[Gateway]:
        settings = [
            value for name, value in env.items() if not name.lower().endswith(("http_proxy", "https_proxy"))
        ]
        return open_gateway(base_python(), [*settings, *map(bytes.decode, self._view.masked.values())])

    @cached_property
    def _view(self) -> HostView:
        return host_view(self.programs, self.exposed)

    def _variables(self, scratch: Path, env: Mapping[str, str]) -> dict[str, str]:
        home = "/tmp" if self.isolated else str(scratch / "tmp")
        fixed = {"HOME": home, "TMPDIR": home, "LANG": "C.UTF-8", "TZ": "UTC", "CI": "true", "NO_COLOR": "1"}
        variables = self._view.environment | fixed | dict(env)
        variables["PATH"] = variables["PATH"].replace("$PATH", self._view.environment["PATH"])
        return variables

    def _text_of(self, output: IO[bytes]) -> str:
        output.seek(0)
        return hide_values(output.read(MAX_OUTPUT_BYTES), self.secrets).decode(errors="replace")

    def _bubblewrap(self, scratch: Path, writable: Sequence[str], network: Network) -> list[str]:
        # In its own process namespace, everything dies with the first process.
        options: list[object] = [shutil.which("bwrap"), "--unshare-all", "--as-pid-1", "--die-with-parent"]
        options += ["--cap-drop", "ALL", *_hostname_option()]
        if network == "all":
            options.append("--share-net")
        # Left to itself, all of /dev is memory that no limit counts.
        options += [
            "--proc",
            "/proc",
            "--dev",
            "/dev",
            "--bind",
            scratch / "shm",
            "/dev/shm",
            "--remount-ro",
            "/dev",
        ]
        options += ["--bind", scratch / "tmp", "/tmp"]
        # The gateway's first step needs Python, which need not come on the PATH.
        python = installation_of(Path(base_python())) if network == "registries" else None
        view = host_view(self.programs, [*self.exposed, *python]) if python else self._view
        options += self._host_mounts(view, scratch)
        for name, folder in self.folders.items():
            options += ["--bind" if name in writable else "--ro-bind", folder.absolute(), self.inside(name)]
        return [*map(str, options), "--remount-ro", "/", "--chdir", self.inside("tree"), "--"]

    def _host_mounts(self, view: HostView, scratch: Path) -> list[object]:
        mounts: list[object] = []
        for path in view.readable:
            # A link to a program must stay a link, since many find their files from their real place.
            if path.is_symlink() and any(map(path.resolve().is_relative_to, view.readable)):
                mounts += ["--symlink", path.resolve(), path]
            else:
                mounts += ["--ro-bind", path, path]
        masked = dict(view.masked)
        hidden = [path.resolve() for path in [*SOURCES_IN_SYSTEM, *self.hidden]]
        for path in outermost(path for path in hidden if any(map(path.is_relative_to, view.readable))):
            if not path.is_dir():
                masked[path] = b""
                continue
            # An empty folder in memory, which is closed for writing once the toolchains in it are in place.
            mounts += ["--tmpfs", path]
            inside = [each for each in view.toolchains if each != path and each.is_relative_to(path)]
            for toolchain in outermost(inside):
                mounts += ["--ro-bind", toolchain, toolchain]
            mounts += ["--remount-ro", path]
            masked = {
                file: shown
                for file, shown in masked.items()
                if not file.is_relative_to(path) or any(map(file.is_relative_to, inside))
            }
        for number, (path, shown) in enumerate(masked.items()):
            stand_in = scratch / f"stand-in-{number}"
            stand_in.write_bytes(shown)
            mounts += ["--ro-bind", stand_in, path]
        return mounts


@cache
def _hostname_option() -> list[str]:
    """The machine's name would get into traces. Podman allows no other, and has made one up itself."""
    option = ["--hostname", "localhost"]
    probe = ["bwrap", "--unshare-all", *option, "--ro-bind", "/", "/", "true"]
    return [] if b"set hostname" in subprocess.run(probe, capture_output=True).stderr else option


def _size(output: IO[bytes]) -> int:
    return os.fstat(output.fileno()).st_size


@contextmanager
def scratch_folder() -> Iterator[Path]:
    # Processes that were just killed may still be writing into it.
    with tempfile.TemporaryDirectory(prefix="arb-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)
