"""Auditing through a spreadsheet, for people with no server."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from curation.audit.verdicts import GOLD, IRRELEVANT, VALID, VERDICTS, Verdict, judged_digest
from curation.core.errors import DataError, UsageError
from curation.core.files import read_text, write_file
from curation.samples.sample import Sample

COLUMNS = (
    "sample_id",
    "task_type",
    "repo",
    "query_excerpt",
    "gold_files",
    "verdict",
    "reason",
    "keep",
    "notes",
)
_CORRECTED, _DIGEST = "corrected_gold", "digest"
_FILLED_IN = ("verdict", "reason", "keep", "notes", _CORRECTED)
# Carries the sheet's format version, and keeps a spreadsheet from reading the digest as a number.
_DIGEST_PREFIX = "v1:"
_EXCERPT_CHARS = 1_500
_HEADER_SEARCH_ROWS = 20
_MAX_PROBLEMS = 10
# A formula, or what a spreadsheet would turn into a number or a date.
_NEEDS_GUARD = re.compile(r"\s*[=+\-@'＝＋－＠]|[\t\r]|[\d.,:/\s-]+(?:[eE][+-]?\d+)?$")
_ROUNDED_NUMBER = re.compile(r"[\d.,]+(?:e[+-]?\d+)?|inf|#num!", re.IGNORECASE)
_NO = ("no", "n", "false", "0", "drop")


def export_sheet(samples: Sequence[Sample], path: Path, *, force: bool = False) -> None:
    if path.is_file() and not force and any(row.get(name) for _, row in _rows(path) for name in _FILLED_IN):
        raise UsageError(
            "this sheet holds verdicts or notes", path=path, fix="Write to another file, or pass --force."
        )
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*COLUMNS, _CORRECTED, _DIGEST])
    for sample in samples:
        shown = (sample.id, sample.task.name, sample.repo, _excerpt(sample), "; ".join(sample.gold_files))
        writer.writerow([*map(_guarded, shown), "", "", "", "", "", _DIGEST_PREFIX + judged_digest(sample)])
    # The BOM makes Excel read it as UTF-8.
    write_file(path, text.getvalue().encode("utf-8-sig"))


def import_sheet(samples: Sequence[Sample], path: Path, stamp: Verdict) -> list[Verdict]:
    """The sheet's verdicts, each a copy of `stamp` with its own content. Any bad row stops all of them."""
    by_id = {sample.id.lower(): sample for sample in samples}
    verdicts: dict[str, Verdict] = {}
    problems = []
    for number, row in _rows(path):
        try:
            if (verdict := _verdict(row, by_id, stamp)) and verdicts.setdefault(
                verdict.sample_id, verdict
            ) != verdict:
                raise ValueError(f"an earlier row gives {verdict.sample_id} another verdict")
        except ValueError as problem:
            problems.append(f"row {number}: {problem}")
    if problems:
        cause = f"\n{path}: ".join(problems[:_MAX_PROBLEMS])
        raise DataError(cause, path=path, fix=f"Nothing was imported; {len(problems)} rows need mending.")
    return list(verdicts.values())


def _excerpt(sample: Sample) -> str:
    given = ", ".join(sample.query.given_files)
    return sample.query.prose.strip()[:_EXCERPT_CHARS] + (f"\n[given: {given}]" if given else "")


def _guarded(cell: str) -> str:
    return f"'{cell}" if _NEEDS_GUARD.match(cell) else cell


def _word(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", cell).strip().rstrip(".").lower())


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Rows below the header, numbered as a spreadsheet shows them."""
    text = read_text(path, fallback="cp1252")
    if text.startswith("PK\x03\x04"):
        raise DataError("this is a workbook, not CSV", path=path, fix="Save it as CSV.")
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    for delimiter in ",;\t|":
        reader = enumerate(
            csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=False), 1
        )
        for number, cells in reader:
            header = list(map(_word, cells))
            if {"sample_id", "verdict"} <= set(header):
                return _below(header, reader, path)
            if number >= _HEADER_SEARCH_ROWS:
                break
    raise DataError("found no header row with the columns sample_id and verdict", path=path)


def _below(
    header: list[str], reader: Iterator[tuple[int, list[str]]], path: Path
) -> Iterator[tuple[int, dict[str, str]]]:
    if twice := [name for name in (*COLUMNS, _CORRECTED) if header.count(name) > 1]:
        raise DataError(f"the column {twice[0]} stands twice", path=path)
    for number, cells in reader:
        if any("\n" in cell and re.search(_DIGEST_PREFIX + "[0-9a-f]{24}", cell) for cell in cells):
            raise DataError(
                f"row {number}: a quote is never closed, and swallows the rows after it", path=path
            )
        if list(map(_word, cells)) != header:
            yield (
                number,
                {name: cell.strip().removeprefix("'") for name, cell in zip(header, cells, strict=False)},
            )


def _verdict(row: Mapping[str, str], by_id: Mapping[str, Sample], stamp: Verdict) -> Verdict | None:
    word, corrected = _word(row.get("verdict", "")), _paths(row.get(_CORRECTED, ""))
    if word in ("", "pending"):
        if corrected:
            raise ValueError("it has corrected gold but no verdict")
        return None
    sample = _sample(row, by_id)
    if word not in VERDICTS:
        raise ValueError(f"unknown verdict {row['verdict']!r}; use one of {', '.join(VERDICTS)}")
    if word == VALID and _word(row.get("keep", "")) in _NO:
        raise ValueError("the verdict is valid, but keep says no; give the verdict that says why")
    grades = dict.fromkeys(sample.gold_files, IRRELEVANT if corrected else GOLD) | dict.fromkeys(
        corrected, GOLD
    )
    notes = "\n".join(filter(None, (row.get("reason"), row.get("notes"))))
    return replace(
        stamp,
        sample_id=sample.id,
        digest=judged_digest(sample),
        verdict=word,
        grades=grades if word == VALID else {},
        notes=notes,
    )


def _sample(row: Mapping[str, str], by_id: Mapping[str, Sample]) -> Sample:
    typed = row.get("sample_id", "")
    sample = by_id.get(typed.lower())
    if sample is None:
        hint = (
            "; a spreadsheet seems to have turned it into a number"
            if _ROUNDED_NUMBER.fullmatch(typed)
            else ""
        )
        raise ValueError(f"no candidate has the id {typed[:60]!r}{hint}")
    if row.get(_DIGEST) and row[_DIGEST].lower() != _DIGEST_PREFIX + judged_digest(sample):
        raise ValueError(f"{sample.id} has changed since this sheet was exported; export it again")
    shown = {path.lower() for path in _paths(row.get("gold_files", ""))}
    if shown and shown != {path.lower() for path in sample.gold_files}:
        raise ValueError(f"gold_files is not the candidate's gold; corrections go in the column {_CORRECTED}")
    return sample


def _paths(cell: str) -> list[str]:
    parts = (part.strip().replace("\\", "/").removeprefix("./") for part in re.split(r"[;\n]|, ", cell))
    return [part for part in parts if part]
