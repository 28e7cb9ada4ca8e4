"""One task of one repository: its candidates, what has come of them, and what the next would be worth."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import date
from statistics import median_low

from msgspec import Struct

from curation.checks.reasons import Reason
from curation.core.jsonl import Json
from curation.mining.miner import Miner
from curation.mining.repository import MinedRepository
from curation.proving.reproduce import WORTH_RETRYING
from curation.samples.sample import Sample
from curation.workspace.recipe import GrowRepo

# A repository gets this many tries before its yield is believed, or fewer where they take this long.
PROBES = 3
_PROBE_SECONDS = 180
_MAX_FAILURES_IN_A_ROW = 15
# Caches fill and projects change, so the last few tries say best what the next will cost.
_RECENT_TRIES = 6
# After a try that took this long, the candidates that change the same tests wait until the end.
_SLOW_SECONDS = 60
_MOST_FILES_WHERE_SLOW = 2
_NEIGHBOUR_DAYS = 30
# What keeps one commit from building is usually there for months.
_BROKEN_DAYS = 120
# With this many candidates to choose from, none is worth a long wait.
_PLENTY = 20
_LEAST_PATIENCE_SECONDS = 30
# Until a lane has tried a neighbour, one is taken to cost this share of another try.
_HOPED_NEIGHBOUR_SHARE = 0.25


class Mined(Struct, frozen=True, kw_only=True):
    """What mining came to, as the journal keeps it. The candidates are in a file of their own."""

    source: str
    # Counts by reason.
    dropped: dict[Reason, int] = {}
    seconds: float = 0
    cpu_seconds: float = 0
    # For candidates that await their tests, by id.
    likely_shortcuts: dict[str, list[str]] = {}


class Attempt(Struct, frozen=True, kw_only=True):
    """One candidate whose tests were run, as the journal keeps it. It has either a sample or a reason."""

    sample: Json | None = None
    reason: Reason | None = None
    detail: str = ""
    seconds: float = 0
    cpu_seconds: float = 0


@dataclass(eq=False)
class Lane:
    entry: GrowRepo
    miner: Miner
    # Set once it has been opened, and mined.
    repo: MinedRepository | None = None
    mined: Mined | None = None
    # Why it could not be.
    failure: str = ""
    candidate_count: int = 0
    # The candidates whose tests have not been run, the most promising first.
    waiting: list[Sample] = field(default_factory=list)
    running: int = 0
    attempts: list[Attempt] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    slow_tests: set[str] = field(default_factory=set)
    # Whether it has had a proof that was not slow. Kept, since each sort asks for every candidate.
    is_quick: bool = False
    # The days around each candidate whose tests ran, as ordinals.
    prepared_days: set[int] = field(default_factory=set)
    # What the tries on such days took, and what the others did.
    neighbour_seconds: list[float] = field(default_factory=list)
    stranger_seconds: list[float] = field(default_factory=list)
    # The days around each candidate for which no environment worked.
    broken_days: set[int] = field(default_factory=set)

    @property
    def name(self) -> str:
        return self.repo.name if self.repo else self.entry.repo

    @property
    def is_unmined(self) -> bool:
        return self.mined is None and not self.failure

    @property
    def is_probed(self) -> bool:
        # The first try also builds what all later ones share, so its time says little about theirs.
        seconds = sum(attempt.seconds for attempt in self.attempts[1:])
        return len(self.attempts) + self.running >= PROBES or seconds >= _PROBE_SECONDS

    @property
    def is_given_up(self) -> bool:
        recent = self.attempts[-_MAX_FAILURES_IN_A_ROW:]
        return len(recent) == _MAX_FAILURES_IN_A_ROW and not any(attempt.sample for attempt in recent)

    @property
    def patience_seconds(self) -> float:
        """How long one run of a candidate's tests may take: as long as the slowest whole proof so far."""
        proofs = [attempt.seconds for attempt in self.attempts if attempt.sample]
        if not proofs or len(self.waiting) < _PLENTY:
            return math.inf
        return max(_LEAST_PATIENCE_SECONDS, *proofs)

    @property
    def drops(self) -> Counter[Reason]:
        """Those of its last stage, which is where a curator can do something."""
        if self.attempts or self.waiting or self.running:
            return Counter(attempt.reason for attempt in self.attempts if attempt.reason)
        return Counter(self.mined.dropped if self.mined else {})

    def line_up(self, candidates: Sequence[Sample]) -> None:
        """The likely hard ones first, and of those the newest, which share their environments with their neighbours."""
        newest_first = sorted(
            candidates, key=lambda sample: sample.metadata.get("merged_at", ""), reverse=True
        )
        self.waiting = sorted(newest_first, key=self._place_in_line)

    def note(self, candidate: Sample, attempt: Attempt) -> None:
        self.attempts.append(attempt)
        if attempt.sample:
            self.samples.append(Sample(attempt.sample))
        alike = self.neighbour_seconds if self._is_neighbour(candidate) else self.stranger_seconds
        # A try that is refused at once, on its neighbours' record, would make a broken lane look cheap.
        if attempt.seconds >= 1:
            alike.append(attempt.seconds)
        if attempt.reason not in WORTH_RETRYING:
            self.prepared_days.update(_days_around(candidate, _NEIGHBOUR_DAYS))
        if attempt.reason == Reason.BROKEN_ENVIRONMENT:
            self.broken_days.update(_days_around(candidate, _BROKEN_DAYS))
        elif attempt.reason == Reason.TIMEOUT or attempt.seconds > _SLOW_SECONDS:
            self.slow_tests.update(candidate.paths("related_tests"))
        if attempt.sample and attempt.seconds <= _SLOW_SECONDS:
            self.is_quick = True
        self.waiting.sort(key=self._place_in_line)

    def shortcuts_of(self, candidate: Sample) -> list[str]:
        return self.mined.likely_shortcuts.get(candidate.id, []) if self.mined else []

    def next_candidate(self, full_shortcuts: Collection[str]) -> Sample | None:
        """Of those for which the caps on shortcuts would probably leave room: the first, or the first neighbour."""
        fitting = [
            each
            for each in self.waiting
            if not any(name in full_shortcuts for name in self.shortcuts_of(each))
        ]
        neighbours = (each for each in fitting if self._is_neighbour(each) and not self._is_costly(each))
        neighbour = next(neighbours, None)
        if neighbour is None:
            return next(iter(fitting), None)
        # A lane that has proven nothing keeps to the times at which its tests are known to run.
        return max(fitting[0], neighbour, key=self.promise) if self.samples else neighbour

    def promise(self, candidate: Sample) -> float:
        """The worth that a second spent on the candidate is expected to bring."""
        chance = (len(self.samples) + 1) / (len(self.attempts) + 2)
        worth = 1 / (1 + len(self.shortcuts_of(candidate)))
        # Proofs that run side by side each need an environment and a build of their own.
        seconds = self._likely_seconds(candidate) * (1 + self.running)
        return chance * worth / (seconds + 1)

    def _likely_seconds(self, candidate: Sample) -> float:
        for_stranger = median_low(self.stranger_seconds[-_RECENT_TRIES:] or [_PROBE_SECONDS])
        if not self._is_neighbour(candidate):
            return for_stranger
        return median_low(self.neighbour_seconds[-_RECENT_TRIES:] or [_HOPED_NEIGHBOUR_SHARE * for_stranger])

    def _is_neighbour(self, candidate: Sample) -> bool:
        """Whether it is so near one whose tests ran that it may well find its environment and its build made."""
        return _day_of(candidate) in self.prepared_days

    def _is_costly(self, candidate: Sample) -> bool:
        # Each source file of a fix costs a run of the tests.
        most_files = candidate.task.max_gold if self.is_quick else _MOST_FILES_WHERE_SLOW
        is_wide = len(candidate.gold_files) > most_files
        is_slow = not self.slow_tests.isdisjoint(candidate.paths("related_tests"))
        may_be_broken = _day_of(candidate) in self.broken_days and not self._is_neighbour(candidate)
        return is_wide or is_slow or may_be_broken

    def _place_in_line(self, candidate: Sample) -> tuple[bool, int]:
        return self._is_costly(candidate), len(self.shortcuts_of(candidate))


def _days_around(candidate: Sample, days: int) -> range:
    day = _day_of(candidate)
    return range(day - days, day + days + 1)


def _day_of(candidate: Sample) -> int:
    return date.fromisoformat(candidate.metadata["merged_at"][:10]).toordinal()
