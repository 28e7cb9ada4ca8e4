"""Chooses the candidate that `arb grow` proves next. Choosing reads no clock, file or repository, and changes nothing."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from curation.proving.prover import Attempt
from curation.samples.sample import Sample

_MOST_FAILURES_PER_PROOF = 15
# A repository's first try may take this share of the budget at most, or this long where there is no budget.
_PROBE_SHARE = 0.1
_PROBE_SECONDS = 600
# Commits this close in time can usually share an environment and a build.
_NEAR_DAYS = 30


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


def next_backlog(backlogs: Sequence[Backlog], for_variety: Sequence[Backlog]) -> Backlog | None:
    """Chooses the repository. `for_variety` are those whose language or name the recipe still asks for."""
    if unprobed := [each for each in backlogs if not each.attempts and not each.running]:
        return unprobed[0]
    # However slow they are, these get one proof at a time.
    if for_variety and not any(each.running for each in for_variety):
        return max(for_variety, key=proofs_per_second)
    return max(backlogs, key=proofs_per_second, default=None)


def proofs_per_second(backlog: Backlog) -> float:
    """Estimates a repository's yield. One proof is credited in advance, so that a bad start is not final."""
    seconds = sum(attempt.cost.total for attempt in backlog.attempts)
    return (len(backlog.proven) + 1) / (seconds + 1) if backlog.attempts else 0


def next_candidate(backlog: Backlog, candidates: Iterable[Sample]) -> Sample | None:
    """Chooses among a repository's candidates. Those that were postponed wait for all the others."""
    postponed = {attempt.candidate.id for attempt in backlog.attempts if attempt.is_postponed}
    proven_days = sorted(map(_day, backlog.proven))

    def promise(candidate: Sample) -> tuple[bool, bool, int, int]:
        is_near = _is_near(_day(candidate), proven_days)
        return candidate.id not in postponed, is_near, -_shortcut_count(backlog, candidate), _day(candidate)

    return max(candidates, key=promise, default=None)


def _day(candidate: Sample) -> int:
    return candidate.date.toordinal() if candidate.date else 0


def _is_near(day: int, sorted_days: Sequence[int]) -> bool:
    return bisect_left(sorted_days, day - _NEAR_DAYS) < bisect_right(sorted_days, day + _NEAR_DAYS)


def _shortcut_count(backlog: Backlog, candidate: Sample) -> int:
    return len(backlog.likely_shortcuts.get(candidate.id, ()))


def probe_seconds(budget_seconds: float | None, repo_count: int, jobs: int) -> float:
    """Returns how long a repository's first try may take, so that all of them fit into half of the budget."""
    if budget_seconds is None:
        return _PROBE_SECONDS
    return budget_seconds * min(_PROBE_SHARE, jobs / repo_count / 2)


def seconds_for_next_try(backlog: Backlog, at_least: float) -> float:
    """Returns how long the next try may take before it is postponed: twice the repository's longest so far."""
    return max([at_least, *(2 * attempt.cost.total for attempt in backlog.attempts)])
