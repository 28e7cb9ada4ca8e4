"""Progress and notices, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Advance = Callable[[int], object]

_hidden = ContextVar("progress_hidden", default=False)


@contextmanager
def hide_progress(hide: bool = True) -> Iterator[None]:
    token = _hidden.set(hide or _hidden.get())
    try:
        yield
    finally:
        _hidden.reset(token)


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Advance]:
    """A bar on a terminal, gone when the work is. Yields the function that advances it."""
    if _hidden.get() or not sys.stderr.isatty():
        yield lambda steps: None
        return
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


def notice(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
