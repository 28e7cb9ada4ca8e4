"""Auditing through a spreadsheet, for people with no server."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from curation.audit.added_gold import CheckGold
from curation.audit.path_lists import joined, split_paths
from curation.audit.sheet_rows import DIGEST_PREFIX, normalised, read_rows
from curation.audit.terms import AuditorKind, Grade, VerdictName
from curation.audit.verdicts import LOG_FORMAT, Verdict, judged_digest
from curation.core.errors import DataError, UsageError
from curation.core.files import write_file
from curation.samples.query import strings_in
from curation.samples.sample import Sample

_SHOWN_COLUMNS = ("sample_id", "task_type", "repo", "query_excerpt", "gold_files")
_AUDITOR_COLUMNS = ("verdict", "reason", "keep", "notes", "corrected_gold")
# A sheet of pooled samples shows `pooled_files`, and the auditor copies those that are right into these.
_POOL_COLUMNS = {"supporting": Grade.SUPPORTING, "more_gold": Grade.GOLD}
_COLUMNS = (*_SHOWN_COLUMNS, *_AUDITOR_COLUMNS)
_EXCERPT_CHARS = 1_500
_MAX_PROBLEMS = 10
# A formula, or what a spreadsheet would turn into a number or a date.
_NEEDS_GUARD = re.compile(r"\s*[=+\-@'＝＋－＠]|[\t\r]|[\d.,:/\s-]+(?:[eE][+-]?\d+)?$")
_ROUNDED_NUMBER = re.compile(r"[\d.,]+(?:e[+-]?\d+)?|inf|#num!", re.IGNORECASE)
_WORDS_FOR_NO = ("no", "n", "false", "0", "drop")


@dataclass(frozen=True, kw_only=True)
class SheetAuthor:
    """Who filled a sheet in, and when it was imported."""

    name: str
    kind: AuditorKind
    # Their verdicts settle disagreements.
    adjudicates: bool = False
    time: datetime = field(default_factory=lambda: datetime.now(UTC))


def export_sheet(samples: Sequence[Sample], path: Path, *, force: bool = False) -> None:
    """Write a CSV with one row for each sample. One that an auditor has written in is replaced only by `force`."""
    if path.is_file() and not force and _is_filled_in(path):
        fix = "Write to another file, or pass --force."
        raise UsageError("this sheet holds verdicts or notes", path=path, fix=fix)
    text = io.StringIO()
    of_pool = ["pooled_files", *reversed(_POOL_COLUMNS)] if any(each.pooled_files for each in samples) else []
    columns = [*_SHOWN_COLUMNS, *of_pool, *_AUDITOR_COLUMNS, "title", "lines", "commits", "digest"]
    writer = csv.DictWriter(text, columns, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(_exported_row(sample) for sample in samples)
    # The BOM makes Excel read it as UTF-8.
    write_file(path, text.getvalue().encode("utf-8-sig"))


def import_sheet(
    samples: Sequence[Sample], path: Path, author: SheetAuthor, check_gold: CheckGold
) -> list[Verdict]:
    """The sheet's verdicts. One bad row stops them all."""
    samples_by_id = {sample.id.lower(): sample for sample in samples}
    verdicts: dict[str, Verdict] = {}
    problems = []
    for number, cells in read_rows(path, _COLUMNS):
        try:
            verdict = _read_verdict(cells, samples_by_id, author)
            if verdict:
                sample = samples_by_id[verdict.sample_id.lower()]
                check_gold(sample, verdict.gold(sample))
        except ValueError as problem:
            problems.append(f"row {number}: {problem}")
            continue
        if verdict is None:
            continue
        first = verdicts.setdefault(verdict.sample_id, verdict)
        if first != verdict:
            problems.append(f"row {number}: an earlier row gives {verdict.sample_id} another verdict")
    if problems:
        cause = f"\n{path}: ".join(problems[:_MAX_PROBLEMS])
        raise DataError(cause, path=path, fix=f"Nothing was imported. Rows to mend: {len(problems)}.")
    return list(verdicts.values())


def _is_filled_in(path: Path) -> bool:
    columns = (*_AUDITOR_COLUMNS, *_POOL_COLUMNS)
    return any(cells.get(column) for _, cells in read_rows(path, _COLUMNS) for column in columns)


def _exported_row(sample: Sample) -> dict[str, str]:
    excerpt = sample.query.prose.strip()
    if len(excerpt) > _EXCERPT_CHARS:
        excerpt = f"{excerpt[:_EXCERPT_CHARS]}… [cut; the file of candidates has the rest]"
    if given := ", ".join(sample.query.given_files):
        excerpt += f"\n[given: {given}]"
    return {
        "sample_id": _guarded(sample.id),
        "task_type": _guarded(sample.task.name),
        "repo": _guarded(sample.repo),
        "query_excerpt": _guarded(excerpt),
        "gold_files": _guarded(joined(sample.gold_files)),
        "pooled_files": _guarded(joined(sample.pooled_files)),
        "title": _guarded(str(sample.query.fields.get("pr_title") or "")),
        "lines": _guarded(_lines_in_question(sample)[-_EXCERPT_CHARS:]),
        "commits": _guarded("..".join(sample.answer or sample.commits)),
        "digest": _digest_cell(sample),
    }


