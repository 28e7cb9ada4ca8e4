"""The same jobs on a Dask cluster. Its workers need arb installed, and share no disk with the client."""

import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait

from curation.core.errors import ServiceError, missing_extra
from curation.core.executor import Job, Result, Workers
from curation.core.progress import notice
from curation.core.resources import code_digest

_CONNECT_SECONDS = 30
_POLL_SECONDS = 2
# A worker that is restarted, or that a cloud replaces, is back by then.
SECONDS_WITHOUT_WORKERS: float = 300


class Cluster(Workers):
    """The workers of the Dask scheduler at an address."""

    def __init__(self, address: str):
        try:
            from distributed import Client
        except ImportError as error:
            raise missing_extra("dask", "cluster") from error
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
            self._client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
            code_on_workers = set(self._client.run(code_digest, "").values())
        except (OSError, TimeoutError, ValueError, ImportError) as error:
            cause = f"found no Dask worker with arb at {address} ({type(error).__name__})"
            fix = "Start `dask scheduler`, and `dask worker ADDRESS` where arb is installed."
            raise ServiceError(cause, fix=fix) from error
        # Results are cached under the client's code, so other code must not make them.
        if code_on_workers != {code_digest("")}:
            self._client.close()
            raise ServiceError("a worker runs another version of arb", fix="Install the same one everywhere.")
        super().__init__(sum(self._client.nthreads().values()))
        # The address of the worker that each repository's jobs go to.
        self._homes: dict[str, str] = {}

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def fork_now(self, *modules: str) -> None:
        """A cluster's workers are running already."""

    def map(self, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        from distributed import KilledWorker

        try:
            yield from self._spread(function, iter(jobs))
        except (KilledWorker, CancelledError) as error:
            raise ServiceError("the cluster lost a job", fix="Run the command again; it resumes.") from error

    def _wait_for_one(self, running: set[Future[Result]]) -> set[Future[Result]]:
        """Dask itself would wait for a new worker for ever, and say nothing."""
        gone_since = None
        while not (done := wait(running, _POLL_SECONDS, FIRST_COMPLETED).done):
            if self._client.nthreads():
                gone_since = None
            elif gone_since is None:
                gone_since = time.monotonic()
                notice(
                    f"The cluster's last worker is gone. Waiting {SECONDS_WITHOUT_WORKERS:g} s for another."
                )
            elif time.monotonic() - gone_since > SECONDS_WITHOUT_WORKERS:
                fix = "Start `dask worker ADDRESS`, and run the command again; it resumes."
                raise ServiceError("the cluster has no worker left", fix=fix)
        return done

    def _submit(self, function: Callable[[Job], Result], job: Job) -> Future[Result]:
        """A repository keeps to the worker that has its environments, unless that one dies or others stand idle."""
        repo = getattr(job, "repo", "")
        alive = sorted(self._client.nthreads())
        if repo and alive and self._homes.get(repo) not in alive:
            load = Counter(self._homes.values())
            self._homes[repo] = min(alive, key=load.__getitem__)
        place = {"workers": [self._homes[repo]], "allow_other_workers": True} if repo in self._homes else {}
        with warnings.catch_warnings():
            # Data that is scattered ahead dies with its worker, so it travels in the job, however large.
            warnings.filterwarnings("ignore", "Sending large graph")
            executor = self._client.get_executor(pure=False, **place)
            future: Future[Result] = executor.submit(_call, function, [job].copy)
        return future


def _call(function: Callable[[Job], Result], unwrap: Callable[[], list[Job]]) -> Result:
    """Dask would take a bare job apart, looking for futures in it, so it travels inside a bound method."""
    [job] = unwrap()
    return function(job)
