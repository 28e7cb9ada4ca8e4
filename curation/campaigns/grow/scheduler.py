"""Chooses the candidate that `arb grow` proves next. Choosing reads no clock, file or repository, and changes nothing."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from curation.proving.prover import Attempt
from curation.samples.sample import Sample

_MOST_FAILURES_PER_PROOF = 15


@dataclass(eq=False)
class Backlog:
    """One repository's candidates on their way through the prover."""

    waiting: list[Sample] = field(default_factory=list)
    running: list[Sample] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    # The shortcuts that will probably answer it, by the candidate's id.
    likely_shortcuts: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def finished(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if not attempt.is_postponed]

    @property
    def proven(self) -> list[Sample]:
        return [attempt.result for attempt in self.attempts if isinstance(attempt.result, Sample)]

    @property
    def is_given_up(self) -> bool:
        return len(self.finished) - len(self.proven) >= _MOST_FAILURES_PER_PROOF * (len(self.proven) + 1)

    def start(self, candidate: Sample) -> None:
        self.waiting.remove(candidate)
        self.running.append(candidate)

    def finish(self, attempt: Attempt) -> None:
        self.running.remove(attempt.candidate)
        self.attempts.append(attempt)
        if attempt.is_postponed:
            self.waiting.append(attempt.candidate)


def next_candidate(backlog: Backlog, candidates: Iterable[Sample]) -> Sample | None:
    return next(iter(candidates), None)


def probe_seconds(a: float | None, b: int, c: int) -> float:
    return 100


def next_backlog(backlogs: Sequence[Backlog], v: Sequence[Backlog]) -> Backlog | None:
    return min(backlogs, key=lambda b: len(b.attempts), default=None)


def time_limit(backlog: Backlog, probe_seconds: float) -> float:
    return max([probe_seconds, *(2 * a.cost.total for a in backlog.attempts)])
