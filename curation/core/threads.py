"""Work that one more thread does meanwhile."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

_QUEUED_BYTES = 16 * 2**20

Block = bytes | bytearray
# Hands the thread a function, and the bytes to call it with.
Feed = Callable[[Callable[[Block], object], Block], None]


class _QueuedCall(NamedTuple):
    future: Future[object]
    size: int


@contextmanager
def advanced_meanwhile(steps: Iterator[object]) -> Iterator[None]:
    """A thread takes steps until the block ends. Those that are left are the caller's to take."""
    has_ended = threading.Event()

    def take_steps() -> None:
        for _ in steps:
            if has_ended.is_set():
                return

    with ThreadPoolExecutor(1) as thread:
        try:
            stepping = thread.submit(take_steps)
            yield
        finally:
            has_ended.set()
        stepping.result()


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
