"""Proving gold: which tests go from failing to passing, and the least of the fix that they need."""

import math
import os
import time
import traceback
from dataclasses import dataclass, field
from functools import cached_property

import msgspec

from curation.checks.reasons import Reason
from curation.core.deadline import DeadlineExceeded, deadline
from curation.core.errors import DataError
from curation.environments.disk import FullDiskError, require_room
from curation.environments.store import environments_home
from curation.logs.cleaning import scrub
from curation.logs.excerpt import MAX_EXCERPT_CHARS, excerpt_lines
from curation.logs.paths import shorten_installed_paths
from curation.logs.volatile import stabilise
from curation.proving.case import Case
from curation.proving.failing_tests import failing_test_sources
from curation.proving.minimising import needed_files, needed_hunks
from curation.proving.options import ProofOptions
from curation.proving.outcomes import NoProof, Outcome, Proof, ProofCost
from curation.proving.repairing import Repairer
from curation.proving.results import Results
from curation.proving.testbed import CannotRunError, Log, Testbed
from curation.sandbox.tree import Files

_CRASH_LINES = 25
_SLOW_SECONDS = 20


@dataclass(frozen=True, kw_only=True)
class ProofJob:
    key: str
    case: Case
    options: ProofOptions
    # After so many seconds the proof is postponed, which says nothing of the candidate.
    time_limit: float = math.inf

    @property
    def repo(self) -> str:
        return self.case.repo


@dataclass(frozen=True)
class FinishedJob:
    key: str
    outcome: Outcome
    logs: list[Log] = field(default_factory=list)


def prove(job: ProofJob) -> FinishedJob:
    """Runs one proof. All but a full disk costs this candidate alone, since a project's files can have any shape."""
    logs: list[Log] = []
    started = time.monotonic()
    cpu_before = _cpu_seconds()
    outcome: Outcome
    try:
        with deadline(job.time_limit):
            outcome = _proof(job, logs)
    except DeadlineExceeded:
        outcome = NoProof(reason=Reason.NOT_REPRODUCED, detail=f"postponed after {job.time_limit:.0f} s")
    except CannotRunError as error:
        outcome = NoProof(reason=error.reason, detail=error.detail)
    except FullDiskError:
        raise
    except DataError as error:
        require_room(error.cause, environments_home())
        outcome = NoProof(reason=Reason.BROKEN_ENVIRONMENT, detail=error.cause)
    except Exception as error:
        require_room(str(error), environments_home())
        logs.append(Log("install", traceback.format_exc(), 0))
        outcome = NoProof(
            reason=Reason.BROKEN_ENVIRONMENT, detail=f"arb cannot set up this commit: {error!r}"
        )
    cost = ProofCost(
        total=round(time.monotonic() - started, 2),
        installing=round(sum(log.seconds for log in logs if log.purpose == "install"), 2),
        testing=round(sum(log.seconds for log in logs if log.purpose in ("build", "tests")), 2),
        cpu=round(_cpu_seconds() - cpu_before, 2),
    )
    return FinishedJob(job.key, msgspec.structs.replace(outcome, cost=cost), logs)


def _proof(job: ProofJob, logs: list[Log]) -> Proof:
    """Adds what was run to `logs`, however it ends."""
    runner = job.case.new_runner()
    if runner is None:
        raise CannotRunError(Reason.NO_RUNNER, "no known test tool fits the changed tests")
    with Testbed(runner, job.options.sandbox) as bed:
        try:
            return _ProofSearch(job, bed).prove()
        finally:
            logs.extend(bed.logs)


