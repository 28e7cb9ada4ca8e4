"""Failures: CI jobs that went from red to green, and a shortlist of changes for `arb reproduce` to run."""

from dataclasses import replace

from msgspec import structs

from curation.checks.gates import Drop
from curation.checks.reasons import Reason
from curation.languages.file_kinds import Role
from curation.mining.analysis import ChangeAnalysis, base_paths
from curation.mining.base_branch import base_branch_change
from curation.mining.change import Check, Extra
from curation.mining.edits import is_substantive
from curation.mining.evidence import Signal
from curation.mining.miner import Miner, Outcomes, score_evidence
from curation.repos.commits import merge_base
from curation.repos.diffs import FileChange, changed_files
from curation.repos.inline_tests import SplitHunks, may_hold_tests, split_hunks
from curation.samples.sample import SHORTLISTED, Sample
from curation.samples.tasks.trace2code import TASK

_SMALL_CHANGE_FILES = 2


def mine(analysis: ChangeAnalysis) -> Outcomes:
    if drop := analysis.check_change():
        yield drop
        return
    for check in analysis.change.checks:
        if check.passed:
            continue
        outcome = _from_failed_job(analysis, check)
        if isinstance(outcome, Drop):
            outcome = replace(outcome, about=structs.replace(outcome.about, job=check.url))
        yield outcome
    yield _shortlist(analysis)


def _shortlist(analysis: ChangeAnalysis) -> Sample | Drop:
    """A candidate with an empty query, if the change touches both source and tests."""
    tests = [file for file in analysis.files(Role.TEST, Role.FIXTURE) if not file.is_deleted]
    inline = _with_inline_tests(analysis)
    if analysis.files(Role.SOURCE) and not tests and not inline:
        return analysis.drop(Reason.NO_TEST_CHANGE)
    if drop := analysis.check_source_edit():
        return drop
    only_tests = [file for file, hunks in inline.items() if not is_substantive(file.path, hunks.code)]
    sources = [file for file in analysis.edited(Role.SOURCE) if file not in only_tests]
    if not sources and only_tests:
        return analysis.drop(Reason.NO_SOURCE_CHANGE, "only the tests inside source files changed")
    if not sources:
        return analysis.drop(Reason.GOLD_NOT_AT_BASE, "only new source files have code changes")

    query = {"failure_excerpt": "", "command": "", "run_strategy": "", "source_type": ""}
    gold = {"root_cause_files": base_paths(sources), "related_tests": base_paths(tests)}
    adds_source_file = any(file.is_added for file in analysis.files(Role.SOURCE))
    signals = {
        "small_change": Signal(len(sources) <= _SMALL_CHANGE_FILES, weight=0.1),
        "no_new_source_file": Signal(not adds_source_file, weight=0.1),
        "called_a_fix": Signal("fix" in analysis.title.lower(), weight=0.05),
    }
    # The title is recorded since the query is still empty.
    evidence = score_evidence(SHORTLISTED, base=0.1, signals=signals, title=analysis.title)
    return analysis.sample(TASK.name, query=query, gold=gold, evidence=evidence)


def _with_inline_tests(analysis: ChangeAnalysis) -> dict[FileChange, SplitHunks]:
    """The source files whose own tests changed, with their hunks."""
    files = [file for file in analysis.files(Role.SOURCE) if file.is_edit and may_hold_tests(file.path)]
    blobs = dict(analysis.repo.git.read_available(blob for file in files for blob in file.blobs))
    found = {}
    for file in files:
        if file.old_blob in blobs and file.blob in blobs:
            found[file] = split_hunks(
                file.path, blobs[file.old_blob], blobs[file.blob], analysis.hunks[file.path]
            )
    return {file: hunks for file, hunks in found.items() if is_substantive(file.path, hunks.tests)}


def _from_failed_job(analysis: ChangeAnalysis, red: Check) -> Sample | Drop:
    """A sample whose base is the commit that failed, and whose fix is the commit that passed next."""
    green = _next_pass(analysis, red)
    if isinstance(green, Drop):
        return green
    excerpt = red.read_failure()
    if isinstance(excerpt, Reason):
        return analysis.drop(excerpt)
    fix = _change_between(analysis, red, green)
    if isinstance(fix, Drop):
        return fix
    sources = fix.edited(Role.SOURCE)
    if not sources:
        return analysis.drop(Reason.FIXED_OUTSIDE_SOURCE, "0 source files")
    if len(sources) > TASK.max_gold:
        return analysis.drop(Reason.TOO_MANY_GOLD, f"{len(sources)} source files")

    tests = fix.edited(Role.TEST)
    query = {
        "failure_excerpt": excerpt.text,
        "source": "github_actions",
        "check_name": red.name,
        "test_names": list(excerpt.test_names),
        "trace_paths": list(excerpt.trace_paths),
    }
    gold = {"root_cause_files": base_paths(sources), "related_tests": base_paths(tests)}
    signals = {
        "tests_untouched": Signal(not tests, weight=0.25),
        "one_file": Signal(len(sources) == 1, weight=0.15),
        "excerpt_is_a_window": Signal(excerpt.is_window, weight=-0.2),
    }
    evidence = score_evidence(
        "ci_red_to_green", base=0.35, signals=signals, failure_kind=excerpt.kind, job=red.url
    )
    return fix.sample(TASK.name, query=query, gold=gold, evidence=evidence, key=f"job {red.id}")


def _next_pass(analysis: ChangeAnalysis, red: Check) -> Check | Drop:
    """The job's next attempt, if that is a pass on another commit."""
    checks = analysis.change.checks
    attempts = [check for check in checks if check.workflow == red.workflow and check.name == red.name]
    if any(check.passed and check.commit == red.commit for check in attempts):
        return analysis.drop(Reason.FLAKY, "the same commit also passed")
    if red.is_in_doubt:
        return analysis.drop(Reason.LOG_NOT_COLLECTED, "GitHub did not list all runs of its workflow")
    later = attempts[attempts.index(red) + 1 :]
    if not any(check.passed for check in later):
        return analysis.drop(Reason.NEVER_GREEN)
    if not later[0].passed:
        return analysis.drop(Reason.STILL_RED, "a later failure stands for it")
    return later[0]


def _change_between(analysis: ChangeAnalysis, red: Check, green: Check) -> ChangeAnalysis | Drop:
    """What the author changed between the two attempts."""
    repo = analysis.repo
    change = analysis.change
    repo.fetch([red.commit, green.commit])
    if repo.git.missing_commits([red.commit, green.commit]):
        return analysis.drop(Reason.FAILING_COMMIT_GONE)
    if merge_base(repo.git, red.commit, change.base) != merge_base(repo.git, green.commit, change.base):
        return analysis.drop(
            Reason.GREEN_AFTER_REBASE, "changes from upstream may be what turned the job green"
        )
    if red.merges_base and (moved := base_branch_change(repo, change, red, green)):
        return analysis.drop(Reason.BASE_BRANCH_MOVED, moved)
    [files] = changed_files(repo.git, [(red.commit, green.commit)])
    return ChangeAnalysis(replace(change, base=red.commit, fix=green.commit, files=files), repo)


MINER = Miner(TASK.name, mine, wants=(Extra.CHECKS,), needs_proof=True)
