"""What a retriever is given, and what it gives back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self, TypeVar

from msgspec import Struct

from curation.core.errors import UsageError
from curation.corpus.filters import FILTERS
from curation.corpus.snapshot import Chunk, Document, Snapshot
from curation.languages.roles import Roles
from curation.repos.history import History
from curation.samples.query import Query
from curation.samples.sample import Span
from curation.sandbox.sealed_checkout import SealedCheckout

Derived = TypeVar("Derived")
# Keys for a run's summary, with JSON values. Each retriever chooses its own, besides `mode`.
Description = dict[str, object]


class _Memo:
    """Keeps what is worked out from an object, for as long as the object lives."""

    def derived(self, build: Callable[[Self], Derived]) -> Derived:
        """What `build` makes of this object, made once for all who ask."""
        if build not in self._derived:
            self._derived[build] = build(self)
        built: Derived = self._derived[build]
        return built

    @cached_property
    def _derived(self) -> dict[object, Any]:
        return {}


@dataclass(eq=False)
class Shard(_Memo):
    """Snapshots of one repository that are scored together, so that one index serves them all."""

    snapshots: Sequence[Snapshot]
    # What will be asked of it, for retrievers that work in batches.
    queries: Sequence[Query] = ()
    # Under the published protocol, the published baselines see no letter outside ASCII.
    ascii_only: bool = False

    @cached_property
    def entries(self) -> list[tuple[str, Document]]:
        """Every distinct (path, document)."""
        return list(dict.fromkeys(entry for snapshot in self.snapshots for entry in snapshot.files.items()))


def _no_checkout() -> SealedCheckout:
    raise UsageError("this retriever needs a checkout, and these documents are in no repository")


@dataclass(frozen=True, eq=False)
class Request(_Memo):
    """One question. It holds nothing of the answer."""

    query: Query
    snapshot: Snapshot
    shard: Shard
    # `all_files`, `code_only` or `tests_only`.
    candidate_filter: str = "all_files"
    # The files of each change up to the snapshot, newest first, as far back as `history_depth` asks.
    history: History = ()
    # What each file is for, by the repository's own `[roles]` and then by convention.
    roles: Roles = field(default_factory=Roles)
    # Which paths the protocol lets stand in a ranking; None for all. `candidates` holds no others.
    is_eligible: Callable[[str], bool] | None = None

    # Call it for a real working tree at the snapshot's commit, with no later history.
    checkout: Callable[[], SealedCheckout] = _no_checkout

    @cached_property
    def candidates(self) -> list[str]:
        """The paths to rank, sorted. Retrievers share the list, so copy it to change it."""
        paths = sorted(filter(FILTERS[self.candidate_filter], self.snapshot.files))
        return list(filter(self.is_eligible, paths)) if self.is_eligible else paths

    def with_history(self, depth: int) -> "Request":
        """The same question, with no more than `depth` changes of history."""
        return self if depth >= len(self.history) else replace(self, history=self.history[:depth])


class Cost(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What one answer cost. None is not measured."""

    # From asking to the answer, by the clock.
    latency_seconds: float | None = None
    cpu_seconds: float | None = None
    # What an agent would have to read.
    output_tokens: int | None = None
    # The time spent on the index before this answer, and its size afterwards.
    index_seconds: float | None = None
    index_bytes: int | None = None


class NoAnswerError(Exception):
    """A retriever crashed, ran out of time or answered nonsense. That costs it one sample, and ends no run."""

    def __init__(self, cause: str, log: str = "", cost: Cost | None = None):
        super().__init__(cause)
        self.cause = cause
        self.log = log
        self.cost = cost


@dataclass(frozen=True)
class Ranking:
    """Files, best first; none means that the retriever abstains."""

    files: Sequence[str]
    # For retrievers that rank chunks. Otherwise a file stands in a budget as its `file` chunk.
    chunks: Callable[[], Iterable[tuple[str, Chunk]]] | None = None
    # For retrievers that measure it.
    cost: Cost | None = None
    # How sure it is that any of this is worth reading, on a scale of its own. Most give their best score.
    confidence: float | None = None
    # The next best score, where the confidence is a score.
    runner_up: float | None = None
    # The paths and spans that it was made from, if it was.
    hits: Sequence[str | Span] = ()

    @classmethod
    def of(cls, hits: Sequence[str | Span], snapshot: Snapshot | None) -> "Ranking":
        """Rank paths and spans. In a budget, a span stands as its lines, and a path as its file's first chunk."""

        def chunks() -> Iterator[tuple[str, Chunk]]:
            for hit in dict.fromkeys(hits):
                document = snapshot.files.get(path_of_hit(hit)) if snapshot else None
                if document is None:
                    continue
                if isinstance(hit, str):
                    yield hit, document.head
                else:
                    yield hit.path, document.lines(hit.start_line, hit.end_line)

        return cls(list(dict.fromkeys(map(path_of_hit, hits))), chunks, hits=hits)

    def only(self, is_eligible: Callable[[str], bool] | None) -> "Ranking":
        """The same ranking without the files that are not eligible, and without their chunks."""
        if is_eligible is None:
            return self
        files = list(filter(is_eligible, self.files))
        chunks = self.chunks
        if chunks is None:
            return replace(self, files=files)
        return replace(self, files=files, chunks=lambda: (pair for pair in chunks() if is_eligible(pair[0])))

    def ranked_chunks(self, snapshot: Snapshot) -> Iterable[tuple[str, Chunk]]:
        """The chunks, each after its path, best first."""
        if self.chunks:
            return self.chunks()
        return ((path, snapshot.files[path].head) for path in self.files if path in snapshot.files)


def path_of_hit(hit: str | Span) -> str:
    return hit if isinstance(hit, str) else hit.path


class Retriever(Protocol):
    """A way to rank files. Subclass it as a frozen dataclass whose fields are its settings, and write `rank`."""

    # The `mode` of its summaries.
    mode: ClassVar[str] = "custom"

    def rank(self, request: Request) -> Ranking: ...

    @property
    def label(self) -> str:
        """Its name on a leaderboard."""
        return type(self).__name__.lower()

    @property
    def history_depth(self) -> int:
        """How many changes before the base commit it wants in `request.history`."""
        return 0

    @property
    def uses_task(self) -> bool:
        """It puts first the kind of file that the task asks for, whatever the protocol."""
        return False

    @property
    def is_cacheable(self) -> bool:
        """Says whether its `repr` decides its rankings, so that results are cached and workers share the work.

        That holds for arb's own code. Any other retriever is asked afresh, as `scoring/external.py` does it.
        """
        return type(self).__module__.startswith("curation.")

    @property
    def resume_key(self) -> str | None:
        """Names a tool, so that an interrupted run of it can be finished. It is None where no tool takes part."""
        return None

    def describe(self) -> Description:
        """What a summary says of it."""
        return {"mode": self.mode, "model": self.label}
