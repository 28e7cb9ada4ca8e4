"""A change's tests are gold where they tell the old code from the new. Each test file is tried by itself."""

import re
from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from curation.checks.reasons import Reason
from curation.languages.file_kinds import Role
from curation.proving.case import Case, Sides
from curation.proving.comparing import Comparison, compare, find_fail_to_pass
from curation.proving.coverage import covering_tests
from curation.proving.failing_tests import lines_of_test
from curation.proving.minimising import Minimised
from curation.proving.outcomes import Proof
from curation.proving.related_tests import holds_tests
from curation.proving.results import Results
from curation.proving.screening import DecidingTests
from curation.proving.task_proof import ChangeUnderTest, TaskProof, joined, proof_by
from curation.proving.testbed import CannotRunError, Testbed
from curation.proving.upgrades import require_failure_on_old_packages
from curation.repos.diffs import FileChange, Hunk
from curation.samples.sample import Sample
from curation.samples.tasks.code2test import TASK
from curation.sandbox.tree import Files, edited

_NEW_FORM = "its new form fails on the old code"
_OLD_FORM = "its old form fails on the new code"


def search(change: ChangeUnderTest, sample: Sample) -> Proof:
    case = change.case
    test_changes = [each for each in case.changes if case.is_test(each.path)]
    existing = [each for each in test_changes if each.is_edit and _is_test_file(case, each)]
    if not existing:
        raise CannotRunError(Reason.NO_EXISTING_TEST, "no existing file that holds tests changed")
    with change.bed as bed:
        fails_before = _any_fails_before(bed, change)
        bed.rewind()
        trials = [_FileTrial(bed, case, file, test_changes, change.options.repeats) for file in existing]
        proofs = list(
            filter(None, ((fails_before and each.new_form()) or each.old_form() for each in trials))
        )
        if not proofs:
            raise CannotRunError(Reason.NO_FAILURE, "no existing test file tells the old code from the new")
        covering = covering_tests(bed, case)
    if of_new := [each for each in proofs if _NEW_FORM in each.shown_by.values()]:
        require_failure_on_old_packages(case, joined(of_new, ()), change.options.sandbox, change.logs)
    proof = joined(proofs, (each.old_path for each in test_changes if not each.is_added))
    return structs.replace(proof, covering=covering)


def _any_fails_before(bed: Testbed, change: ChangeUnderTest) -> bool:
    """Finds an environment in which the tests run, too."""
    try:
        find_fail_to_pass(bed, change.case, change.options)
    except CannotRunError as error:
        if error.reason is not Reason.NO_FAILURE:
            raise
        return False
    return True


def _is_test_file(case: Case, change: FileChange) -> bool:
    forms = filter(None, [case.base.get(change.old_path), case.new.get(change.path)])
    return case.roles(change.old_path) is Role.TEST and any(holds_tests(change.path, form) for form in forms)


