"""SWE-bench's task rows as candidates. They have no fix commit, so each keeps its two patches."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from curation.checks.gates import Drop, Funnel
from curation.checks.reasons import Reason
from curation.core.errors import DataError, UsageError
from curation.core.progress import progress
from curation.languages.file_kinds import Role
from curation.mining.change import timestamp
from curation.mining.evidence import Evidence
from curation.mining.issues import Issue, issue_query, tag_if_gold_is_named, texts_at
from curation.mining.miner import score_evidence
from curation.mining.sources.swebench_rows import SweBenchRow, read_rows
from curation.repos.diffs import changed_files
from curation.repos.finder import RepoFinder
from curation.repos.git import Repository
from curation.repos.patches import patched
from curation.samples.sample import SHORTLISTED, Sample, SnapshotRef
from curation.samples.tasks import issue2code, trace2code
from curation.samples.written import QUERY_WRITTEN, Written

_TASKS = (trace2code.TASK.name, issue2code.TASK.name)


class ImportedEvidence(Evidence):
    """A candidate whose tests have not been run by arb yet."""

    instance_id: str
    # As the row names them, for comparing with what `arb reproduce` finds.
    published_fail_to_pass: list[str]


@dataclass(frozen=True)
class ImportOptions:
    task: str
    finder: RepoFinder
    # Only the rows of these repositories, or of all where none is named.
    repos: Sequence[str] = ()


def import_rows(path: Path, options: ImportOptions) -> Funnel:
    if options.task not in _TASKS:
        raise UsageError(
            f"SWE-bench rows give no {options.task!r} samples", fix=f"Use --task {' or '.join(_TASKS)}."
        )
    wanted = {repo.lower() for repo in options.repos}
    rows = [row for row in read_rows(path) if not wanted or row.repo.lower() in wanted]
    if not rows:
        raise DataError(
            f"holds no rows of {', '.join(options.repos)}" if wanted else "holds no rows", path=path
        )
    unreachable = _fetch(rows, options.finder)
    outcomes: list[Sample | Drop] = []
    with progress("Applying the patches", len(rows)) as advance:
        for row in rows:
            if row.repo in unreachable:
                outcomes.append(
                    Drop(Reason.MISSING_COMMIT, unreachable[row.repo], _candidate(row, options.task, {}, []))
                )
            else:
                outcomes.append(_checked_candidate(row, options))
            advance(1)
    funnel = Funnel.of(outcomes)
    if options.task == issue2code.TASK.name:
        funnel.apply(tag_if_gold_is_named)
        funnel.apply_rules()
    return funnel


def _fetch(rows: Sequence[SweBenchRow], finder: RepoFinder) -> dict[str, str]:
    """Get each repository with its rows' commits. Returns why not, for those that cannot be had."""
    unreachable = {}
    for repo in dict.fromkeys(row.repo for row in rows):
        try:
            finder.get(repo, [row.base_commit for row in rows if row.repo == repo])
        except DataError as error:
            unreachable[repo] = error.cause
    return unreachable


def _checked_candidate(row: SweBenchRow, options: ImportOptions) -> Sample | Drop:
    repository = options.finder.get(row.repo)
    if repository.missing_commits([row.base_commit]):
        return Drop(Reason.MISSING_COMMIT, row.base_commit, _candidate(row, options.task, {}, []))
    try:
        with patched(repository, row.base_commit, [row.test_patch, row.patch]) as made:
            with_tests, with_fix = made.commits
            tests, fix = changed_files(
                made.repository, [(row.base_commit, with_tests), (with_tests, with_fix)]
            )
    except DataError as error:
        if _has_been_applied(repository, row):
            return Drop(
                Reason.PATCH_MAKES_THE_BUG,
                "it applies only in reverse",
                _candidate(row, options.task, {}, []),
            )
        return Drop(Reason.PATCH_DOES_NOT_APPLY, error.cause, _candidate(row, options.task, {}, []))
    roles = options.finder.roles(row.repo)
    edited = [change.old_path for change in fix if not change.is_added]
    sources = [path for path in edited if roles(path) is Role.SOURCE] or edited
    candidate = _candidate(
        row,
        options.task,
        texts_at(repository, row.base_commit, sources),
        [change.old_path for change in tests if not change.is_added],
    )
    if not tests and options.task == trace2code.TASK.name:
        return Drop(Reason.NO_TEST_CHANGE, "test_patch is empty", candidate)
    if not sources:
        return Drop(Reason.GOLD_NOT_AT_BASE, "the patch changes no file that exists at the base", candidate)
    return candidate


def _has_been_applied(repository: Repository, row: SweBenchRow) -> bool:
    with suppress(DataError), patched(repository, row.base_commit, [row.patch], in_reverse=True):
        return True
    return False


def _candidate(row: SweBenchRow, task: str, sources: Mapping[str, str], tests: Sequence[str]) -> Sample:
    """`sources` has the texts of the gold. A trace has no query until `arb reproduce` has run its tests."""
    is_issue = task == issue2code.TASK.name
    evidence = ImportedEvidence(
        **score_evidence("imported_issue" if is_issue else SHORTLISTED, base=0.3, signals={}),
        instance_id=row.instance_id,
        published_fail_to_pass=row.fail_to_pass,
    )
    metadata: dict[str, object] = {"confidence": "weak", "evidence": evidence}
    pull_request = re.search(r"-(\d{1,9})$", row.instance_id)
    if pull_request:
        metadata["pr"] = int(pull_request[1])
    if row.created_at:
        metadata["created_at"] = timestamp(row.created_at)
    query = {"failure_excerpt": "", "command": "", "run_strategy": "", "source_type": ""}
    if is_issue:
        title, _, body = row.problem_statement.partition("\n")
        query = issue_query(Issue(title=title, body=body, written=Written.UNKNOWN), sources)
        metadata[QUERY_WRITTEN] = Written.UNKNOWN.value
    return Sample.create(
        task,
        SnapshotRef(row.repo, row.base_commit),
        row.instance_id,
        query=query,
        gold={
            "root_cause_files": sorted(sources),
            "related_tests": sorted(tests),
            "patch": row.patch,
            "test_patch": row.test_patch,
        },
        metadata=metadata,
    )
