"""Running other people's code: in bubblewrap, within limits, and with nothing left over."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from curation.core.environment import without_secrets
from curation.core.errors import ServiceError
from curation.sandbox.host import HostView, host_view

MAX_OUTPUT_BYTES = 32 * 2**20
_MAX_FILE_BYTES = 4 * 2**30
_POLL_SECONDS = 0.2
_INSIDE = Path("/arb")
_NO_SANDBOX = (
    "Install it (apt install bubblewrap), or pass --no-sandbox to run this code with your own rights."
)


@dataclass(frozen=True)
class Limits:
    seconds: float = 600
    memory_gib: float = 8


@dataclass(frozen=True)
class SandboxOptions:
    isolated: bool = True
    limits: Limits = field(default_factory=Limits)


@dataclass(frozen=True)
class Finished:
    exit_code: int
    output: str
    # `timeout` or `output_limit`, where we ended it.
    stopped: str = ""


def last_words(output: str) -> str:
    """The first errors, since build tools end with general advice, and then the last lines."""
    lines = [line[:300] for line in output.splitlines() if line.strip()]
    errors = [line for line in lines[:-4] if "error" in line.lower()]
    return "\n".join([*errors[:4], *lines[-4:]])


def require_bubblewrap() -> None:
    if not shutil.which("bwrap"):
        raise ServiceError(
            "bubblewrap is not installed, and it is what keeps tests away from your files", fix=_NO_SANDBOX
        )
    probe = subprocess.run(
        ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"],
        capture_output=True,
        text=True,
        env=without_secrets(),
    )
    if probe.returncode:
        raise ServiceError(f"bubblewrap cannot start here ({probe.stderr.strip()})", fix=_NO_SANDBOX)


@dataclass(frozen=True)
class Sandbox:
    """`folders` appear inside as /arb/<name>, the same in every run, which keeps build caches and traces stable."""

    folders: Mapping[str, Path]
    isolated: bool = True
    programs: Sequence[str] = ()
    exposed: Sequence[Path] = ()
    hidden: Sequence[Path] = ()
    limits: Limits = field(default_factory=Limits)

    def inside(self, name: str) -> str:
        return str(_INSIDE / name if self.isolated else self.folders[name].absolute())

    def run(
        self,
        command: Sequence[str],
        *,
        writable: Sequence[str] = ("tree",),
        env: Mapping[str, str] | None = None,
        network: bool = False,
        stdin: bytes = b"",
    ) -> Finished:
        """Run in the folder `tree`. `$PATH` in the PATH of `env` stands for the toolchains."""
        view = host_view(self.programs, self.exposed)
        with (
            scratch_folder() as scratch,
            tempfile.TemporaryFile() as output,
            tempfile.TemporaryFile() as given,
        ):
            home = "/tmp" if self.isolated else str(scratch)
            environment = view.environment | {
                "HOME": home,
                "TMPDIR": home,
                "LANG": "C.UTF-8",
                "TZ": "UTC",
                "CI": "true",
            }
            environment |= {"NO_COLOR": "1"} | dict(env or {})
            environment["PATH"] = environment["PATH"].replace("$PATH", view.environment["PATH"])
            kib, blocks = int(self.limits.memory_gib * 2**20), _MAX_FILE_BYTES // 512
            limited = [
                "/bin/sh",
                "-c",
                f'ulimit -c 0; ulimit -d {kib}; ulimit -f {blocks}; exec "$@"',
                "sh",
                *command,
            ]
            given.write(stdin)
            given.seek(0)
            process = subprocess.Popen(
                [*self._bubblewrap(view, scratch, writable, network), *limited] if self.isolated else limited,
                cwd=self.folders["tree"],
                env=environment,
                stdin=given,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            try:
                stopped = self._wait(process, output)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            output.seek(0)
            return Finished(
                process.returncode, output.read(MAX_OUTPUT_BYTES).decode(errors="replace"), stopped
            )

    def _wait(self, process: "subprocess.Popen[bytes]", output: IO[bytes]) -> str:
        deadline = time.monotonic() + self.limits.seconds
        while os.fstat(output.fileno()).st_size <= MAX_OUTPUT_BYTES:
            if process.poll() is not None:
                return ""
            if time.monotonic() > deadline:
                return "timeout"
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
        return "output_limit"

    def _bubblewrap(self, view: HostView, scratch: Path, writable: Sequence[str], network: bool) -> list[str]:
        # In its own process namespace, everything dies with the first process.
        options: list[object] = [
            shutil.which("bwrap"),
            "--unshare-all",
            "--die-with-parent",
            "--cap-drop",
            "ALL",
        ]
        options += ["--share-net"] * network
        options += ["--hostname", "localhost", "--proc", "/proc", "--dev", "/dev", "--bind", scratch, "/tmp"]
        for path in view.readable:
            # A link to a program must stay a link, since many find their files from their real place.
            is_program_link = path.is_symlink() and any(map(path.resolve().is_relative_to, view.readable))
            options += ["--symlink", path.resolve(), path] if is_program_link else ["--ro-bind", path, path]
        for path in view.masked:
            options += ["--ro-bind", os.devnull, path]
        for path in (path.resolve() for path in self.hidden if path.exists()):
            if any(map(path.is_relative_to, view.readable)):
                options += ["--tmpfs", path] if path.is_dir() else ["--ro-bind", os.devnull, path]
        for name, folder in self.folders.items():
            options += ["--bind" if name in writable else "--ro-bind", folder.absolute(), self.inside(name)]
        return [*map(str, options), "--remount-ro", "/", "--chdir", self.inside("tree"), "--"]


@contextmanager
def scratch_folder() -> Iterator[Path]:
    # Processes that were just killed may still be writing into it.
    with tempfile.TemporaryDirectory(prefix="arb-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)
