"""Intent and implementation files; gold is the existing tests that changed with them."""

from curation.checks.gates import Drop
from curation.languages.roles import Role
from curation.mining.edits import changed_names, distinctive
from curation.mining.miner import Miner, Outcomes, Reading, base_paths, score_evidence
from curation.mining.text import word_count
from curation.repos.diffs import FileChange
from curation.samples.sample import Sample
from curation.samples.tasks.code2test import TASK

_VERBS = {"A": "added", "D": "deleted", "R": "renamed"}


def mine(reading: Reading) -> Outcomes:
    yield (
        reading.unfit()
        or _lacks_tests(reading)
        or reading.no_source_edit()
        or reading.says_too_little()
        or _ask(reading)
    )


def _lacks_tests(reading: Reading) -> Drop | None:
    if not reading.files(Role.SOURCE):
        return reading.drop("no_source_change")
    if not any(file.is_edit for file in reading.files(Role.TEST)):
        return reading.drop("no_existing_test")
    return None


def _ask(reading: Reading) -> Sample | Drop:
    sources, tests = reading.files(Role.SOURCE), reading.edited(Role.TEST)
    if not tests:
        return reading.drop("trivial_test_change", "only comments, imports or layout changed in the tests")
    if len(tests) > TASK.max_gold:
        return reading.drop("too_many_gold", f"{len(tests)} tests")
    test_hunks = [hunk for file in tests for hunk in reading.hunks[file.path]]
    source_names = changed_names([hunk for file in sources for hunk in reading.hunks[file.path]])
    shared = source_names & changed_names(test_hunks)
    signals = {
        "tests_use_changed_names": (bool(distinctive(shared)), 0.25),
        "tests_gain_lines": (sum(len(hunk.added) - len(hunk.removed) for hunk in test_hunks) >= 3, 0.15),
        "small_change": (len(sources) <= 3, 0.1),
        "explained": (word_count(reading.body) >= 12, 0.1),
    }
    if not signals["tests_gain_lines"][0] and not distinctive(shared):
        new_tests = any(file.status == "A" for file in reading.files(Role.TEST))
        if new_tests or len(sources) > 2:
            return reading.drop(
                "incidental_test_change", "the tests gain nothing, and share no name with the change"
            )
    query = {
        "pr_title": reading.title,
        "pr_body": reading.body,
        "implementation_files": [file.path for file in sources],
        "implementation_file_count": len(sources),
        "changed_file_summary": "; ".join(_summary(reading, file) for file in sources),
    }
    gold = {
        "related_tests": base_paths(tests),
        "root_cause_files": base_paths(sources),
        "supporting_files": base_paths(
            [file for file in reading.files(Role.TEST, Role.FIXTURE) if file not in tests]
        ),
    }
    return reading.sample(TASK.name, query, gold, score_evidence("same_change_tests", 0.2, signals))


def _summary(reading: Reading, file: FileChange) -> str:
    hunks = reading.hunks[file.path]
    added, removed = sum(len(hunk.added) for hunk in hunks), sum(len(hunk.removed) for hunk in hunks)
    return f"{file.path} {_VERBS.get(file.status, 'modified')} (+{added} -{removed})"


MINER = Miner(TASK.name, mine)
