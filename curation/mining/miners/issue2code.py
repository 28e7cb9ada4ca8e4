"""The query is the issue that a change closes, else its own description; gold is the source files that it edits."""

import re

from curation.checks.gates import Drop
from curation.checks.reasons import Reason
from curation.languages.roles import Role
from curation.mining.analysis import ChangeAnalysis, base_paths
from curation.mining.anchors import is_docs_example
from curation.mining.described import check_title, rewritten
from curation.mining.evidence import Signal
from curation.mining.miner import Miner, Outcomes, score_evidence
from curation.repos.diffs import FileChange
from curation.samples.sample import Sample
from curation.samples.tasks.issue2code import TASK
from curation.samples.written import QUERY_WRITTEN, Written

_SMALL_FIX_FILES = 2
# Work that no user would report or ask for.
_INTERNAL_TITLE = re.compile(
    r"^\W*+(?:chore|docs?|tests?|refactor\w*|types?)\b[^:]{0,40}:"
    r"|(?:^\W*+|: )(?:refactor\w*|clean ?up|rename|move|simplify|inline|extract|reorgani[sz]e)\b"
    r"|\b(?:unused|dead code)\b",
    re.IGNORECASE,
)
_REFERS_TO_ISSUE = re.compile(r"\b(?:clos|fix|resolv)\w{0,3}:? +(?:[\w./-]*#|\S+/issues/)\d+", re.IGNORECASE)


def mine(analysis: ChangeAnalysis) -> Outcomes:
    drop = analysis.check_change() or analysis.check_source_edit() or _check_description(analysis)
    yield drop or _sample(analysis)


def _check_description(analysis: ChangeAnalysis) -> Drop | None:
    """Drops a change whose own words cannot stand in for a report."""
    drop = analysis.check_text() or check_title(analysis)
    if drop:
        return drop
    if _INTERNAL_TITLE.search(analysis.title):
        return analysis.drop(Reason.NO_REPORT, "the title speaks of internal work")
    if not analysis.is_explained:
        return analysis.drop(Reason.NO_REPORT, "the change has no description")
    return None


def _sample(analysis: ChangeAnalysis) -> Sample | Drop:
    edited = [file for file in analysis.edited(Role.SOURCE) if not is_docs_example(file.path)]
    new = [file for file in analysis.files(Role.SOURCE) if file.is_added]
    if not edited or _lines_changed(analysis, new) > _lines_changed(analysis, edited):
        return analysis.drop(Reason.FIX_IN_NEW_FILES)
    sources = rewritten(analysis, edited)
    if not sources:
        return analysis.drop(Reason.ONLY_MOVED)
    if len(sources) > TASK.max_gold:
        return analysis.drop(Reason.TOO_MANY_GOLD, f"{len(sources)} files")

    change = analysis.change
    tests = analysis.files(Role.TEST, Role.FIXTURE)
    refers_to_issue = _REFERS_TO_ISSUE.search(f"{change.title}\n{change.body}") is not None
    signals = {
        "refers_to_issue": Signal(refers_to_issue, weight=0.15),
        "tests_changed": Signal(bool(tests), weight=0.15),
        "small_change": Signal(len(sources) <= _SMALL_FIX_FILES, weight=0.1),
    }
    sample = analysis.sample(
        TASK.name,
        query={"title": analysis.title, "body": analysis.body},
        gold={"root_cause_files": base_paths(sources), "related_tests": base_paths(tests)},
        evidence=score_evidence("described_change", base=0.2, signals=signals),
    )
    return sample.updated(metadata={QUERY_WRITTEN: Written.WITH_HINDSIGHT.value})


def _lines_changed(analysis: ChangeAnalysis, files: list[FileChange]) -> int:
    return sum(len(hunk.added) + len(hunk.removed) for hunk in analysis.hunks_of(files))


MINER = Miner(TASK.name, mine)
