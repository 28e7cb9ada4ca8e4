"""Proving gold: which tests go from failing to passing, and the least of the fix that they need."""

import re
from collections.abc import Sequence

from curation.checks.leaks import mentions_file, mentions_module
from curation.checks.reasons import Reason
from curation.logs.cleaning import scrub
from curation.logs.excerpt import MAX_EXCERPT_CHARS, excerpt_lines
from curation.logs.paths import shorten_installed_paths
from curation.logs.volatile import stabilise
from curation.mining.edits import is_substantive
from curation.proving.case import Case
from curation.proving.comparing import Comparison, compare
from curation.proving.failing_tests import failing_test_sources
from curation.proving.minimising import needed_files, needed_hunks
from curation.proving.options import ProofOptions
from curation.proving.outcomes import Proof
from curation.proving.repairing import Repairer
from curation.proving.results import Results
from curation.proving.screening import DecidingTests
from curation.proving.testbed import CannotRunError, Testbed
from curation.repos.diffs import FileChange
from curation.samples.tasks.trace2code import TASK

_CRASH_LINES = 25
_CRASH = re.compile(r"Segmentation fault|SIG(?:SEGV|ABRT|BUS|FPE|ILL)|Aborted")
_COMPARES = re.compile(r"(?i)assert|expect|is NOT correct")


class ProofSearch:
    """One proof, which ends as soon as the candidate is lost."""

    def __init__(self, bed: Testbed, case: Case, options: ProofOptions):
        self._bed = bed
        self._case = case
        self._options = options
        # By the plan of each environment that was tried.
        self._comparisons: dict[str, Comparison] = {}

    def prove(self) -> Proof:
        """Raises CannotRunError with the reason where there is no proof."""
        case = self._case
        tests = DecidingTests(self._bed, case, self._find_fail_to_pass(), self._options.repeats)
        usable = self._without_barred_files(tests)
        tests.repeat_with_fix()
        tests.failure()
        needed = self._needed_files(tests, usable)
        if added := [change.path for change in needed if change.is_added]:
            raise CannotRunError(Reason.NEEDED_FILE_NOT_AT_BASE, ", ".join(added))
        hunk_runs = self._options.hunk_runs if len(needed) <= TASK.max_gold else 0
        hunks = needed_hunks(case, needed, tests.pass_once, hunk_runs)
        # The query must show no test that has since been set aside.
        failure = tests.failure()

        gold = sorted(change.old_path for change in needed)
        others = [change.old_path for change in case.changes if change not in needed and not change.is_added]
        fail_to_pass = sorted(tests.fail_to_pass)
        kind, excerpt = _quote(failure, fail_to_pass)
        environment = self._bed.environment
        return Proof(
            gold=gold,
            supporting=sorted(path for path in others if not case.is_test(path)),
            tests=sorted(filter(case.is_test, others)),
            spans=[(change.old_path, *hunk.base_lines) for change, hunk in hunks.parts],
            spans_minimal=hunks.is_minimal,
            fail_to_pass=fail_to_pass,
            flaky=sorted(tests.flaky),
            failure_kind=kind,
            excerpt=excerpt,
            runner=self._bed.runner.name,
            command=self._bed.shown_command(tests.named),
            tool_versions=[
                f"{each.name} {each.version}".strip() for each in environment.toolchains if each.name
            ],
            environment=environment.record,
            failing_tests=failing_test_sources(case, fail_to_pass, gold),
        )

    def _find_fail_to_pass(self) -> Comparison:
        """Returns the comparison in the first environment in which the fix makes a test pass."""
        control = Results()
        for _ in Repairer(self._bed, self._case, self._try, retry=self._options.retry).working_runs():
            comparison = self._comparisons[str(self._bed.environment.plan)]
            control = comparison.control
            if comparison.fail_to_pass:
                return comparison
        if still_failing := sorted(control.failed) or sorted(control.unloaded):
            raise CannotRunError(
                Reason.FAILS_WITH_FIX, f"no test goes from failing to passing; {still_failing[0]} fails"
            )
        raise CannotRunError(Reason.NO_FAILURE, "no test goes from failing to passing")

    def _try(self) -> Results:
        earlier = self._comparisons.values()
        repeats = self._options.repeats if self._bed.runner.is_compiled and not earlier else 1
        widen = not any(comparison.control.passed for comparison in earlier)
        comparison = compare(self._bed, self._case, repeats=repeats, widen=widen)
        self._comparisons[str(self._bed.environment.plan)] = comparison
        return comparison.control

    def _without_barred_files(self, tests: DecidingTests) -> list[FileChange]:
        """Returns the fix without the files that cannot be gold. One run shows whether the tests need any of them."""
        added = {change.old_path for change in self._case.fix if change.is_added}
        usable = self._without(tests, self._case.fix, Reason.NEEDED_FILE_NOT_AT_BASE, added)
        if self._options.keep_named:
            return usable
        _, excerpt = _quote(tests.failure(is_screened=False), sorted(tests.fail_to_pass))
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
    shown = failure.summary or "\n".join([f"FAILED {tests[0]}", *lines[start : start + _CRASH_LINES]])
    text = scrub(stabilise(shorten_installed_paths(scrub(shown)))[:MAX_EXCERPT_CHARS])
    if failure.is_compile_error:
        return "compile_error", text
    if not failure.summary or _CRASH.search(text):
        return "crash", text
    return ("assertion" if _COMPARES.search(text) else "unknown"), text
