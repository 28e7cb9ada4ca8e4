"""A failure's gold: which tests go from failing to passing, and the least of the fix that they need."""

from collections.abc import Sequence

from msgspec import structs

from curation.checks.leaks import mentions_file, mentions_module
from curation.checks.reasons import Reason
from curation.mining.edits import is_substantive
from curation.proving.case import Case
from curation.proving.comparing import find_fail_to_pass
from curation.proving.failing_tests import failing_test_sources
from curation.proving.minimising import needed_files, needed_hunks
from curation.proving.options import ProofOptions
from curation.proving.outcomes import Proof
from curation.proving.quoting import quote
from curation.proving.screening import DecidingTests
from curation.proving.task_proof import ChangeUnderTest, TaskProof, may_name_gold, proof_by
from curation.proving.testbed import CannotRunError, Testbed
from curation.proving.upgrades import require_failure_on_old_packages
from curation.repos.diffs import FileChange
from curation.samples.sample import Sample
from curation.samples.tasks.trace2code import TASK


def search(change: ChangeUnderTest, sample: Sample) -> Proof:
    with change.bed as bed:
        proof = _Search(
            bed, change.case, change.options, keep_named=may_name_gold(sample, change.options)
        ).prove()
    require_failure_on_old_packages(change.case, proof, change.options.sandbox, change.logs)
    return proof


class _Search:
    """One proof, which ends as soon as the candidate is lost."""

    def __init__(self, bed: Testbed, case: Case, options: ProofOptions, *, keep_named: bool):
        self._bed = bed
        self._case = case
        self._options = options
        self._keep_named = keep_named

    def prove(self) -> Proof:
        """Raises CannotRunError with the reason where there is no proof."""
        case = self._case
        comparison = find_fail_to_pass(self._bed, case, self._options)
        tests = DecidingTests(self._bed, case.sides, comparison, self._options.repeats)
        usable = self._without_barred_files(tests)
        tests.repeat_with_fix()
        tests.failure()
        needed = self._needed_files(tests, usable)
        if added := [change.path for change in needed if change.is_added]:
            raise CannotRunError(Reason.NEEDED_FILE_NOT_AT_BASE, ", ".join(added))
        hunk_runs = self._options.hunk_runs if len(needed) <= TASK.max_gold else 0
        hunks = needed_hunks(case, case.tree_with(needed), needed, tests.pass_once, hunk_runs)

        proof = proof_by(self._bed, tests, [change.old_path for change in needed], hunks)
        others = [change.old_path for change in case.changes if change not in needed and not change.is_added]
        return structs.replace(
            proof,
            supporting=sorted(path for path in others if not case.is_test(path)),
            tests=sorted(filter(case.is_test, others)),
            failing_tests=failing_test_sources(case, proof.fail_to_pass, proof.gold),
        )

    def _without_barred_files(self, tests: DecidingTests) -> list[FileChange]:
        """Returns the fix without the files that cannot be gold. One run shows whether the tests need any of them."""
        added = {change.old_path for change in self._case.fix if change.is_added}
        usable = self._without(tests, self._case.fix, Reason.NEEDED_FILE_NOT_AT_BASE, added)
        if self._keep_named:
            return usable
        _, excerpt = quote(tests.failure(is_screened=False), sorted(tests.fail_to_pass))
        query = f"{excerpt}\n{self._bed.shown_command(tests.named)}"
        paths = [change.old_path for change in usable]
        named = {path for path in paths if mentions_file(query, path) or mentions_module(excerpt, path)}
        return self._without(tests, usable, Reason.GOLD_IN_QUERY, named)

    def _without(
        self, tests: DecidingTests, changes: Sequence[FileChange], reason: Reason, barred: set[str]
    ) -> list[FileChange]:
        rest = [change for change in changes if change.old_path not in barred]
        if not barred or (rest and tests.pass_on(self._case.tree_with(rest))):
            return rest
        raise CannotRunError(reason, ", ".join(sorted(barred)))

    def _needed_files(self, tests: DecidingTests, usable: Sequence[FileChange]) -> list[FileChange]:
        """Returns the least that the failing tests need, and more if that alone would break others of their files."""
        case = self._case
        needed = needed_files(case, usable, tests.pass_on)
        while self._leaves_out_an_edit(needed) and tests.add_those_broken_on(case.tree_with(needed)):
            needed = needed_files(case, case.fix, tests.pass_on)
        return needed

    def _leaves_out_an_edit(self, needed: Sequence[FileChange]) -> bool:
        """Whether a test could tell the needed files from the whole fix. No test reads comments, or the settings of CI."""
        case = self._case
        left_out = [
            change.path for change in case.fix if change not in needed and not change.path.startswith(".")
        ]
        return any(not case.hunks.get(path) or is_substantive(path, case.hunks[path]) for path in left_out)


PROOF = TaskProof(task=TASK, search=search, is_of_fix=True)
