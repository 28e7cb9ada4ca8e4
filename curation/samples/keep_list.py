"""The original's keep list: JSONL of `sample_id` and `verdict`, which people often type."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from curation.core.errors import DataError, some
from curation.core.files import read_text
from curation.core.jsonl import Record, parse_records, read_records
from curation.core.progress import notice
from curation.samples.sample import Sample

_VALID = "valid"
# A word that is not `valid` drops its row, which nobody who typed one of these wanted.
_MEANT_TO_KEEP = {
    "keep",
    "kept",
    "ok",
    "yes",
    "y",
    "true",
    "1",
    "good",
    "accept",
    "accepted",
    "approved",
    "pass",
}
_NEGATIONS = ("in", "un", "no")
_OTHER_NAMES_OF_THE_KEY = {"keep", "label", "status", "decision", "result", "valid"}
_CLOSE = 0.75


def read_keep_list(path: Path) -> set[str]:
    """The ids whose verdict is `valid` or blank."""
    first_rows: dict[str, tuple[bool, int]] = {}
    for record in read_records(path):
        row = {
            key.strip().lower(): "" if value is None else str(value).strip()
            for key, value in record.value.items()
        }
        if not row.get("sample_id"):
            raise DataError("the row has no sample_id", path=path, line=record.line)
        is_kept = _keeps(row, record)
        was_kept, first_line = first_rows.setdefault(row["sample_id"], (is_kept, record.line))
        if was_kept != is_kept:
            cause = f"line {first_line} says the opposite of {row['sample_id']}"
            raise DataError(cause, path=path, line=record.line, fix="Delete one of the two.")
    return {sample_id for sample_id, (is_kept, _) in first_rows.items() if is_kept}


def _keeps(row: dict[str, str], record: Record) -> bool:
    if "verdict" not in row:
        near_keys = [
            *get_close_matches("verdict", row, cutoff=_CLOSE),
            *sorted(_OTHER_NAMES_OF_THE_KEY & row.keys()),
        ]
        if near_keys:
            cause = f"the row has {near_keys[0]!r} but no 'verdict', so it would be kept whatever it says"
            raise DataError(cause, path=record.path, line=record.line, fix="Call the key `verdict`.")
    verdict = row.get("verdict", "").lower()
    if verdict in (_VALID, ""):
        return True
    is_misspelt = get_close_matches(verdict, [_VALID], cutoff=_CLOSE) and not verdict.startswith(_NEGATIONS)
    if is_misspelt or verdict in _MEANT_TO_KEEP:
        cause = f"the verdict {row['verdict']!r} would drop the sample"
        raise DataError(cause, path=record.path, line=record.line, fix="Only `valid` or a blank keeps one.")
    return False


def with_listed_ids(samples: Sequence[Sample], path: Path) -> list[Sample]:
    """The samples that a file lists: one id a line, or JSONL with `sample_id` or `id`."""
    text = read_text(path)
    if text.lstrip().startswith(("{", "[")):
        typed = [
            record.value.get("sample_id") or record.value.get("id") for record in parse_records(text, path)
        ]
    else:
        typed = [line for line in text.split("\n") if line.strip() and not line.startswith("#")]
    ids = {str(sample_id).strip() for sample_id in typed}
    if unknown := ids - {sample.id for sample in samples}:
        notice(f"{path} lists {len(unknown)} ids that no sample has: {some(sorted(unknown))}")
    return [sample for sample in samples if sample.id in ids]