def _lines_in_question(sample: Sample) -> str:
    """The code that a comment is about, up to the commented line, or an edit's anchor."""
    fields, reviewed = sample.query.fields, sample.query.reviewed_lines
    if reviewed and fields.get("line"):
        numbered = enumerate(reviewed.text.split("\n"), reviewed.start_line)
        return "\n".join(f"{number}: {line}" for number, line in numbered if number <= fields["line"])
    return "\n".join(
        strings_in([fields.get(name) for name in (*sample.task.patch_fields, "diff_hunk_context")])
    )


def _guarded(cell: str) -> str:
    """The cell with a leading apostrophe, where a spreadsheet would otherwise not take it as text."""
    return f"'{cell}" if _NEEDS_GUARD.match(cell) else cell


def _digest_cell(sample: Sample) -> str:
    return DIGEST_PREFIX + judged_digest(sample)


def _read_verdict(
    cells: Mapping[str, str], samples_by_id: Mapping[str, Sample], author: SheetAuthor
) -> Verdict | None:
    """A row's verdict, or None if it has none yet. A ValueError says what is wrong with the row."""
    name = normalised(cells.get("verdict", ""))
    says_no = normalised(cells.get("keep", "")) in _WORDS_FOR_NO
    if name in ("", "pending"):
        if any(map(cells.get, ("corrected_gold", *_POOL_COLUMNS))):
            raise ValueError("it has corrected gold but no verdict")
        if cells.get("keep"):
            raise ValueError(
                f"keep says {cells['keep']!r}, but there is no verdict; give one of {', '.join(VerdictName)}"
            )
        return None
    sample = _find_sample(cells, samples_by_id)
    corrected_gold = split_paths(cells.get("corrected_gold", ""), sample.gold_files)
    if name not in list(VerdictName):
        raise ValueError(f"unknown verdict {cells['verdict']!r}; use one of {', '.join(VerdictName)}")
    grades = {}
    if name == VerdictName.VALID:
        if says_no:
            raise ValueError("the verdict is valid, but keep says no; give the verdict that says why")
        grades = dict.fromkeys(sample.gold_files, Grade.IRRELEVANT) | _pool_grades(cells, sample)
        grades.update(dict.fromkeys(corrected_gold or sample.gold_files, Grade.GOLD))
    return Verdict(
        schema_version=LOG_FORMAT,
        sample_id=sample.id,
        digest=judged_digest(sample),
        auditor=author.name,
        auditor_kind=author.kind,
        verdict=VerdictName(name),
        time=author.time.isoformat(),
        grades=grades,
        notes="\n".join(cells[column] for column in ("reason", "notes") if cells.get(column)),
        adjudicates=author.adjudicates,
    )


def _pool_grades(cells: Mapping[str, str], sample: Sample) -> dict[str, Grade]:
    """A pooled file that is in neither column has been found irrelevant."""
    pooled = sample.pooled_files
    if pooled and "pooled_files" not in cells:
        raise ValueError(f"{sample.id} is pooled, but this sheet does not show its files; export it again")
    grades = dict.fromkeys(pooled, Grade.IRRELEVANT)
    for column, grade in _POOL_COLUMNS.items() if pooled else ():
        for path in split_paths(cells.get(column, ""), pooled):
            if path not in pooled:
                raise ValueError(f"{column} has {path[:200]!r}, which is not among pooled_files")
            grades[path] = grade
    return grades


def _find_sample(cells: Mapping[str, str], samples_by_id: Mapping[str, Sample]) -> Sample:
    """The sample that a row is about, provided that the row shows it as it is."""
    sample_id = cells.get("sample_id", "")
    sample = samples_by_id.get(sample_id.lower())
    if sample is None:
        cause = f"no candidate has the id {sample_id[:60]!r}"
        if _ROUNDED_NUMBER.fullmatch(sample_id):
            cause += "; a spreadsheet seems to have turned it into a number"
        raise ValueError(cause)
    if cells.get("digest") and cells["digest"].lower() != _digest_cell(sample):
        raise ValueError(f"{sample.id} has changed since this sheet was exported; export it again")
    shown_gold = {path.lower() for path in split_paths(cells.get("gold_files", ""), sample.gold_files)}
    if shown_gold and shown_gold != {path.lower() for path in sample.gold_files}:
        raise ValueError(
            "gold_files is not the candidate's gold; corrections go in the column corrected_gold"
        )
    return sample
