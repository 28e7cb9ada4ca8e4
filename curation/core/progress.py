"""Progress and notices, on standard error."""

import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta

Advance = Callable[[int], object]

SECONDS_BETWEEN_LINES: float = 30

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_hidden = ContextVar("progress_hidden", default=False)


@contextmanager
def hide_progress(hide: bool = True) -> Iterator[None]:
    """Show no progress inside this block. Notices are still printed."""
    token = _hidden.set(hide or _hidden.get())
    try:
        yield
    finally:
        _hidden.reset(token)


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Advance]:
    """Show that work goes on: a bar on a terminal, else a plain line now and then.

    Yields the function that counts finished steps.
    """
    if _hidden.get():
        yield lambda steps: None
        return
    show = _bar if sys.stderr.isatty() else _plain_lines
    with show(label, total) as advance:
        yield advance


@contextmanager
def _plain_lines(label: str, total: int | None) -> Iterator[Advance]:
    """A thread prints the lines, since one step may take far longer than the time between them."""
    started = time.monotonic()
    finished = threading.Event()
    done = 0

    def advance(steps: int) -> None:
        nonlocal done
        done += steps

    def print_lines() -> None:
        while not finished.wait(SECONDS_BETWEEN_LINES):
            elapsed = timedelta(seconds=round(time.monotonic() - started))
            count = f": {done:,} of {total:,}" if total else ""
            notice(f"{label}{count} ({elapsed})")

    printer = threading.Thread(target=print_lines, daemon=True)
    printer.start()
    try:
        yield advance
    finally:
        finished.set()
        printer.join()


@contextmanager
def _bar(label: str, total: int | None) -> Iterator[Advance]:
    """The bar is gone when the work is. Work inside it shows no bar of its own."""
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar, hide_progress():
        task = bar.add_task(label, total=total)
        yield lambda steps: bar.advance(task, steps)


def escape_controls(text: str) -> str:
    """Returns the text with its control characters shown as escapes, so that no terminal obeys them."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def notice(message: str) -> None:
    print(escape_controls(message), file=sys.stderr, flush=True)
