"""Finding an environment in which the tests run: try, read the failure, change one thing, and try again."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce

from curation.checks.reasons import Reason
from curation.environments.clock import days_since, mentions_year
from curation.environments.failures import BrokenEnvironmentError, SetupFailure, SetupStage
from curation.environments.neighbours import Neighbours
from curation.environments.plan import ADD_PACKAGE, CLOCK, TOOLCHAIN, WHOLE_TREE, EnvironmentPlan, Repair
from curation.proving.case import Case
from curation.proving.results import Results
from curation.proving.testbed import CannotRunError, Testbed

MAX_ATTEMPTS = 10
# Once tests run, or all are skipped, those that fail are rarely worth many blind tries.
_MAX_GUESSES_WHEN_WORKING = 2


@dataclass(frozen=True)
class SetupAttempt:
    """One environment, and how the fixed tree fared in it."""

    plan: EnvironmentPlan
    results: Results
    # None where every test passed.
    failure: SetupFailure | None

    @property
    def runs_tests(self) -> bool:
        return bool(self.results.passed) or (self.results.has_skips and self.results.is_clean)

    def improves_on(self, other: "SetupAttempt") -> bool:
        """Whether more tests pass in this attempt, it came further, or it has run into something else."""
        if self.failure is None or other.failure is None:
            return other.failure is not None
        ours = (len(self.results.passing), self.failure.stage, bool(self.results.passed))
        theirs = (len(other.results.passing), other.failure.stage, bool(other.results.passed))
        # The whole tree is slow to build, and any of its files may have the first error.
        is_slower = self.plan.has(WHOLE_TREE) and not other.plan.has(WHOLE_TREE)
        is_other = self.failure.signature != other.failure.signature and not is_slower
        return ours > theirs or (ours == theirs and is_other)


class Repairer:
    """`trial` runs tests in the environment that is in use, and returns results that should all be passes."""

    def __init__(self, bed: Testbed, case: Case, trial: Callable[[], Results], *, retry: bool = False):
        self._bed = bed
        self._trial = trial
        self._case = case
        self._ecosystem = bed.runner.ecosystem
        self._neighbours = Neighbours(
            self._ecosystem,
            case.commit,
            bed.runner.name if bed.runner.is_checker else "",
            forget_failures=retry,
        )
        self._attempts: list[SetupAttempt] = []
        self._tried: set[Repair] = set()
        self._plans: set[tuple[str, frozenset[Repair]]] = set()

    def working_runs(self) -> Iterator[Results]:
        """Trials in which tests pass, each better than the last, with its environment in use.

        Repairs that a failure points to come first. When there are none left, the best run is offered,
        and only a caller that asks for more gets guesses. Raises CannotRunError where no run works.
        """
        best = self._first_attempt()
        offered: SetupAttempt | None = None
        guesses = 0
        while True:
            repair = self._next_repair(best, from_failure=True)
            passes_more = best.results.passing - (offered.results.passing if offered else set())
            if repair is None and passes_more:
                offered = best
                yield self._offer(best)
            if repair is None and guesses < _MAX_GUESSES_WHEN_WORKING:
                repair = self._next_repair(best, from_failure=False)
                guesses += int(best.runs_tests)
            if repair is None:
                break
            self._tried.add(repair)
            attempt = self._attempt(self._repaired(best.plan, repair))
            if attempt.improves_on(best):
                best = attempt
        if offered is None:
            raise self._failure()

    def _first_attempt(self) -> SetupAttempt:
        recorded = self._case.recorded
        if recorded and recorded.ecosystem == self._ecosystem.name:
            self._tried.update(recorded.repairs)
            return self._attempt(recorded)
        hopeless = self._neighbours.hopeless_install()
        if hopeless:
            raise CannotRunError(Reason.BROKEN_ENVIRONMENT, self._explain(hopeless))
        plain = self._ecosystem.first_plan()
        remembered = self._neighbours.repairs_that_worked()
        if remembered:
            attempt = self._attempt(reduce(self._repaired, remembered, plain))
            if attempt.failure is None or attempt.failure.stage == SetupStage.TESTS:
                self._tried.update(remembered)
                return attempt
        return self._attempt(plain)

    def _repaired(self, plan: EnvironmentPlan, repair: Repair) -> EnvironmentPlan:
        return plan.repaired(repair, self._case.timing.day)

    def _attempt(self, plan: EnvironmentPlan) -> SetupAttempt:
        try:
            self._bed.use(plan, self._case.fixed_tree)
        except BrokenEnvironmentError as error:
            attempt = SetupAttempt(plan, Results(), error.failure)
        else:
            if not self._bed.runner.commands(self._bed.environment, ()):
                raise CannotRunError(
                    Reason.NO_RUNNER, f"{self._bed.runner.name} has no test that uses the changed files"
                )
            results = self._trial()
            step = "running the tests with the whole fix"
            failure = SetupFailure(SetupStage.TESTS, step, results.output, tests_ran=bool(results.passed))
            attempt = SetupAttempt(plan, results, None if results.passing and results.is_clean else failure)
        self._attempts.append(attempt)
        self._plans.add(_identity(plan))
        return attempt

    def _next_repair(self, attempt: SetupAttempt, *, from_failure: bool) -> Repair | None:
        failure = attempt.failure
        if failure is None or len(self._attempts) >= MAX_ATTEMPTS:
            return None
        if not attempt.results.passed and self._neighbours.could_not_repair(failure):
            return None
        settings = attempt.plan.settings
        repairs: Iterable[Repair]
        if failure.stage == SetupStage.TOOLCHAIN:
            repairs = [] if settings.toolchain or settings.python else [Repair(TOOLCHAIN)]
        elif from_failure:
            repairs = self._pointed_to(attempt, failure)
        else:
            repairs = self._guesses(attempt, failure)
        # A guess is made once. What a failure points to is tried again where something else has changed.
        new = (repair for repair in repairs if from_failure or repair not in self._tried)
        return next((repair for repair in new if self._is_allowed(repair, attempt.plan)), None)

    def _pointed_to(self, attempt: SetupAttempt, failure: SetupFailure) -> Iterator[Repair]:
        # An install that someone wrote is theirs to mend.
        if attempt.plan.settings.install is None:
            yield from self._ecosystem.repairs(attempt.plan, failure)
        shows_its_age = mentions_year(failure.output, self._case.timing.day) and mentions_year(failure.output)
        if self._may_be_the_clock(attempt) and (
            shows_its_age or failure.find(r"(?i)certificate (?:has )?expired")
        ):
            yield Repair(CLOCK)

    def _guesses(self, attempt: SetupAttempt, failure: SetupFailure) -> Iterator[Repair]:
        if failure.needs_network:
            return
        if self._ecosystem.has_shortcuts() and not failure.tests_ran:
            yield Repair(WHOLE_TREE)
        if self._may_be_the_clock(attempt) and mentions_year(failure.output):
            yield Repair(CLOCK)
        if attempt.plan.settings.install is None:
            yield from self._ecosystem.guesses(attempt.plan, failure)

    def _may_be_the_clock(self, attempt: SetupAttempt) -> bool:
        return bool(attempt.results.failed) and days_since(self._case.timing.day) > 0

    def _is_allowed(self, repair: Repair, plan: EnvironmentPlan) -> bool:
        if repair in plan.repairs or _identity(self._repaired(plan, repair)) in self._plans:
            return False
        if repair.kind == TOOLCHAIN:
            return repair.value != plan.toolchain and not plan.settings.toolchain
        # A package that is only guessed from a module's name could be anybody's.
        return repair.kind != ADD_PACKAGE or self._bed.options.isolated

    def _offer(self, attempt: SetupAttempt) -> Results:
        if attempt is not self._attempts[-1]:
            self._bed.use(attempt.plan, self._case.fixed_tree)
        self._neighbours.note_success(attempt.plan)
        return attempt.results

    def _failure(self) -> CannotRunError:
        """The first failure that no repair got past."""
        failures = [attempt.failure for attempt in self._attempts if attempt.failure]
        for path, description in self._case.lacking.items():
            if any(failure.find(rf"\b{re.escape(path.rpartition('/')[2])}\b") for failure in failures):
                detail = f"the tests need {description}, which cannot be had: {failures[0].cause}"
                return CannotRunError(Reason.MISSING_COMMIT, detail)
        for attempt in self._attempts:
            if attempt.failure and attempt.results.failed:
                detail = (
                    f"{min(attempt.results.failed)} fails with the fix too\n{self._explain(attempt.failure)}"
                )
                return CannotRunError(Reason.FAILS_WITH_FIX, detail)
        furthest = max(failure.stage for failure in failures)
        first = next(failure for failure in failures if failure.stage == furthest)
        self._neighbours.note_failure(first)
        return CannotRunError(Reason.BROKEN_ENVIRONMENT, self._explain(first))

    def _explain(self, failure: SetupFailure) -> str:
        is_command = failure.stage == SetupStage.INSTALL and self._attempts
        step = f"`{failure.step[:80]}`" if is_command else failure.step
        lines = [f"{step} failed: {failure.cause or 'no test gave a result'}"]
        if failure.needs_network:
            return f"{lines[0]}\nThe tests need the network, which they are not given."
        if self._tried:
            lines.append(f"Repairs that did not help: {', '.join(sorted(map(str, self._tried)))}.")
        lines.append(f"Under [tests] in the repository's settings, try: {self._suggestion(failure)}")
        return "\n".join(lines)

    def _suggestion(self, failure: SetupFailure) -> str:
        """A line of the repository's settings that would bear on the failure."""
        plan = self._ecosystem.first_plan()
        if failure.stage == SetupStage.TOOLCHAIN:
            own = self._ecosystem.toolchain.installed()
            return f'toolchain = "{own.version if own else plan.toolchain}"'
        for repair in self._ecosystem.repairs(plan, failure):
            if repair.kind == ADD_PACKAGE:
                return f'packages = ["{repair.value}"]  # or whichever package provides it'
            if repair.kind == TOOLCHAIN:
                return f'toolchain = "{repair.value}"'
        if failure.stage == SetupStage.INSTALL:
            return self._ecosystem.install_example
        return 'command = "..."  # how the project runs its tests; or build = ["..."] for a step before them'


def _identity(plan: EnvironmentPlan) -> tuple[str, frozenset[Repair]]:
    return plan.toolchain, frozenset(plan.repairs)
