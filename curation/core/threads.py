"""Work that one more thread does meanwhile."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

from curation.core.progress import progress

_QUEUED_BYTES = 16 * 2**20

Block = bytes | bytearray
# Hands the thread a function, and the bytes to call it with.
Feed = Callable[[Callable[[Block], object], Block], None]


class _QueuedCall(NamedTuple):
    future: Future[object]
    size: int


@contextmanager
def in_background(label: str, steps: Iterator[object]) -> Iterator[None]:
    """Has a thread take the steps while the block runs, and then waits for it. An error in the block stops it."""
    has_failed = threading.Event()

    def take_steps() -> None:
        for _ in steps:
            if has_failed.is_set():
                return

    with ThreadPoolExecutor(1) as thread:
        stepping = thread.submit(take_steps)
        try:
            yield
            with progress(label):
                stepping.result()
        finally:
            has_failed.set()


@contextmanager
def feeding_thread() -> Iterator[Feed]:
    """A thread makes the calls in order, and all are done when the block ends. Feeding waits while it lags."""
    queue: deque[_QueuedCall] = deque()
    with ThreadPoolExecutor(1) as thread:

        def feed(function: Callable[[Block], object], data: Block) -> None:
            queue.append(_QueuedCall(thread.submit(function, data), len(data)))
            while queue and (queue[0].future.done() or sum(call.size for call in queue) > _QUEUED_BYTES):
                queue.popleft().future.result()

        yield feed
        for call in queue:
            call.future.result()
