"""The query is the issue that a change closes, else the symptom that it describes; gold is the source that it edits."""

import re

from curation.checks.gates import Drop
from curation.checks.reasons import Reason
from curation.languages.file_kinds import Role
from curation.mining.analysis import ChangeAnalysis, base_paths
from curation.mining.anchors import is_docs_example
from curation.mining.change import Extra, timestamp
from curation.mining.evidence import Signal
from curation.mining.issues import Issue, closed_numbers, issue_query, tag_if_gold_is_named, texts_at
from curation.mining.miner import Miner, Outcomes, score_evidence
from curation.mining.symptoms import describes_behaviour, report_in, without_code
from curation.mining.text import resolved_issue_title
from curation.repos.diffs import FileChange
from curation.samples.sample import Sample
from curation.samples.tasks.issue2code import TASK
from curation.samples.written import QUERY_WRITTEN, Written

_SMALL_FIX_FILES = 2
# Work that no user would report or ask for.
_INTERNAL_TITLE = re.compile(
    r"\W*+(?:(?:chore|docs?|tests?|types?)(?:\([^)]{0,40}\))?!?:|refactor)", re.IGNORECASE
)
# A program may move, rename or test things itself, so these count only in a title that describes no behaviour.
_INTERNAL_WORDS = re.compile(
    r"(?:^\W*+|: )(?:refactor\w*|clean ?up|rename|move|simplify|inline|extract|reorgani[sz]e)\b"
    r"|\b(?:unused|dead code|flaky|tests?|docs?|documentation|docstrings?)\b",
    re.IGNORECASE,
)


def mine(analysis: ChangeAnalysis) -> Outcomes:
    issue = analysis.check_change() or analysis.check_source_edit() or _issue(analysis)
    yield issue if isinstance(issue, Drop) else _sample(analysis, issue)


def _issue(analysis: ChangeAnalysis) -> Issue | Drop:
    """The one issue that the change closes, or else the report that its own words hold."""
    issues = analysis.change.issues
    if len(issues) > 1:
        return analysis.drop(Reason.SEVERAL_ISSUES, ", ".join(issue.url for issue in issues))
    if issues:
        return issues[0]
    if drop := analysis.check_text():
        return drop
    if _is_internal(resolved_issue_title(analysis.title) or analysis.title):
        return analysis.drop(Reason.NO_REPORT, "the title speaks of internal work")
    report = report_in(analysis.title, analysis.body)
    return report or analysis.drop(Reason.NO_REPORT, "too little is said of what goes wrong or is wanted")


def _is_internal(title: str) -> bool:
    if _INTERNAL_TITLE.match(title):
        return True
    return _INTERNAL_WORDS.search(without_code(title)) is not None and not describes_behaviour(title)


def _sample(analysis: ChangeAnalysis, issue: Issue) -> Sample | Drop:
    edited = [file for file in analysis.edited(Role.SOURCE) if not is_docs_example(file.path)]
    new = [file for file in analysis.files(Role.SOURCE) if file.is_added]
    if not edited or _lines_changed(analysis, new) > _lines_changed(analysis, edited):
        return analysis.drop(Reason.FIX_IN_NEW_FILES)
    sources = analysis.rewritten(edited)
    if not sources:
        return analysis.drop(Reason.ONLY_MOVED)
    if len(sources) > TASK.max_gold:
        return analysis.drop(Reason.TOO_MANY_GOLD, f"{len(sources)} files")

    if analysis.change.issues:
        return tag_if_gold_is_named(_from_issue(analysis, sources, issue))
    return _from_description(analysis, sources, issue)


def _from_issue(analysis: ChangeAnalysis, sources: list[FileChange], issue: Issue) -> Sample:
    signals = _signals(analysis, sources)
    signals["written_before_fix"] = Signal(issue.written is Written.BEFORE_FIX, weight=0.15)
    evidence = score_evidence("closed_issue", base=0.5, signals=signals)
    query = issue_query(issue, texts_at(analysis.repo.git, analysis.change.base, base_paths(sources)))
    sample = analysis.sample(TASK.name, query=query, gold=_gold(analysis, sources), evidence=evidence)
    metadata = {QUERY_WRITTEN: issue.written.value, "issue_url": issue.url}
    # The query became public with the issue, which a split by time must know.
    if issue.created_at:
        metadata["created_at"] = timestamp(min(issue.created_at, analysis.change.created_at))
    return sample.updated(metadata=metadata)


def _from_description(analysis: ChangeAnalysis, sources: list[FileChange], report: Issue) -> Sample:
    change = analysis.change
    signals = _signals(analysis, sources)
    closed = closed_numbers(f"{change.title}\n{change.body}", change.repo)
    signals["refers_to_issue"] = Signal(bool(closed or resolved_issue_title(analysis.title)), weight=0.15)
    sample = analysis.sample(
        TASK.name,
        query={"title": report.title, "body": report.body},
        gold=_gold(analysis, sources),
        evidence=score_evidence("described_change", base=0.2, signals=signals),
    )
    return sample.updated(metadata={QUERY_WRITTEN: report.written.value})


def _signals(analysis: ChangeAnalysis, sources: list[FileChange]) -> dict[str, Signal]:
    return {
        "tests_changed": Signal(bool(analysis.files(Role.TEST, Role.FIXTURE)), weight=0.15),
        "small_change": Signal(len(sources) <= _SMALL_FIX_FILES, weight=0.1),
    }


def _gold(analysis: ChangeAnalysis, sources: list[FileChange]) -> dict[str, list[str]]:
    tests = analysis.files(Role.TEST, Role.FIXTURE)
    return {"root_cause_files": base_paths(sources), "related_tests": base_paths(tests)}


def _lines_changed(analysis: ChangeAnalysis, files: list[FileChange]) -> int:
    return sum(len(hunk.added) + len(hunk.removed) for hunk in analysis.hunks_of(files))


MINER = Miner(TASK.name, mine, wants=(Extra.ISSUES,))