class _ProofSearch:
    """Holds the three sets of tests, which shrink as tests show themselves flaky."""

    def __init__(self, job: ProofJob, bed: Testbed):
        self._job = job
        self._case = job.case
        self._bed = bed
        self._fail_to_pass: set[str] = set()
        self._pass_to_pass: set[str] = set()
        self._flaky: set[str] = set()
        self._is_slow = False

    def prove(self) -> Proof:
        """Raises CannotRunError with the reason where there is no proof."""
        failure, only = self._failing_run(self._find_fail_to_pass())
        self._repeat_fixed_side()
        needed = needed_files(self._case, self._passes)
        added = [change.path for change in needed if change.is_added]
        if added:
            raise CannotRunError(Reason.NEEDED_FILE_NOT_AT_BASE, ", ".join(added))
        hunks = needed_hunks(self._case, needed, self._passes, self._job.options.hunk_runs)
        if any(map(failure.has_failed, self._flaky)):
            # The query must show no test that has since been set aside.
            failure, only = self._failing_run(failure)

        gold = sorted(change.old_path for change in needed)
        others = [
            change.old_path for change in self._case.changes if change not in needed and not change.is_added
        ]
        fail_to_pass = sorted(self._fail_to_pass)
        kind, excerpt = _quote(failure, fail_to_pass)
        environment = self._bed.environment
        return Proof(
            gold=gold,
            supporting=sorted(path for path in others if not self._case.is_test(path)),
            tests=sorted(filter(self._case.is_test, others)),
            spans=[(change.old_path, *hunk.base_lines) for change, hunk in hunks.parts],
            spans_minimal=hunks.is_minimal,
            fail_to_pass=fail_to_pass,
            pass_to_pass=sorted(self._pass_to_pass),
            flaky=sorted(self._flaky),
            failure_kind=kind,
            excerpt=excerpt,
            runner=self._bed.runner.name,
            command=self._bed.shown_command(only),
            tool_versions=[f"{toolchain.name} {toolchain.version}" for toolchain in environment.toolchains],
            environment=environment.record,
            failing_tests=failing_test_sources(self._case, fail_to_pass, gold),
        )

    def _find_fail_to_pass(self) -> Results:
        """The run without the fix, in the first environment in which a test that passes with it fails."""
        after = Results()
        for after in Repairer(self._bed, self._case, retry=self._job.options.retry).working_runs():
            before = self._bed.run(self._case.failing_tree, expected=after.passing)
            self._fail_to_pass = set(filter(before.has_failed, after.passing))
            self._pass_to_pass = after.passing & before.passing
            if self._fail_to_pass:
                self._is_slow = before.seconds > _SLOW_SECONDS
                return before
        still_failing = sorted(after.passed.keys() - after.passing) or sorted(after.unloaded)
        if still_failing:
            raise CannotRunError(
                Reason.FAILS_WITH_FIX, f"no test goes from failing to passing; {still_failing[0]} fails"
            )
        raise CannotRunError(Reason.NO_FAILURE, "no test goes from failing to passing")

    def _failing_run(self, first: Results) -> tuple[Results, list[str]]:
        """A run in which the fail-to-pass tests and no others failed, and the tests that it was limited to."""
        failed = first.passed.keys() - first.passing
        if self._job.options.repeats == 1 and failed == self._fail_to_pass and not first.unloaded:
            return first, []
        clean_runs = 0
        while True:
            only = sorted(self._fail_to_pass)
            failure = self._bed.run(self._case.failing_tree, only)
            lucky = {test for test in only if not failure.has_failed(test)}
            self._set_aside(lucky)
            clean_runs = 0 if lucky else clean_runs + 1
            if clean_runs >= self._confirmations:
                return failure, only

    def _repeat_fixed_side(self) -> None:
        for _ in range(self._job.options.repeats - 1):
            again = self._bed.run(self._case.fixed_tree, expected=self._required)
            self._set_aside(self._required - again.passing)

    def _passes(self, files: Files) -> bool:
        """Whether the required tests pass. Where all of them take long, the fail-to-pass ones go first."""
        # A run that is stopped for time or memory may be the machine's doing, so it too has to repeat.
        for _ in range(2):
            try:
                runs_alone_first = self._is_slow and self._pass_alone
                if runs_alone_first and not self._pass_steadily(files, sorted(self._fail_to_pass)):
                    return False
                return self._pass_steadily(files, [])
            except CannotRunError as error:
                if error.reason == Reason.FLAKY:
                    raise
        return False

    def _pass_steadily(self, files: Files, only: list[str]) -> bool:
        """A failure counts only if it repeats, since it makes a file gold."""
        failed = set(only) or self._required
        results = self._bed.run(files, only, expected=failed)
        failed -= results.passing
        for _ in range(self._confirmations):
            if not failed or results.is_compile_error:
                break
            results = self._bed.run(files, only, expected=failed)
            self._set_aside(failed & results.passing)
            failed -= results.passing
        return not failed

    @cached_property
    def _pass_alone(self) -> bool:
        """Whether the fail-to-pass tests pass with the fix when no other test runs before them."""
        return self._fail_to_pass <= self._bed.run(self._case.fixed_tree, sorted(self._fail_to_pass)).passing

    @property
    def _required(self) -> set[str]:
        return self._fail_to_pass | self._pass_to_pass

    @property
    def _confirmations(self) -> int:
        return max(self._job.options.repeats - 1, 1)

    def _set_aside(self, flaky: set[str]) -> None:
        self._flaky |= flaky
        self._fail_to_pass -= flaky
        self._pass_to_pass -= flaky
        if not self._fail_to_pass:
            raise CannotRunError(
                Reason.FLAKY, "no test failed every time before the fix and passed every time after"
            )


def _quote(failure: Results, tests: list[str]) -> tuple[str, str]:
    """The kind of a failure, and its excerpt."""
    found = excerpt_lines(failure.output.splitlines())
    # A window could be about any test, and the runner has said which ones count.
    if found and not found.is_window:
        return ("compile_error" if failure.is_compile_error else found.kind), found.text
    # A process that dies, or that cannot load its tests, prints no report for an excerpt to be cut from.
    lines = [line for line in failure.output.splitlines() if line.strip()]
    start = next(
        (number for number, line in enumerate(lines) if "error" in line.lower()), max(len(lines) - 5, 0)
    )
    shown = "\n".join([f"FAILED {tests[0]}", *lines[start : start + _CRASH_LINES]])
    text = scrub(stabilise(shorten_installed_paths(scrub(shown)))[:MAX_EXCERPT_CHARS])
    return ("compile_error" if failure.is_compile_error else "crash"), text


def _cpu_seconds() -> float:
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system
