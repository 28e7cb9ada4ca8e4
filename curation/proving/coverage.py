"""The existing tests that run a change's lines. A retriever that finds one is not wrong, though it did not change."""

from collections import Counter

from curation.mining.edits import is_substantive
from curation.proving.case import Case
from curation.proving.related_tests import related_tests
from curation.proving.runner import Line
from curation.proving.testbed import Testbed

_MOST_FILES_RUN = 30
_SECONDS = 5
# A line that more files run lies on everybody's way, and says nothing of any.
_MOST_FILES_TO_A_LINE = 4
_MOST_COVERING = 5


def covering_tests(bed: Testbed, case: Case) -> list[str]:
    """Runs the likeliest of the untouched test files on the new code, for a few seconds."""
    lines = {
        Line(change.path, number)
        for change in case.fix
        if is_substantive(change.path, case.hunks.get(change.path, ()))
        for hunk in case.hunks[change.path]
        # What stands in the place of deleted lines is the line after them.
        for number in range(hunk.new_start, hunk.new_start + hunk.new_count) or [hunk.new_start + 1]
    }
    tests = [path for path in related_tests(case, case.fix) if path not in case.changed_tests]
    if not lines or not tests:
        return []
    with bed.focused_on(case.project(case.fixed_tree, tests[:_MOST_FILES_RUN], {})):
        bed.environment.show(case.fixed_tree)
        run_by = bed.runner.lines_run(bed.environment, lines, _SECONDS)
    files_to = Counter(line for run in run_by.values() for line in run)
    telling = {
        path: sum(files_to[line] <= _MOST_FILES_TO_A_LINE for line in run) for path, run in run_by.items()
    }
    covering = sorted((path for path in tests if telling.get(path)), key=lambda path: -telling[path])
    return sorted(covering[:_MOST_COVERING])
