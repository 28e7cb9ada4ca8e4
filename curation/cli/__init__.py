"""The `arb` command. Each command parses, calls and prints; heavy modules load only when it runs."""

import gc
import io
import os
import sys


def main() -> None:
    # Our matrices are sparse and the work is split by process, so BLAS threads would only cost start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A thread that hashes or compresses needs Python only for moments, and should not wait 5 ms for each.
    sys.setswitchinterval(0.0005)
    # A terminal that cannot show a character shows its escape.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    from curation.cli.app import run
    from curation.core.executor import collect_garbage_rarely

    collect_garbage_rarely()
    exit_code = run(sys.argv[1:])
    # Spares the interpreter a last walk over all that is about to be freed anyway.
    gc.freeze()
    sys.exit(exit_code)
