"""Timing one command."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

# Reading a process's memory takes the kernel milliseconds, which a busy machine would lose to it.
_SECONDS_BETWEEN_LOOKS = 0.25


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    # In bytes, of the process and its children together. A page that they share counts once.
    peak: int


def measure(name, command, cwd, cache=None):
    """Run the command, and print and return what it took."""
    env = os.environ | ({"ARB_CACHE": str(cache)} if cache else {})
    before = os.times()
    start = time.perf_counter()
    peak = 0
    process = psutil.Popen(list(map(str, command)), cwd=cwd, env=env, stdout=subprocess.PIPE)
    while process.returncode is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=_SECONDS_BETWEEN_LOOKS)
    wall = time.perf_counter() - start
    if process.returncode:
        sys.exit(f"{name} failed")
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"{name:<44}{wall:8.2f} s wall{cpu:8.2f} s CPU{peak / 2**20:7.0f} MB", flush=True)
    return Timing(wall, cpu, peak)
