"""Proving gold: which tests go from failing to passing, and the least of the fix that they need."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from curation.core.jsonl import Json
from curation.languages.roles import Role
from curation.logs.excerpt import excerpt_lines
from curation.proving.case import Case
from curation.proving.runner import Results
from curation.proving.testbed import CannotRunError, Testbed, open_testbed
from curation.repos.diffs import FileChange, Hunk
from curation.sandbox.process import SandboxOptions, last_words
from curation.sandbox.tree import Files, edited, with_hunks

Part = TypeVar("Part")


@dataclass(frozen=True)
class ProofBudget:
    # How often each side runs before a test counts as stable.
    repeats: int = 3
    # The most runs spent on hunks, for one sample.
    hunk_runs: int = 8


@dataclass(frozen=True)
class ProofJob:
    key: str
    case: Case
    conditions: SandboxOptions
    rigour: ProofBudget

    @property
    def repo(self) -> str:
        return self.case.repo


def prove(job: ProofJob) -> tuple[str, Json]:
    """The job's key, and either the proof or the `reason` why there is none."""
    if job.case.runner is None:
        return job.key, {"reason": "no_runner", "detail": "no known test tool fits the changed tests"}
    with open_testbed(job.case.runner, job.conditions) as bed:
        try:
            return job.key, _prove(job.case, bed, job.rigour)
        except CannotRunError as error:
            return job.key, {"reason": error.reason, "detail": error.detail}


def settle(bed: Testbed, fixed: Files) -> Results:
    """Use the first environment in which the fixed tree runs, and return that run."""
    failure = CannotRunError("broken_environment")
    for setup in bed.setups():
        try:
            bed.use(setup)
        except CannotRunError as error:
            failure = error
            continue
        results = bed.run(fixed)
        if results.passed:
            return results
        words = last_words(results.output)
        state = "do not build" if results.unbuilt else "give no result"
        failure = CannotRunError("broken_environment", f"with the whole fix the tests {state}: {words}")
    raise failure


def _prove(case: Case, bed: Testbed, rigour: ProofBudget) -> Json:
    fixed = case.tree_with(case.fix)
    after, before = settle(bed, fixed), bed.run(case.failing_tree)
    passing = {test for test, passed in after.passed.items() if passed}
    # A crash at start-up leaves no results at all, and is a failure of every test.
    unreported_fail = before.unbuilt or not before.passed
    turned = {test for test in passing if not before.passed.get(test, not unreported_fail)}
    if not turned:
        still_failing = not all(after.passed.values())
        return {
            "reason": "fails_with_fix" if still_failing else "no_failure",
            "detail": "no test goes from failing to passing",
        }
    stable, turned, failure = _confirm(case, bed, passing, turned, rigour.repeats)
    if not turned:
        return {
            "reason": "flaky",
            "detail": "no test failed every time before the fix and passed every time after",
        }
    kept = {test for test in stable if before.passed.get(test)}

    def passes(files: Files) -> bool:
        try:
            results = bed.run(files).passed
        except CannotRunError:
            return False
        return all(results.get(test) for test in turned | kept)

    needed = _needed_files(case, passes)
    if new := [change.path for change in needed if change.status == "A"]:
        return {"reason": "needed_file_not_at_base", "detail": ", ".join(new)}
    hunks, is_minimal = _needed_hunks(case, needed, passes, rigour.hunk_runs)
    found = excerpt_lines(failure.output.splitlines())
    return {
        "gold": sorted(change.old_path for change in needed),
        "supporting": sorted(
            c.old_path
            for c in case.changes
            if c not in needed and c.status != "A" and not case.is_test(c.path)
        ),
        "tests": sorted(c.old_path for c in case.changes if c.status != "A" and case.is_test(c.path)),
        "spans": [[change.old_path, *hunk.base_lines] for change, hunk in hunks],
        "spans_minimal": is_minimal,
        "fail_to_pass": sorted(turned),
        "pass_to_pass": sorted(kept),
        "flaky": sorted(passing - stable),
        "failure_kind": "compile_error" if failure.unbuilt else found.kind if found else "unknown",
        "excerpt": found.text if found else "",
        "runner": bed.runner.name,
        "command": bed.runner.plain_command(),
        "tool_versions": bed.tool_versions,
    }


def _confirm(
    case: Case, bed: Testbed, passing: set[str], turned: set[str], repeats: int
) -> tuple[set[str], set[str], Results]:
    """The stable tests, those of them that turn, and a failing run of these alone."""
    stable = set(passing)
    for _ in range(repeats - 1):
        again = bed.run(case.tree_with(case.fix)).passed
        stable = {test for test in stable if again.get(test)}
    turned, clean_runs, failure = turned & stable, 0, Results({}, False, "")
    while turned and clean_runs < max(repeats - 1, 1):
        failure = bed.run(case.failing_tree, sorted(turned))
        lucky = {test for test in turned if failure.passed.get(test)}
        stable, turned, clean_runs = stable - lucky, turned - lucky, 0 if lucky else clean_runs + 1
    return stable, turned, failure


def _needed_files(case: Case, passes: Callable[[Files], bool]) -> list[FileChange]:
    # New files go first, so that an existing file is preferred where either would do.
    ordered = sorted(case.fix, key=lambda change: (change.status != "A", change.path))
    sources = [change for change in ordered if case.roles(change.path) is Role.SOURCE]
    if sources and sources != ordered and passes(case.tree_with(sources)):
        ordered = sources
    return minimise(ordered, lambda changes: passes(case.tree_with(changes)))[0]


def _needed_hunks(
    case: Case, needed: Sequence[FileChange], passes: Callable[[Files], bool], budget: int
) -> tuple[list[tuple[FileChange, Hunk]], bool]:
    hunks = [(change, hunk) for change in needed for hunk in case.hunks.get(change.path, ())]
    with_any = {change for change, _ in hunks}

    def suffices(chosen: Sequence[tuple[FileChange, Hunk]]) -> bool:
        parts = {change: [hunk for owner, hunk in chosen if owner == change] for change in with_any}
        # Each file is already known to be needed.
        if not all(parts.values()):
            return False
        partial = {
            c.path: with_hunks(case.base[c.old_path], case.new[c.path], its) for c, its in parts.items()
        }
        return passes(edited(case.tree_with(needed), partial))

    return minimise(hunks, suffices, budget)


def minimise(
    parts: Sequence[Part], suffices: Callable[[list[Part]], bool], budget: int = -1
) -> tuple[list[Part], bool]:
    """Take parts out in turn until none can go. Also says whether that was reached within the budget of tries."""
    kept, position, failures = list(parts), 0, 0
    # One part may be needed only by another that goes later, so each is tried again after any removal.
    while len(kept) > 1 and failures < len(kept):
        if budget == 0:
            return kept, False
        budget -= 1
        position %= len(kept)
        if suffices(rest := kept[:position] + kept[position + 1 :]):
            kept, failures = rest, 0
        else:
            position, failures = position + 1, failures + 1
    return kept, True
