"""Runs tests without the fix and with it, as few as will show one that the fix makes pass."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from curation.checks.reasons import Reason
from curation.proving.case import Case, Sides
from curation.proving.options import ProofOptions
from curation.proving.repairing import Repairer
from curation.proving.results import Results
from curation.proving.testbed import CannotRunError, Testbed
from curation.sandbox.tree import Files

_LONG_SHOT_SECONDS = 10


@dataclass(frozen=True)
class Comparison:
    fail_to_pass: set[str]
    # How well the environment serves: a run with the fix, unless one without it has passed.
    control: Results
    # The runs without the fix.
    failures: list[Results] = field(default_factory=list)
    # The tests pass only after the others of their files have run.
    needs_whole_files: bool = False


def find_fail_to_pass(bed: Testbed, case: Case, options: ProofOptions) -> Comparison:
    """Returns the comparison in the first environment in which the fix makes a test pass, and leaves that in use."""
    by_plan: dict[str, Comparison] = {}

    def trial() -> Results:
        repeats = options.repeats if bed.runner.is_compiled and not by_plan else 1
        widen = not any(earlier.control.passed for earlier in by_plan.values())
        comparison = compare(bed, case.sides, repeats=repeats, widen=widen)
        by_plan[str(bed.environment.plan)] = comparison
        return comparison.control

    control = Results()
    for _ in Repairer(bed, case, trial, retry=options.retry).working_runs():
        comparison = by_plan[str(bed.environment.plan)]
        control = comparison.control
        if comparison.fail_to_pass:
            return comparison
    if still_failing := sorted(control.failed) or sorted(control.unloaded):
        raise CannotRunError(
            Reason.FAILS_WITH_FIX, f"no test goes from failing to passing; {still_failing[0]} fails"
        )
    raise CannotRunError(Reason.NO_FAILURE, "no test goes from failing to passing")


def compare(bed: Testbed, sides: Sides, *, repeats: int = 1, widen: bool = True) -> Comparison:
    """Tries the edited tests, and their whole files only if that finds nothing.

    A failure is run `repeats` times before the tree changes, which saves compiling that tree again.
    Without `widen`, tests that fail even with the fix are not tried in their whole files.
    """
    edited = bed.run_edited(sides.failing)
    if edited.is_clean and not edited.cut_short:
        before = _without_fix_in_whole_files(bed, sides, edited)
        if before.is_clean and before.passing and not before.cut_short:
            return Comparison(set(), before)
        found = _with_fix(bed, sides, before, bed.run, repeats)
        # The edited tests pass, so it is no fault of the environment if others fail on both sides.
        if edited.passing and not found.fail_to_pass and not found.control.unloaded:
            return Comparison(set(), edited)
        was_whole = not before.is_whole or not before.failed
    else:
        found = _with_fix(bed, sides, edited, bed.run_edited, repeats)
        was_whole = False
    if found.fail_to_pass or was_whole or not widen or not found.control.passed:
        return found
    with suppress(CannotRunError):
        return _in_whole_files(bed, sides, found.control) or found
    return found


def _patience(bed: Testbed) -> float:
    """With nothing else changed in them, whole files can only show a test that was failing already."""
    return _LONG_SHOT_SECONDS if bed.runner.edits_only_tests() else math.inf


def _without_fix_in_whole_files(bed: Testbed, sides: Sides, edited: Results) -> Results:
    patience = _patience(bed) if edited.passing else math.inf
    try:
        return bed.run(sides.failing, patience=patience)
    except CannotRunError as error:
        if patience == math.inf:
            raise
        detail = f"the edited tests pass without the fix; the rest of their files was {error.detail}"
        raise CannotRunError(Reason.NO_FAILURE, detail) from error


def _with_fix(
    bed: Testbed, sides: Sides, before: Results, run_same: Callable[[Files], Results], repeats: int
) -> Comparison:
    failed = sorted(before.failed) if before.is_whole else []
    again = [bed.run(sides.failing, failed) for _ in range(repeats - 1) if failed]
    after = bed.run(sides.passing, failed) if failed else run_same(sides.passing)
    return _paired(bed, sides, [before, *again], after)


def _in_whole_files(bed: Testbed, sides: Sides, alone: Results) -> Comparison | None:
    """Looks past the tests that fail with the fix too. They may only be in want of the tests before them."""
    after = bed.run(sides.passing, patience=_patience(bed))
    if not after.passing - alone.passing:
        return None
    before = bed.run(sides.failing, expected=after.passing, patience=_patience(bed))
    fail_to_pass = _paired(bed, sides, [before], after).fail_to_pass
    if not fail_to_pass:
        return None
    by_themselves = fail_to_pass - alone.failed
    control = Results(dict.fromkeys(after.passing, True))
    return Comparison(by_themselves or fail_to_pass, control, [before], needs_whole_files=not by_themselves)


def _paired(bed: Testbed, sides: Sides, failures: list[Results], after: Results) -> Comparison:
    before = failures[0]
    # Only the run with the fix can name the tests that a crash has hidden.
    hidden = sorted(test for test in after.passing if before.cut_short and not before.has_result(test))
    if hidden:
        before += bed.run(sides.failing, hidden)
    return Comparison(set(filter(before.has_failed, after.passing)), after, [before, *failures[1:]])
