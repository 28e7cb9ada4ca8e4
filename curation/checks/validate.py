"""`arb validate`: every problem of every row, with file, line, id and field."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from curation.checks.rules import Scope, findings
from curation.core.errors import DataError
from curation.core.jsonl import Json, Record, read_records
from curation.core.schemas import violations
from curation.corpus.corpus import Corpus
from curation.samples.reading import sample_files
from curation.samples.sample import Sample, SnapshotRef, snapshot_refs


@dataclass(frozen=True)
class Problem:
    line: int | None
    id: str
    field: str
    cause: str
    is_error: bool = True

    def __str__(self) -> str:
        return f"{self.field}: {self.cause}" if self.field else self.cause


@dataclass
class FileReport:
    path: Path
    total: int = 0
    problems: list[Problem] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    # Rows whose gold was looked up in a corpus.
    gold_checked: int = 0

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.is_error]

    @property
    def invalid(self) -> int:
        return len({(problem.line, problem.id) for problem in self.errors})

    def to_json(self) -> Json:
        return {
            "path": str(self.path),
            "total": self.total,
            "invalid": self.invalid,
            "errors_by_id": _by_id(self.errors),
            "warnings_by_id": _by_id(problem for problem in self.problems if not problem.is_error),
            "gold_checked": self.gold_checked,
            "problems": [asdict(problem) for problem in self.problems],
        }


def validate(
    places: Sequence[Path], *, strict: bool = False, corpus: Corpus | None = None, demand_corpus: bool = False
) -> list[FileReport]:
    """With `demand_corpus`, a snapshot or a gold file that the corpus lacks is an error in any row."""
    reports = [_read(path) for path in sample_files(places)]
    samples = [sample for report in reports for sample in report.samples]
    present = gold_in_corpus(samples, corpus) if corpus else {}
    first_seen: dict[str, Sample] = {}
    for report in reports:
        in_this_file: set[str] = set()
        for sample in report.samples:
            line = sample.origin.line if sample.origin else None
            first = first_seen.setdefault(sample.id, sample)
            if first.origin and (sample.id in in_this_file or first != sample):
                cause = f"duplicate id, first used at {first.origin.path}:{first.origin.line}"
                report.problems.append(Problem(line, sample.id, "id", cause))
            in_this_file.add(sample.id)
            report.gold_checked += sample.ref in present
            if demand_corpus and sample.ref not in present:
                report.problems.append(
                    Problem(line, sample.id, "base_commit", f"the snapshot {sample.ref} is missing")
                )
            for found in findings(sample, present.get(sample.ref)):
                demanded = demand_corpus and found.reason == "gold_not_in_corpus"
                is_error = strict or demanded or found.scope is Scope.EVERYWHERE
                report.problems.append(Problem(line, sample.id, found.field, found.cause, is_error))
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
        for found in findings(sample):
            if found.scope is Scope.EVERYWHERE:
                raise sample.error(f"{found.field}: {found.cause}", "`arb validate` lists every problem.")


def _read(path: Path) -> FileReport:
    report = FileReport(path)

    def unreadable(error: DataError) -> None:
        report.total += 1
        report.problems.append(Problem(error.line, f"line-{error.line}", "", error.cause))

    try:
        for record in read_records(path, unreadable):
            report.total += 1
            broken = [
                Problem(record.line, _id_of(record), *wrong) for wrong in violations("sample", record.value)
            ]
            report.problems += broken
            if not broken:
                report.samples.append(Sample(record.value, record))
    except DataError as error:
        report.problems.append(Problem(error.line, "file", "", f"{error.cause}. {error.fix}".strip()))
    if not report.total and not report.problems:
        report.problems.append(Problem(None, "file", "", "the file holds no samples"))
    return report


def _id_of(record: Record) -> str:
    return str(record.value.get("id") or f"line-{record.line}")


def _by_id(problems: Iterable[Problem]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for problem in problems:
        grouped.setdefault(problem.id, []).append(
            f"line {problem.line}: {problem}" if problem.line else str(problem)
        )
    return grouped
