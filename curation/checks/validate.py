"""`arb validate`: every problem of every row, with file, line, id and field."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import msgspec

from curation.checks.reasons import Reason
from curation.checks.rules import Scope, findings
from curation.core.errors import DataError
from curation.core.jsonl import Record, read_records
from curation.core.schemas import violations
from curation.corpus.corpus import Corpus
from curation.samples.reading import sample_files
from curation.samples.sample import Sample, SnapshotRef, snapshot_refs
from curation.samples.task import unknown_task

# After so many, a file is plainly of another kind, and only the first problem of each row is looked for.
_PROBLEMS_IN_FULL = 1_000


class Problem(msgspec.Struct, frozen=True, kw_only=True):
    """An error or a warning about one row, or about a whole file."""

    line: int | None
    # The sample's id; `line-N` for a row without one, and `file` for the whole file.
    id: str
    # The dotted name of the field at fault, if it is one field.
    field: str = ""
    cause: str
    is_error: bool = True

    def __str__(self) -> str:
        return f"{self.field}: {self.cause}" if self.field else self.cause


class FileSummary(msgspec.Struct, frozen=True, kw_only=True):
    """What `arb validate --json` prints for one file."""

    path: str
    total: int
    invalid: int
    errors_by_id: dict[str, list[str]]
    warnings_by_id: dict[str, list[str]]
    gold_checked: int
    problems: list[Problem]


@dataclass
class FileReport:
    """What validation has found in one file."""

    path: Path
    # Rows, whether they can be read or not.
    total: int = 0
    problems: list[Problem] = field(default_factory=list)
    # The rows that fit the schema.
    samples: list[Sample] = field(default_factory=list)
    # Rows whose gold was looked up in a corpus.
    gold_checked: int = 0

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.is_error]

    @property
    def warnings(self) -> list[Problem]:
        return [problem for problem in self.problems if not problem.is_error]

    @property
    def invalid(self) -> int:
        """How many rows have an error."""
        return len({(problem.line, problem.id) for problem in self.errors})

    def to_json(self) -> object:
        summary = FileSummary(
            path=str(self.path),
            total=self.total,
            invalid=self.invalid,
            errors_by_id=_messages_by_id(self.errors),
            warnings_by_id=_messages_by_id(self.warnings),
            gold_checked=self.gold_checked,
            problems=self.problems,
        )
        return msgspec.to_builtins(summary)

    def add(self, sample: Sample, field: str, cause: str, *, is_error: bool = True) -> None:
        """Record a problem of one of the file's samples."""
        line = sample.origin.line if sample.origin else None
        self.problems.append(Problem(line=line, id=sample.id, field=field, cause=cause, is_error=is_error))


def validate(
    places: Sequence[Path], *, strict: bool = False, corpus: Corpus | None = None, demand_corpus: bool = False
) -> list[FileReport]:
    """A report for each sample file in the places.

    With `strict`, warnings are errors. With `demand_corpus`, so is a snapshot or a gold file that the corpus lacks.
    """
    reports = [_read(path) for path in sample_files(places)]
    samples = [sample for report in reports for sample in report.samples]
    present = gold_in_corpus(samples, corpus) if corpus else {}
    _check_ids(reports)
    for report in reports:
        _check_rules(report, present, strict=strict, demand_corpus=demand_corpus)
        report.problems.sort(key=lambda problem: problem.line or 0)
    return reports


def gold_in_corpus(samples: Sequence[Sample], corpus: Corpus) -> dict[SnapshotRef, set[str]]:
    """For each snapshot that the corpus has, those of its samples' gold files that it holds."""
    wanted: dict[SnapshotRef, set[str]] = {ref: set() for ref in snapshot_refs(samples)}
    for sample in samples:
        wanted[sample.ref].update(sample.gold_files)
    for ref in corpus.missing(list(wanted)):
        del wanted[ref]
    return corpus.holding(wanted)


def require_valid(samples: Iterable[Sample]) -> None:
    """Stop at the first sample that breaks a rule which holds everywhere."""
    for sample in samples:
        for finding in findings(sample):
            if finding.scope is Scope.EVERYWHERE:
                raise sample.error(f"{finding.field}: {finding.cause}", "`arb validate` lists every problem.")


def _read(path: Path) -> FileReport:
    """The file's samples, and the problems of the rows that do not fit the schema."""
    report = FileReport(path)

    def note_unreadable_row(error: DataError) -> None:
        report.total += 1
        report.problems.append(Problem(line=error.line, id=f"line-{error.line}", cause=error.cause))

    try:
        for record in read_records(path, note_unreadable_row):
            report.total += 1
            problems = _schema_problems(record, only_first=len(report.problems) >= _PROBLEMS_IN_FULL)
            report.problems += problems
            if not problems:
                report.samples.append(Sample(record.value, record))
    except DataError as error:
        cause = f"{error.cause}. {error.fix}".strip()
        report.problems.append(Problem(line=error.line, id="file", cause=cause))
    if not report.total and not report.problems:
        report.problems.append(Problem(line=None, id="file", cause="the file holds no samples"))
    return report


def _schema_problems(record: Record, *, only_first: bool) -> list[Problem]:
    faults = list(islice(violations("sample", record.value), 1 if only_first else None))
    if task_fault := unknown_task(record.value.get("task_type")):
        faults.append(("task_type", task_fault))
    row_id = str(record.value.get("id") or f"line-{record.line}")
    return [Problem(line=record.line, id=row_id, field=field, cause=cause) for field, cause in faults]


def _check_ids(reports: Sequence[FileReport]) -> None:
    """An id is unique within a file. Another file may hold the very same row, as a version's files do."""
    first_by_id: dict[str, Sample] = {}
    for report in reports:
        ids_in_file: set[str] = set()
        for sample in report.samples:
            first = first_by_id.setdefault(sample.id, sample)
            if first.origin and (sample.id in ids_in_file or first != sample):
                report.add(
                    sample, "id", f"duplicate id, first used at {first.origin.path}:{first.origin.line}"
                )
            ids_in_file.add(sample.id)


def _check_rules(
    report: FileReport, present: Mapping[SnapshotRef, set[str]], *, strict: bool, demand_corpus: bool
) -> None:
    for sample in report.samples:
        if sample.ref in present:
            report.gold_checked += 1
        elif demand_corpus:
            report.add(sample, "base_commit", f"the snapshot {sample.ref} is missing")
        for finding in findings(sample, present.get(sample.ref)):
            demanded = demand_corpus and finding.reason is Reason.GOLD_NOT_IN_CORPUS
            is_error = strict or demanded or finding.scope is Scope.EVERYWHERE
            report.add(sample, finding.field, finding.cause, is_error=is_error)


def _messages_by_id(problems: Iterable[Problem]) -> dict[str, list[str]]:
    messages: dict[str, list[str]] = {}
    for problem in problems:
        message = f"line {problem.line}: {problem}" if problem.line else str(problem)
        messages.setdefault(problem.id, []).append(message)
    return messages
