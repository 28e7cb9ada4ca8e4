"""The query is a change's intent and implementation files; gold is the existing tests that changed with them."""

from curation.checks.gates import Drop
from curation.checks.reasons import Reason
from curation.languages.file_kinds import Role
from curation.mining.analysis import ChangeAnalysis, base_paths
from curation.mining.edits import distinctive
from curation.mining.evidence import Signal
from curation.mining.miner import Miner, Outcomes, score_evidence
from curation.repos.diffs import FileChange
from curation.samples.sample import Sample
from curation.samples.tasks.code2test import TASK

_MIN_LINES_GAINED = 3
_SMALL_CHANGE_FILES = 3
# In a change this small, even a slight edit to a test belongs to it.
_TINY_CHANGE_FILES = 2
_VERB_BY_STATUS = {"A": "added", "D": "deleted", "R": "renamed"}


def mine(analysis: ChangeAnalysis) -> Outcomes:
    drop = (
        analysis.check_change()
        or _check_files(analysis)
        or analysis.check_source_edit()
        or analysis.check_text()
    )
    yield drop or _sample(analysis)


def _check_files(analysis: ChangeAnalysis) -> Drop | None:
    """Drops most changes by their paths alone, before any hunk is read."""
    if not analysis.files(Role.SOURCE):
        return analysis.drop(Reason.NO_SOURCE_CHANGE)
    if not any(file.is_edit for file in analysis.files(Role.TEST)):
        return analysis.drop(Reason.NO_EXISTING_TEST)
    return None


def _sample(analysis: ChangeAnalysis) -> Sample | Drop:
    sources = analysis.files(Role.SOURCE)
    tests = analysis.edited(Role.TEST)
    if not tests:
        return analysis.drop(
            Reason.TRIVIAL_TEST_CHANGE, "only comments, imports or layout changed in the tests"
        )
    tests = analysis.rewritten(tests)
    if not tests:
        return analysis.drop(Reason.ONLY_MOVED)
    if len(tests) > TASK.max_gold:
        return analysis.drop(Reason.TOO_MANY_GOLD, f"{len(tests)} tests")

    test_hunks = analysis.hunks_of(tests)
    shared_names = distinctive(analysis.names_changed_in(sources) & analysis.names_changed_in(tests))
    tests_grow = sum(len(hunk.added) - len(hunk.removed) for hunk in test_hunks) >= _MIN_LINES_GAINED
    new_tests = [file for file in analysis.files(Role.TEST) if file.is_added]
    if not tests_grow and not shared_names and (new_tests or len(sources) > _TINY_CHANGE_FILES):
        detail = "the tests gain nothing, and share no name with the change"
        if new_tests:
            detail += f"; the main tests are in the new file {new_tests[0].path}"
        return analysis.drop(Reason.INCIDENTAL_TEST_CHANGE, detail)

    query = {
        "pr_title": analysis.title,
        "pr_body": analysis.body,
        "implementation_files": [file.path for file in sources],
        "implementation_file_count": len(sources),
        "changed_file_summary": "; ".join(_summary(analysis, file) for file in sources),
    }
    supporting = [file for file in analysis.files(Role.TEST, Role.FIXTURE) if file not in tests]
    gold = {
        "related_tests": base_paths(tests),
        "root_cause_files": base_paths(sources),
        "supporting_files": base_paths(supporting),
    }
    mostly_new = _lines_added(analysis, new_tests) > _lines_added(analysis, tests)
    signals = {
        "main_tests_in_new_file": Signal(mostly_new, weight=-0.2),
        "tests_use_changed_names": Signal(bool(shared_names), weight=0.25),
        "tests_gain_lines": Signal(tests_grow, weight=0.15),
        "small_change": Signal(len(sources) <= _SMALL_CHANGE_FILES, weight=0.1),
        "explained": Signal(analysis.is_explained, weight=0.1),
    }
    # Tests that the change adds cannot be gold, since the base commit lacks them.
    new_paths = [file.path for file in new_tests]
    evidence = score_evidence("same_change_tests", base=0.2, signals=signals, new_test_files=new_paths)
    return analysis.sample(TASK.name, query=query, gold=gold, evidence=evidence)


def _lines_added(analysis: ChangeAnalysis, files: list[FileChange]) -> int:
    return sum(len(hunk.added) for hunk in analysis.hunks_of(files))


def _summary(analysis: ChangeAnalysis, file: FileChange) -> str:
    """A line on what happened to the file, such as `shop/prices.py modified (+3 -1)`."""
    hunks = analysis.hunks[file.path]
    added = sum(len(hunk.added) for hunk in hunks)
    removed = sum(len(hunk.removed) for hunk in hunks)
    verb = _VERB_BY_STATUS.get(file.status, "modified")
    return f"{file.path} {verb} (+{added} -{removed})"


MINER = Miner(TASK.name, mine)
