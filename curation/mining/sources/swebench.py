"""SWE-bench's task rows as candidates. They have no fix commit, so each keeps its two patches."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from curation.checks.gates import Drop, Funnel
from curation.checks.reasons import Reason
from curation.core.errors import DataError, UsageError
from curation.core.jsonl import read_records
from curation.core.parquet import read_parquet
from curation.core.progress import progress
from curation.core.records import from_json
from curation.languages.file_kinds import Role
from curation.mining.change import timestamp
from curation.mining.evidence import Evidence
from curation.mining.issues import Issue, issue_query, tag_if_gold_is_named
from curation.mining.miner import score_evidence
from curation.repos.diffs import changed_files
from curation.repos.finder import REPO_NAME, RepoFinder
from curation.repos.patches import patched
from curation.samples.dates import parse_time
from curation.samples.sample import SHORTLISTED, Sample, SnapshotRef
from curation.samples.tasks import issue2code, trace2code
from curation.samples.written import QUERY_WRITTEN, Written

_TASKS = (trace2code.TASK.name, issue2code.TASK.name)


class SweBenchRow(msgspec.Struct, frozen=True, kw_only=True):
    """The columns that arb reads."""

    instance_id: str
    repo: str
    base_commit: str
    patch: str
    test_patch: str = ""
    # The issue: its title, and from the second line on its body.
    problem_statement: str | None = None
    # A list, or a list written as JSON, as the first releases have it.
    fail_to_pass: list[str] | str | None = msgspec.field(name="FAIL_TO_PASS", default=None)
    # Text in JSON files, and often a timestamp in Parquet.
    created_at: object = None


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
                    Drop(Reason.MISSING_COMMIT, unreachable[row.repo], _candidate(row, options.task, [], []))
                )
            else:
                outcomes.append(_checked_candidate(row, options))
            advance(1)
    funnel = Funnel.of(outcomes)
    if options.task == issue2code.TASK.name:
        funnel.apply(tag_if_gold_is_named)
        funnel.apply_rules()
    return funnel


def read_rows(path: Path) -> list[SweBenchRow]:
    """The rows of a JSONL, JSON or Parquet file. One that is repeated exactly counts once."""
    rows: dict[str, SweBenchRow] = {}
    for line, value in _numbered_values(path):
        row = from_json(SweBenchRow, value, path, line)
        if not REPO_NAME.fullmatch(row.repo):
            raise DataError(f"repo: {row.repo!r} is not of the form owner/name", path=path, line=line)
        if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", row.base_commit):
            raise DataError(
                f"base_commit: {row.base_commit!r} is not a whole commit id", path=path, line=line
            )
        try:
            _published_tests(row)
        except (ValueError, msgspec.ValidationError) as error:
            raise DataError("FAIL_TO_PASS: is not a list of test names", path=path, line=line) from error
        if rows.setdefault(row.instance_id, row) != row:
            raise DataError(f"an earlier, different row has the id {row.instance_id}", path=path, line=line)
    return list(rows.values())


def _numbered_values(path: Path) -> Iterator[tuple[int, object]]:
    if path.suffix.lower() == ".parquet":
        yield from enumerate(read_parquet(path), 1)
    else:
        yield from ((record.line, record.value) for record in read_records(path))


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
        return Drop(Reason.MISSING_COMMIT, row.base_commit, _candidate(row, options.task, [], []))
    try:
        with patched(repository, row.base_commit, [row.test_patch, row.patch]) as made:
            with_tests, with_fix = made.commits
            tests, fix = changed_files(
                made.repository, [(row.base_commit, with_tests), (with_tests, with_fix)]
            )
    except DataError as error:
        return Drop(Reason.PATCH_DOES_NOT_APPLY, error.cause, _candidate(row, options.task, [], []))
    roles = options.finder.roles(row.repo)
    edited = [change.old_path for change in fix if not change.is_added]
    sources = [path for path in edited if roles(path) is Role.SOURCE] or edited
    candidate = _candidate(
        row, options.task, sources, [change.old_path for change in tests if not change.is_added]
    )
    if not tests and options.task == trace2code.TASK.name:
        return Drop(Reason.NO_TEST_CHANGE, "test_patch is empty", candidate)
    if not sources:
        return Drop(Reason.GOLD_NOT_AT_BASE, "the patch changes no file that exists at the base", candidate)
    return candidate


def _candidate(row: SweBenchRow, task: str, sources: Sequence[str], tests: Sequence[str]) -> Sample:
    """An issue is a sample as it stands. A trace has no query until `arb reproduce` has run its tests."""
    is_issue = task == issue2code.TASK.name
    evidence = ImportedEvidence(
        **score_evidence("imported_issue" if is_issue else SHORTLISTED, base=0.3, signals={}),
        instance_id=row.instance_id,
        published_fail_to_pass=_published_tests(row),
    )
    metadata: dict[str, object] = {"confidence": "weak", "evidence": evidence}
    pull_request = re.search(r"-(\d{1,9})$", row.instance_id)
    if pull_request:
        metadata["pr"] = int(pull_request[1])
    created = parse_time(row.created_at)
    if created:
        metadata["created_at"] = timestamp(created)
    query = {"failure_excerpt": "", "command": "", "run_strategy": "", "source_type": ""}
    if is_issue:
        title, _, body = (row.problem_statement or "").strip().partition("\n")
        query = issue_query(Issue(title=title, body=body, written=Written.UNKNOWN))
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


def _published_tests(row: SweBenchRow) -> list[str]:
    if isinstance(row.fail_to_pass, str):
        return msgspec.convert(json.loads(row.fail_to_pass or "[]"), list[str])
    return row.fail_to_pass or []
