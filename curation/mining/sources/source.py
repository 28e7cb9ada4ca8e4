"""What a source of changes is, and the registry of sources."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path

from curation.core.errors import UsageError
from curation.core.plugins import discover
from curation.mining.change import Change, Extra
from curation.mining.miner import Miner
from curation.mining.repository import MinedRepository


@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    """Which changes to list, and how. A source ignores what does not apply to it."""

    # Only changes merged in this period, both ends included.
    since: datetime | None = None
    until: datetime | None = None
    # The branch or commit whose history is read.
    ref: str = "HEAD"
    # Further branches, which may hold `*`.
    branches: Sequence[str] = ()
    # For a list that serves many repositories, of which each has only some.
    branches_may_lack: bool = False
    # Where a server's answers are kept, in one folder for each repository.
    raw_dir: Path
    # Use what is kept, and ask no server.
    offline: bool = False
    # Fetch again what git has fetched before.
    update: bool = False

    def covers(self, moment: datetime) -> bool:
        """Whether the moment lies in the period."""
        if self.since and moment < self.since:
            return False
        return not self.until or moment <= self.until


@dataclass(frozen=True, kw_only=True)
class Source:
    """One way to list a repository's changes."""

    # What `arb mine --source` takes.
    name: str
    # What messages call it.
    title: str
    # What its changes carry besides commits.
    supplies: tuple[Extra, ...] = ()
    # Says whether the repository's remote is one that this source can read.
    recognises: Callable[[MinedRepository], bool] = lambda _: True
    # Returns the changes of the options' period, oldest first. The miner says which extras are worth fetching.
    changes: Callable[[MinedRepository, Miner, SourceOptions], list[Change]]

    def lacks(self, miner: Miner) -> list[Extra]:
        """What the miner needs and this source does not supply."""
        return [extra for extra in miner.needs if extra not in self.supplies]


@cache
def sources() -> dict[str, Source]:
    """Every source, by name."""
    found = {source.name: source for source in discover("curation.mining.sources", "SOURCE")}
    return dict(sorted(found.items()))


def source_for(name: str, miner: Miner) -> Source:
    """The named source, provided that it supplies all that the miner needs."""
    if name not in sources():
        raise UsageError(f"there is no source {name!r}", fix=f"Use one of {', '.join(sources())}.")
    source = sources()[name]
    if lacking := source.lacks(miner):
        suitable = [other.name for other in sources().values() if not other.lacks(miner)]
        raise UsageError(
            f"{source.title} holds no {' or '.join(lacking)}, which {miner.task} needs",
            fix=f"Use --source {' or '.join(suitable)}.",
        )
    return source
