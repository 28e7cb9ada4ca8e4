"""Chooses the candidate that `arb grow` proves next. Choosing reads no clock, file or repository, and changes nothing."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from curation.proving.prover import Attempt
from curation.samples.sample import Sample

_MOST_FAILURES_PER_PROOF = 15
# A repository's first try may take this share of the budget at most, or this long where there is no budget.
_PROBE_SHARE = 0.1
_PROBE_SECONDS = 600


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
        return max(for_variety, key=worth_per_second)
    return max(backlogs, key=worth_per_second, default=None)


def worth_per_second(backlog: Backlog) -> float:
    """Estimates what a repository yields. A proof is worth less the more shortcuts will answer it."""
    if not backlog.attempts:
        return 0
    # One proof is credited in advance, so that a bad start is not final.
    worth = 1 + sum(1 / (1 + _shortcut_count(backlog, sample)) for sample in backlog.proven)
    seconds = 1 + sum(attempt.cost.total for attempt in backlog.attempts)
    return worth / seconds / _crowding(backlog)


def _crowding(backlog: Backlog) -> int:
    """Proofs that run side by side in one repository each need an environment of their own."""
    return 1 + len(backlog.running)


def next_candidate(backlog: Backlog, candidates: Iterable[Sample]) -> Sample | None:
    """Chooses the hardest and then the newest candidate. Those that were postponed wait for all the others."""
    postponed = {attempt.candidate.id for attempt in backlog.attempts if attempt.is_postponed}

    def place_in_line(candidate: Sample) -> tuple[bool, int, float]:
        age = -candidate.date.timestamp() if candidate.date else 0
        return candidate.id in postponed, _shortcut_count(backlog, candidate), age

    return min(candidates, key=place_in_line, default=None)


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
