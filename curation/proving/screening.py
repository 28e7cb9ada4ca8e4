"""The tests that decide a proof. Those that show themselves flaky are set aside."""

import math
from collections.abc import Collection

from curation.checks.reasons import Reason
from curation.proving.case import Sides
from curation.proving.comparing import Comparison
from curation.proving.results import Results
from curation.proving.testbed import CannotRunError, Testbed
from curation.sandbox.tree import Files

# Half a fix often loops for ever.
_PATIENCE_SECONDS = 60


class DecidingTests:
    """The fail-to-pass tests, and any others that only part of the fix would break."""

    def __init__(self, bed: Testbed, sides: Sides, comparison: Comparison, repeats: int):
        self.fail_to_pass = set(comparison.fail_to_pass)
        self.flaky: set[str] = set()
        self._others: set[str] = set()
        self._bed = bed
        self._sides = sides
        self._repeats = 1 if bed.runner.is_checker else repeats
        self._in_whole_files = comparison.needs_whole_files
        self._failures = list(comparison.failures)
        # The tests that the last of the failures was asked for.
        self._asked: set[str] = set()

    @property
    def named(self) -> list[str]:
        """The tests that a command for the failure names."""
        return [] if self._in_whole_files else sorted(self.fail_to_pass)

    def failure(self, *, is_screened: bool = True) -> Results:
        """Returns a run without the fix in which the fail-to-pass tests fail, and no others."""
        while True:
            self._set_aside(
                {test for test in self.fail_to_pass for run in self._failures if not run.has_failed(test)}
            )
            last = self._failures[-1]
            has_repeated = self._is_certain(last) or not is_screened or len(self._failures) >= self._repeats
            if has_repeated and self._shows_no_other(last):
                return last
            if has_repeated and self._in_whole_files:
                cause = (
                    "the failing tests need the rest of their files, in which others fail with the fix too"
                )
                raise CannotRunError(Reason.FAILS_WITH_FIX, cause)
            # A tool may run a test's relatives with it, whatever it is asked.
            if has_repeated and self._asked == self.fail_to_pass:
                return last
            self._asked = set(self.fail_to_pass)
            self._failures.append(self._run(self._sides.failing, self._asked))

    def repeat_with_fix(self) -> None:
        for _ in range(self._repeats - 1):
            self._set_aside(self._required - self._run(self._sides.passing, self._required).passing)

    def pass_once(self, files: Files) -> bool:
        try:
            return self._required <= self._run(files, self._required, patience=_PATIENCE_SECONDS).passing
        except CannotRunError:
            return False

    def pass_on(self, files: Files) -> bool:
        """Whether the tests pass on a tree. A failure counts only if it repeats, since it makes a file gold."""
        # A run that is stopped for time or memory may be the machine's doing, so it too has to repeat.
        for _ in range(2):
            try:
                return self._pass_steadily(files)
            except CannotRunError as error:
                if error.reason == Reason.FLAKY:
                    raise
        return False

    def add_those_broken_on(self, files: Files) -> bool:
        """Runs the whole files on part of the fix. Returns whether more tests fail there that the whole fix passes."""
        try:
            partial = self._bed.run(files)
        except CannotRunError:
            # Any of them may be the one that hangs.
            partial = Results(cut_short=True)
        suspects = partial.failed - self._required - self.flaky
        if partial.is_whole and suspects:
            self._set_aside(suspects & self._bed.run(files, sorted(suspects)).passing)
            suspects -= self.flaky
        if partial.is_whole and not suspects:
            return False
        whole = self._bed.run(self._sides.passing, sorted(suspects) if partial.is_whole else ())
        broken = whole.passing - partial.passing - self._required - self.flaky
        if not broken:
            return False
        self._others |= broken
        self.repeat_with_fix()
        before = self._run(self._sides.failing, self._required)
        if failing := set(filter(before.has_failed, self._others)):
            self._others -= failing
            self.fail_to_pass |= failing
            self._failures = [before]
        return True

    def _pass_steadily(self, files: Files) -> bool:
        results = self._run(files, self._required, patience=_PATIENCE_SECONDS)
        failed = self._required - results.passing
        for _ in range(max(self._repeats - 1, 1)):
            if not failed or self._is_certain(results):
                break
            results = self._run(files, failed, patience=_PATIENCE_SECONDS)
            self._set_aside(failed & results.passing)
            failed -= results.passing
        return not failed

    def _run(self, files: Files, tests: Collection[str], *, patience: float = math.inf) -> Results:
        only = () if self._in_whole_files else sorted(tests)
        return self._bed.run(files, only, expected=tests, patience=patience)

    def _is_certain(self, failure: Results) -> bool:
        """A compiler's error never comes by chance."""
        runner = self._bed.runner
        return runner.is_checker or (failure.is_compile_error and runner.is_compiled and not failure.passed)

    def _shows_no_other(self, run: Results) -> bool:
        units = (any(test.startswith(unit) for test in self.fail_to_pass) for unit in run.unloaded)
        return run.failed <= self.fail_to_pass and all(units)

    @property
    def _required(self) -> set[str]:
        return self.fail_to_pass | self._others

    def _set_aside(self, flaky: set[str]) -> None:
        self.flaky |= flaky
        self.fail_to_pass -= flaky
        self._others -= flaky
        if not self.fail_to_pass:
            raise CannotRunError(
                Reason.FLAKY, "no test failed every time before the fix and passed every time after"
            )