class _FileTrial:
    """The two ways in which one test file can tell. The trees that are compared differ in the code alone."""

    def __init__(
        self, bed: Testbed, case: Case, file: FileChange, test_changes: Sequence[FileChange], repeats: int
    ):
        self._bed = bed
        self._case = case
        self._file = file
        self._others = [each for each in test_changes if each != file]
        self._repeats = repeats
        old, new = case.base[file.old_path], case.new[file.path]
        self._as_new = case.project(case.failing_tree, [file.path], {file.path: old})
        # With the new form in the old one's place, the tests that count as edited are those that the change rewrote.
        self._as_old = case.project(
            self._undone(case.failing_tree, [file]), [file.old_path], {file.old_path: new}
        )

    def new_form(self) -> Proof | None:
        case = self._case
        by_itself = Sides(*(self._undone(tree, self._others) for tree in case.sides))
        with self._bed.focused_on(self._as_new):
            sides, found = self._compare(case.sides, by_itself)
        # A test that new data or a new helper makes fail does so in its old form too.
        if found.fail_to_pass and self._has_new_data:
            with self._bed.focused_on(self._as_old):
                unedited = self._bed.run(self._undone(sides.failing, [self._file]))
                is_alike = unedited.is_compile_error == found.failures[0].is_compile_error
                found = self._without_failing_in(unedited, found) if is_alike else found
        with self._bed.focused_on(self._as_new):
            return self._proof(sides, found, _NEW_FORM)

    def old_form(self) -> Proof | None:
        case = self._case
        trees = (case.fixed_tree, case.failing_tree)
        old_tests = Sides(*(self._undone(tree, [self._file, *self._others]) for tree in trees))
        by_itself = Sides(*(self._undone(tree, [self._file]) for tree in trees))
        with self._bed.focused_on(self._as_old):
            sides, found = self._compare(old_tests, by_itself)
            # It must be the file's own edit that mends them.
            if found.fail_to_pass and self._has_new_data:
                unedited = self._bed.run(by_itself.failing, sorted(found.fail_to_pass))
                found = replace(found, fail_to_pass=set(filter(unedited.has_failed, found.fail_to_pass)))
        if not found.fail_to_pass:
            return None
        with self._bed.focused_on(self._as_new):
            found = self._without_failing_in(self._bed.run(case.fixed_tree), found)
        with self._bed.focused_on(self._as_old):
            return self._proof(sides, found, _OLD_FORM)

    def _compare(self, sides: Sides, by_itself: Sides) -> tuple[Sides, Comparison]:
        """An error in another file can keep this one from compiling. It is then tried `by_itself`."""
        repeats = self._repeats if self._bed.runner.is_compiled else 1
        found = compare(self._bed, sides, repeats=repeats)
        if not found.fail_to_pass or not self._is_error_elsewhere(found.failures[0]):
            return sides, found
        # The other files may not compile with the other code, so the passing side stays as it was.
        sides = Sides(by_itself.failing, sides.passing)
        found = compare(self._bed, sides, repeats=repeats)
        if not found.fail_to_pass or self._is_error_elsewhere(found.failures[0]):
            return sides, replace(found, fail_to_pass=set())
        # What fails on both codes only lacks something of the other files.
        return sides, self._without_failing_in(
            self._bed.run(by_itself.passing, sorted(found.fail_to_pass)), found
        )

    def _without_failing_in(self, results: Results, found: Comparison) -> Comparison:
        if self._is_error_elsewhere(results):
            return found
        return replace(
            found, fail_to_pass={test for test in found.fail_to_pass if not results.has_failed(test)}
        )

    def _is_error_elsewhere(self, failure: Results) -> bool:
        if not failure.is_compile_error or not (self._others or self._bed.runner.is_compiled):
            return False
        [path] = self._bed.runner.project.tests
        if not self._bed.runner.is_compiled and any(unit.startswith(path) for unit in failure.unloaded):
            return False
        place = re.compile(rf"(?<![\w-]){re.escape(path.rpartition('/')[2])}(?::[\d\[(]|\(\d|\", line )")
        errors = (line for line in failure.output.splitlines() if "warning" not in line.lower()[:20])
        return not any(map(place.search, errors))

    def _proof(self, sides: Sides, found: Comparison, how: str) -> Proof | None:
        if not found.fail_to_pass:
            return None
        tests = DecidingTests(self._bed, sides, found, self._repeats)
        tests.repeat_with_fix()
        tests.failure()
        path = self._file.old_path
        proof = proof_by(
            self._bed, tests, [path], self._hunks_in(tests.fail_to_pass, is_new=how == _NEW_FORM)
        )
        return structs.replace(proof, shown_by={path: how})

    def _hunks_in(self, tests: set[str], *, is_new: bool) -> Minimised[tuple[FileChange, Hunk]]:
        """Returns the hunks within these tests, or all where the tests read what changed from outside them."""
        file = self._file
        text = (self._case.new[file.path] if is_new else self._case.base[file.old_path]).text
        inside = {number for test in tests for number in lines_of_test(text, test)}
        hunks = [(file, hunk) for hunk in self._case.hunks[file.path]]
        within = []
        for _, hunk in hunks:
            start, count = (hunk.new_start, hunk.new_count) if is_new else (hunk.old_start, hunk.old_count)
            if inside.intersection(range(start, start + max(count, 1))):
                within.append((file, hunk))
        return Minimised(within or hunks, bool(within))

    @property
    def _has_new_data(self) -> bool:
        return not all(_is_test_file(self._case, other) for other in self._others)

    def _undone(self, files: Files, changes: Sequence[FileChange]) -> Files:
        return edited(files, self._case.undoing(changes))


PROOF = TaskProof(task=TASK, search=search, question=lambda _: [TASK.name], stands_unproven=True)
