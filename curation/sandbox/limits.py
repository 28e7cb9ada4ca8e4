"""What a program may use up, and the watch that stops it there."""

import os
import shutil
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil

from curation.core.deadline import check_deadline

MAX_OUTPUT_BYTES = 32 * 2**20
MAX_PROCESSES = 1_024
_MAX_THREADS = 8_192
_MAX_FILE_BYTES = 4 * 2**30
_POLL_SECONDS = 0.2

# Why arb ended a program, or "" where it ended by itself.
Stopped = Literal["", "timeout", "output_limit", "process_limit", "disk_limit"]


@dataclass(frozen=True)
class Limits:
    seconds: float = 600
    memory_gib: float = 8
    # What one command may add to the disk.
    disk_gib: float = 20

    def shell_commands(self, *, isolated: bool) -> str:
        """The limits that the kernel keeps. One that a shell or a system refuses leaves the user's own in place."""
        limits = ["-c 0", f"-d {int(self.memory_gib * 2**20)}", f"-f {_MAX_FILE_BYTES // 512}"]
        commands = [f"ulimit {limit};" for limit in limits]
        if isolated:
            # Outside a sandbox this would count all of the user's threads. bash calls it -u, and dash -p.
            commands.append(f"ulimit -u {_MAX_THREADS} || ulimit -p {_MAX_THREADS};")
        return f"{{ {' '.join(commands)} }} 2>/dev/null;"

    def explain(self, stopped: Stopped) -> str:
        return {
            "timeout": f"it gave no answer within {self.seconds:g} s",
            "output_limit": f"it printed over {MAX_OUTPUT_BYTES // 2**20} MB",
            "process_limit": f"it started over {MAX_PROCESSES:,} processes",
            "disk_limit": f"it wrote over {self.disk_gib:g} GB",
        }[stopped]


def watch(
    process: "subprocess.Popen[bytes]", limits: Limits, folders: Sequence[Path], printed: Callable[[], int]
) -> Stopped:
    """Waits until the process ends or passes a limit. It can write to `folders`."""
    deadline = time.monotonic() + limits.seconds
    disk = _DiskUse(folders)
    # A thread notices the end at once, where `wait` with a timeout would only poll for it.
    waiter = threading.Thread(target=process.wait, daemon=True)
    waiter.start()
    while True:
        waiter.join(_POLL_SECONDS)
        if printed() > MAX_OUTPUT_BYTES:
            return "output_limit"
        if not waiter.is_alive():
            return ""
        if time.monotonic() > deadline:
            return "timeout"
        if _has_too_many_children(process.pid):
            return "process_limit"
        if disk.exceeds(limits.disk_gib * 2**30):
            return "disk_limit"
        check_deadline()


def _has_too_many_children(pid: int) -> bool:
    """The kernel's own limit does not hold for root."""
    with suppress(psutil.NoSuchProcess):
        return len(psutil.pids()) > MAX_PROCESSES and len(psutil.Process(pid).children(True)) > MAX_PROCESSES
    return False


class _DiskUse:
    """Walking the folders is slow, so it waits until their disks have lost enough room for it to matter."""

    def __init__(self, folders: Sequence[Path]):
        self._folders = folders
        self._disks = list({folder.stat().st_dev: folder for folder in folders}.values())
        # File times come from a coarser clock.
        self._since = time.time() - 1
        self._free = self._free_now()
        self._at_most = 0

    def exceeds(self, limit: float) -> bool:
        before, self._free = self._free, self._free_now()
        self._at_most += max(before - self._free, 0)
        if self._at_most > limit:
            self._at_most = self._written()
        return self._at_most > limit

    def _free_now(self) -> int:
        return sum(shutil.disk_usage(folder).free for folder in self._disks)

    def _written(self) -> int:
        sizes = {}
        for top in self._folders:
            for folder, below, names in os.walk(top):
                for name in [*below, *names]:
                    with suppress(OSError):
                        status = Path(folder, name).lstat()
                        if status.st_ctime >= self._since:
                            sizes[status.st_dev, status.st_ino] = status.st_blocks * 512
        return sum(sizes.values())
