"""The environments on disk. Each is built once, and is held by one job at a time."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from curation.core.cache import cache_home
from curation.core.errors import ServiceError
from curation.core.files import remove
from curation.environments.ecosystem import Ecosystem
from curation.environments.environment import READY, Environment, Folders, Listener, environment_key
from curation.environments.failures import BrokenEnvironmentError, SetupFailure, SetupStage
from curation.environments.machine import require_room
from curation.environments.plan import CLOCK, EnvironmentPlan
from curation.repos.finder import folder_name
from curation.sandbox.process import SandboxOptions

# Commits are proven in order of date, so an environment that has not been used lately is rarely wanted again.
_KEPT_PER_REPOSITORY = 8


def environments_home() -> Path:
    return cache_home() / "environments"


def repository_home(repo: str) -> Path:
    return environments_home() / folder_name(repo)


@contextmanager
def try_lock(folder: Path) -> Iterator[bool]:
    """Hold the folder's lock unless another job does, and say whether it is held."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.with_name(f".{folder.name}.lock"), timeout=0)
    with ExitStack() as held:
        with suppress(Timeout):
            held.enter_context(lock)
        yield lock.is_locked


@contextmanager
def first_free(parent: Path, name: str) -> Iterator[Path]:
    """The first of the folders `name-0`, `name-1` and so on that no other job holds."""
    for number in count():
        folder = parent / f"{name}-{number}"
        with try_lock(folder) as is_held:
            if is_held:
                yield folder
                return


@contextmanager
def open_environment(
    ecosystem: Ecosystem,
    plan: EnvironmentPlan,
    options: SandboxOptions,
    listener: Listener,
    *,
    private: Path | None = None,
) -> Iterator[Environment]:
    """The plan's environment, installed. One in a `private` folder has nothing of another commit, not even its packages."""
    try:
        toolchains = [*ecosystem.toolchains(plan), *(ecosystem.clock_toolchains() if plan.has(CLOCK) else ())]
    except ServiceError as error:
        require_room(str(error), cache_home())
        failure = SetupFailure(SetupStage.TOOLCHAIN, "getting the toolchain", str(error))
        raise BrokenEnvironmentError(failure) from error
    home = repository_home(ecosystem.project.repo)
    with ExitStack() as held:
        # Cargo trusts file times, so two jobs cannot build in one folder. It also keeps `cache --prune` away.
        slot = held.enter_context(first_free(home / "slots", "slot"))
        if private:
            folders = Folders(
                own=private / "own", slot=private, shared=private, compiled=private / "compiled"
            )
        else:
            # Outside a sandbox an install records real paths, so the two kinds cannot be shared.
            name = ("" if options.isolated else "open-") + environment_key(ecosystem, plan, toolchains)
            own = held.enter_context(first_free(home / "installed", name))
            folders = Folders(own=own, slot=slot, shared=home, compiled=home / "compiled")
        environment = Environment(
            ecosystem, plan, toolchains=toolchains, folders=folders, options=options, listener=listener
        )
        environment.prepare()
        _remove_least_used(home / "installed")
        try:
            yield environment
        finally:
            environment.checkout.show({})


def _remove_least_used(parent: Path) -> None:
    by_last_use = sorted(parent.glob(f"*/{READY}"), key=_last_used, reverse=True)
    for ready in by_last_use[_KEPT_PER_REPOSITORY:]:
        with try_lock(ready.parent) as is_held:
            if is_held:
                remove(ready)
                remove(ready.parent)


def _last_used(path: Path) -> float:
    """When a file was last touched. Another job may have removed it meanwhile."""
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return 0
