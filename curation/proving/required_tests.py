"""All the tests that a patch must pass. A proof runs only those that fail, so the rest are found when they are needed."""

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


class RequiredTests:
    """A sample's tests, in an environment in which its true fix passes them."""

    def __init__(self, bed: Testbed, case: Case, sample: Sample):
        self._bed = bed
        self._case = case
        self._fail_to_pass = set(sample.evidence["fail_to_pass"])
        self._flaky = set(sample.evidence.get("flaky", ()))
        self._pass_to_pass: list[str] | None = sample.evidence.get("pass_to_pass")
        # By environment, the fail-to-pass tests that others of their files disturb.
        self._alone: dict[str, list[str]] = {}
        self._control = Results()
        for control in Repairer(bed, case, self._try, retry=True).working_runs():
            self._control = control
            if self._is_borne_out():
                return
        raise CannotRunError(Reason.BROKEN_ENVIRONMENT, self._control.output)

    def run(self, files: Files) -> Results:
        results = self._bed.run(files, expected=self._control.passing)
        return self._with_those_alone(results, files)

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
        return {test for test in steady if self._before.has_result(test)}

    def _try(self) -> Results:
        results = self._bed.run(self._case.fixed_tree, expected=self._fail_to_pass)
        self._alone[str(self._bed.environment.plan)] = sorted(self._fail_to_pass & results.failed)
        return self._with_those_alone(results, self._case.fixed_tree)

    def _with_those_alone(self, results: Results, files: Files) -> Results:
        tests = self._alone[str(self._bed.environment.plan)]
        if not tests:
            return results
        alone = self._bed.run(files, tests)
        passed = {test: ok for test, ok in results.passed.items() if test not in tests}
        return replace(results, passed=passed) + alone

    def _is_borne_out(self) -> bool:
        control = self._control
        if any(map(control.has_failed, [*self._fail_to_pass, *(self._pass_to_pass or ())])):
            return False
        if self._fail_to_pass <= control.passing:
            return True
        # An id can hold the date or a random name. As many tests must then fail without the fix under other ids.
        before = self._bed.run(self._case.failing_tree, expected=control.passing)
        renamed = set(filter(before.has_failed, control.passing - self._flaky))
        if len(renamed) < len(self._fail_to_pass):
            return False
        self._fail_to_pass = renamed
        return True


@contextmanager
def required_tests(sample: Sample, case: Case, options: SandboxOptions) -> Iterator[RequiredTests]:
    """Raises CannotRunError where even the true fix does not pass."""
    runner = case.new_runner()
    if runner is None:
        raise CannotRunError(Reason.NO_RUNNER, "no known test tool fits")
    with Testbed(runner, options) as bed:
        yield RequiredTests(bed, case, sample)
