"""All the tests that a patch must pass. A proof runs only those that fail, so the rest are found when they are needed."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from curation.checks.reasons import Reason
from curation.proving.case import Case
from curation.proving.options import ProofOptions
from curation.proving.repairing import Repairer
from curation.proving.results import Results
from curation.proving.testbed import CannotRunError, Testbed
from curation.samples.sample import Sample
from curation.sandbox.process import SandboxOptions
from curation.sandbox.tree import Files


@dataclass(frozen=True)
class TestLists:
    fail_to_pass: list[str]
    pass_to_pass: list[str]


@dataclass(frozen=True)
class _Ways:
    """The other tests of a file can make one fail, or pass. It must pass in each way in which the true fix does."""

    passes_alone: list[str]
    fails_in_its_file: set[str]


class RequiredTests:
    """A sample's tests, in an environment in which its true fix passes them."""

    def __init__(self, bed: Testbed, case: Case, sample: Sample):
        self._bed = bed
        self._case = case
        self._fail_to_pass = set(sample.evidence["fail_to_pass"])
        self._flaky = set(sample.evidence.get("flaky", ()))
        self._pass_to_pass: list[str] | None = sample.evidence.get("pass_to_pass")
        self._ways: dict[str, _Ways] = {}
        self._control = Results()
        for control in Repairer(bed, case, self._try, retry=True).working_runs():
            self._control = control
            if self._is_borne_out():
                return
        raise CannotRunError(Reason.BROKEN_ENVIRONMENT, self._control.output)

    def run(self, files: Files) -> Results:
        ways = self._ways[str(self._bed.environment.plan)]
        alone = self._bed.run(files, ways.passes_alone) if ways.passes_alone else Results()
        return _combined(ways, self._bed.run(files, expected=self._control.passing), alone)

    def are_passed_in(self, results: Results) -> bool:
        missed = self._candidates - results.passing
        return not missed & self._fail_to_pass and not self._steady(missed)

    def lists(self) -> TestLists:
        others = self._steady(self._candidates - self._fail_to_pass)
        failing = set(filter(self._before.has_failed, others))
        return TestLists(sorted(self._fail_to_pass | failing), sorted(others - failing))

    @property
    def _candidates(self) -> set[str]:
        """The tests that pass with the true fix. A recorded id that is gone, as one with a date goes, is not among them."""
        if self._pass_to_pass is None:
            return self._control.passing - self._flaky
        return self._control.passing & {*self._fail_to_pass, *self._pass_to_pass}

    @cached_property
    def _before(self) -> Results:
        return self._bed.run(self._case.failing_tree, expected=self._control.passing)

    def _steady(self, tests: Collection[str]) -> set[str]:
        """Returns those that pass every time with the true fix, and that run without it."""
        steady = set(tests)
        if self._pass_to_pass is not None:
            return steady
        for _ in range(ProofOptions.repeats - 1):
            if steady:
                steady &= self._bed.run(self._case.fixed_tree, expected=steady).passing
        try:
            return {test for test in steady if self._before.has_result(test)}
        except CannotRunError:
            # The bug is that they hang.
            return steady

    def _try(self) -> Results:
        whole = self._bed.run(self._case.fixed_tree, expected=self._fail_to_pass)
        present = sorted(self._fail_to_pass.intersection(whole.passed))
        alone = self._bed.run(self._case.fixed_tree, present) if present else Results()
        passes_alone = sorted(alone.passing.intersection(present))
        ways = _Ways(passes_alone, whole.failed.intersection(passes_alone))
        self._ways[str(self._bed.environment.plan)] = ways
        return _combined(ways, whole, alone)

    def _is_borne_out(self) -> bool:
        control = self._control
        if any(map(control.has_failed, [*self._fail_to_pass, *(self._pass_to_pass or ())])):
            return False
        gone = self._fail_to_pass - control.passing
        if not gone:
            return True
        # An id can hold the date. The same test must then fail without the fix under another one.
        before = self._bed.run(self._case.failing_tree, expected=control.passing)
        shapes = set(map(_shape, gone))
        new = control.passing - self._fail_to_pass - self._flaky
        renamed = {test for test in new if _shape(test) in shapes and before.has_failed(test)}
        if set(map(_shape, renamed)) != shapes:
            return False
        self._fail_to_pass = self._fail_to_pass - gone | renamed
        return True


def _combined(ways: _Ways, whole: Results, alone: Results) -> Results:
    in_file = {test: ok for test, ok in whole.passed.items() if test not in ways.fails_in_its_file}
    by_itself = {test: test in alone.passing for test in ways.passes_alone}
    # A test that has no result in its file has not passed there.
    by_itself = {
        test: ok for test, ok in by_itself.items() if test in in_file or test in ways.fails_in_its_file
    }
    return replace(whole, passed=in_file) + Results(
        by_itself, "" if all(by_itself.values()) else alone.output
    )


def _shape(test: str) -> str:
    """Returns an id without its parameters and its numbers."""
    return re.sub(r"\[.*\]|\d+", "", test)


@contextmanager
def required_tests(sample: Sample, case: Case, options: SandboxOptions) -> Iterator[RequiredTests]:
    """Raises CannotRunError where even the true fix does not pass."""
    runner = case.new_runner()
    if runner is None:
        raise CannotRunError(Reason.NO_RUNNER, "no known test tool fits")
    with Testbed(runner, options) as bed:
        yield RequiredTests(bed, case, sample)
