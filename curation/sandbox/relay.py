"""Runs a server that answers in lines, such as one of MCP, and ends it where it passes a limit."""

import math
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from curation.sandbox.limits import MAX_OUTPUT_BYTES, Limits, watch

# Starts the line of standard error that says why.
STOPPED = "arb stopped the server: "


def relayed(command: Sequence[str], limits: Limits, folders: Sequence[Path]) -> list[str]:
    """A command line that behaves as this one does, but for the limits. It gets the server's variables, not arb's."""
    paths = [str(Path(__file__).parents[2]), *filter(None, sys.path)]
    call = f"main(sys.argv[1:], {limits.disk_gib!r}, {list(map(str, folders))!r})"
    code = f"import sys; sys.path[:] = {paths!r}; from {__name__} import main; {call}"
    return [sys.executable, "-I", "-S", "-B", "-c", code, *command]


def main(command: list[str], disk_gib: float, folders: list[str]) -> None:
    server = subprocess.Popen(command, stdout=subprocess.PIPE)
    longest = 0

    def copy_lines(output: IO[bytes]) -> None:
        nonlocal longest
        while line := output.readline(MAX_OUTPUT_BYTES + 1):
            longest = max(longest, len(line))
            if longest > MAX_OUTPUT_BYTES:
                return
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()

    copier = threading.Thread(target=copy_lines, args=[server.stdout], daemon=True)
    copier.start()
    limits = Limits(seconds=math.inf, disk_gib=disk_gib)
    stopped = watch(server, limits, list(map(Path, folders)), lambda: max(longest, os.fstat(2).st_size))
    if stopped:
        server.kill()
        print(f"\n{STOPPED}{limits.explain(stopped)}", file=sys.stderr, flush=True)
    else:
        copier.join(1)
    # Its caller has given it a process group of its own, which holds the server.
    os.killpg(os.getpid(), signal.SIGKILL)
