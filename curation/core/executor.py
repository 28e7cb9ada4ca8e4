"""Running self-contained jobs on all cores."""

import gc
import importlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    wait,
)
from itertools import chain, islice
from typing import Self, TypeVar

from curation.core.environment import secret_names
from curation.core.errors import ServiceError

Job = TypeVar("Job")
Result = TypeVar("Result")


def cpu_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def collect_garbage_rarely() -> None:
    """We make millions of small objects and hardly a cycle, so the usual pace only rescans them."""
    gc.set_threshold(200_000, 20, 100)


class Workers:
    """A pool that starts when first needed. A job that may go to a cluster names no file of the caller's."""

    def __init__(self, jobs: int | None = None):
        self.size = jobs or cpu_count()
        self._pool: Executor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self._pool is not None:
            if error is not None:
                for process in multiprocessing.active_children():
                    process.terminate()
            self._pool.shutdown(cancel_futures=True)
            self._pool = None

    def fork_now(self, *modules: str) -> None:
        """Fork the workers now where that is safe, which spares each the loading of all that is loaded here.

        They load the modules besides, while the caller goes on.
        """
        if self.size > 1 and self._pool is None and _is_only_thread():
            # A worker's collector would write to, and so copy, every page of objects that it inherits.
            gc.freeze()
            self._pool = self._new_pool("fork")
            # Python would swallow a Ctrl-C that came during a fork, so it is held back until afterwards.
            blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            try:
                # The first job makes the pool start its processes.
                for _ in range(self.size):
                    self._pool.submit(_load, modules)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, blocked)

    def map(self, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """Results as they end. Jobs are drawn only as there is room, which bounds memory."""
        remaining = iter(jobs)
        if self._pool is not None:
            return self._spread(function, remaining)
        # A single job is not worth starting processes for.
        first = list(islice(remaining, 2))
        if self.size == 1 or len(first) < 2:
            return map(function, chain(first, remaining))
        return self._spread(function, chain(first, remaining))

    def _spread(self, function: Callable[[Job], Result], jobs: Iterator[Job]) -> Iterator[Result]:
        running: set[Future[Result]] = set()
        try:
            while True:
                # One job more than there are workers, so that none of them waits for its next.
                room = self.size + 1 - len(running)
                running.update(self._submit(function, job) for job in islice(jobs, room))
                if not running:
                    return
                done = self._wait_for_one(running)
                running -= done
                yield from (future.result() for future in done)
        except BrokenExecutor as error:
            fix = "It may have run out of memory. Run the command again, with fewer --jobs."
            raise ServiceError("a worker process was killed", fix=fix) from error

    def _wait_for_one(self, running: set[Future[Result]]) -> set[Future[Result]]:
        return wait(running, return_when=FIRST_COMPLETED).done

    def _submit(self, function: Callable[[Job], Result], job: Job) -> Future[Result]:
        if self._pool is None:
            # Forking would copy the progress bar's thread in whatever state it is.
            self._pool = self._new_pool("spawn")
        return self._pool.submit(function, job)

    def _new_pool(self, start_method: str) -> Executor:
        context = multiprocessing.get_context(start_method)
        return ProcessPoolExecutor(self.size, mp_context=context, initializer=_follow_parent)


def _load(modules: Iterable[str]) -> None:
    for module in modules:
        importlib.import_module(module)


def _is_only_thread() -> bool:
    """Only Linux tells of the threads that C libraries have started."""
    return sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1


def _follow_parent() -> None:
    """Drop the tokens, leave Ctrl-C to the parent, and end when it does, even by SIGKILL."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    for name in secret_names():
        del os.environ[name]
    collect_garbage_rarely()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


SERIAL = Workers(1)
