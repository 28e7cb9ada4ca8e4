"""Task rows as SWE-bench and the datasets that follow it publish them. What is not understood is refused by name."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from curation.core.errors import DataError
from curation.core.jsonl import Json, read_records
from curation.core.parquet import read_parquet
from curation.core.records import from_json
from curation.repos.finder import REPO_NAME
from curation.samples.dates import parse_time

# In seconds, a time since 1970 is below this until the year 5138. Larger ones are of a smaller unit.
_MOST_SECONDS = 10**11
_YEAR_2000 = 946_684_800
_TITLE_LABEL = re.compile(r"(?i)[#*\s]*+(?:issue )?title\b(?:\**+:|\**+[ \t]*+\n)[*\s]*+")


class SweBenchRow(msgspec.Struct, frozen=True, kw_only=True):
    """The columns that arb reads, in SWE-bench's own spelling."""

    instance_id: str
    repo: str
    base_commit: str
    patch: str
    test_patch: str = ""
    # The issue: its title, and from the second line on its body.
    problem_statement: str = ""
    fail_to_pass: list[str] = []
    created_at: datetime | None = None


class _MultiSweIssue(msgspec.Struct):
    title: str | None = None
    body: str | None = None


class _MultiSweBase(msgspec.Struct):
    sha: str


class _MultiSweRow(msgspec.Struct):
    """Its own `title` and `body` are the pull request's, which tell of the fix."""

    org: str
    repo: str
    number: int
    base: _MultiSweBase
    fix_patch: str
    resolved_issues: list[_MultiSweIssue] | dict[str, list[object]] = []
    f2p_tests: dict[str, object] | None = None


def read_rows(path: Path) -> list[SweBenchRow]:
    """The rows of a JSONL, JSON or Parquet file. One that is repeated exactly counts once."""
    rows: dict[str, SweBenchRow] = {}
    for line, value in _numbered_values(path):
        try:
            row = from_json(SweBenchRow, _in_our_spelling(value))
        except DataError as error:
            raise DataError(error.cause, path=path, line=line, fix=error.fix) from error
        if not REPO_NAME.fullmatch(row.repo):
            raise DataError(f"repo: {row.repo!r} is not of the form owner/name", path=path, line=line)
        if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", row.base_commit):
            raise DataError(
                f"base_commit: {row.base_commit!r} is not a whole commit id", path=path, line=line
            )
        if rows.setdefault(row.instance_id, row) != row:
            raise DataError(f"an earlier, different row has the id {row.instance_id}", path=path, line=line)
    return list(rows.values())


def _numbered_values(path: Path) -> Iterator[tuple[int, Json]]:
    if path.suffix.lower() == ".parquet":
        yield from enumerate(read_parquet(path), 1)
    else:
        yield from ((record.line, record.value) for record in read_records(path))


def _in_our_spelling(value: Json) -> Json:
    row = {name.lower(): cell for name, cell in value.items() if cell is not None}
    if "fix_patch" in row and "patch" not in row:
        row |= _of_multi_swe_bench(row)
    if "base_commit" not in row and str(row.get("repo")).startswith("swesmith/"):
        raise DataError("this is a row of SWE-smith, whose patch makes the bug and does not fix it")
    if isinstance(row.get("problem_statement"), str):
        row["problem_statement"] = _statement(row["problem_statement"])
    return row | {
        "fail_to_pass": _test_names(row.get("fail_to_pass")),
        "created_at": _time(row.get("created_at")),
    }


def _of_multi_swe_bench(value: Json) -> Json:
    row = from_json(_MultiSweRow, value)
    issues = row.resolved_issues
    if isinstance(issues, dict):
        # `datasets` turns a list of records into a record of lists.
        columns = zip(*issues.values(), strict=False)
        issues = from_json(list[_MultiSweIssue], [dict(zip(issues, cells, strict=True)) for cells in columns])
    return {
        "instance_id": value.get("instance_id") or f"{row.org}__{row.repo}-{row.number}",
        "repo": f"{row.org}/{row.repo}",
        "base_commit": row.base.sha,
        "patch": row.fix_patch,
        "problem_statement": "\n\n".join(f"{issue.title or ''}\n{issue.body or ''}" for issue in issues),
        # A table gives each row the keys of all, with null for those of others.
        "fail_to_pass": [name for name, results in (row.f2p_tests or {}).items() if results is not None],
    }


def _statement(text: str) -> str:
    """Part of SWE-bench Pro has it as a JSON string, and much of it under a heading that says `Title`."""
    text = text.strip()
    if text.startswith('"') and "\\n" in text:
        with suppress(ValueError):
            text = json.loads(text, strict=False).strip()
    if label := _TITLE_LABEL.match(text):
        title, _, body = text[label.end() :].partition("\n")
        return f"{title.strip().removesuffix('**')}\n{body}"
    return text


def _test_names(cell: object) -> list[str]:
    """A list, or one written as JSON, or, in SWE-bench Pro, as Python."""
    for read in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, RecursionError, msgspec.ValidationError):
            return msgspec.convert(read(cell) if cell and isinstance(cell, str) else cell or [], list[str])
    raise DataError("FAIL_TO_PASS: is not a list of test names")


def _time(cell: object) -> datetime | None:
    if cell in (None, ""):
        return None
    if re.fullmatch(r"\d{9,19}(?:\.\d+)?|\d\.\d+e\+1\d", str(cell)):
        seconds = float(str(cell))
        while seconds > _MOST_SECONDS:
            seconds /= 1_000
        if seconds >= _YEAR_2000:
            return datetime.fromtimestamp(seconds, UTC)
    elif moment := parse_time(cell):
        return moment
    raise DataError(
        f"created_at: {cell!r} is not a time", fix="Write it as ISO 8601, or as a time since 1970."
    )
