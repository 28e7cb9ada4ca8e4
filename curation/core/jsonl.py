"""JSON records in and out: tolerant of how a file was saved, exact in what is written."""

import hashlib
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from curation.core.errors import DataError
from curation.core.files import MAX_TEXT_BYTES, read_text, write_file

# A JSON object of unchecked shape: other people's data, or a record before it is given its type.
Json = dict[str, Any]

MAX_RECORD_CHARS = 16 * 2**20
MAX_NESTING = 64
_QUOTED_CHARS = 30
_MOST_BYTES_PER_CHAR = 4
# A record is parsed from a window of the text, which grows until it holds the record or passes the limit.
_SMALLEST_WINDOW = 2**12
_LARGEST_FIRST_WINDOW = 2**18
_WINDOW_GROWTH = 16
# An error this near the end of a window may come from the cut.
_LONGEST_TOKEN = 16

# A BOM can stand between records where files were concatenated.
_GAP = re.compile(r"[\s\ufeff]*")
_GAP_IN_ARRAY = re.compile(r"[\s,]*")
_NEXT_RECORD = re.compile(r"\n(?=\{)")
_TOO_DEEP = f"the record is nested more than {MAX_NESTING} deep"
_TOO_LONG = f"the record is over the limit of {MAX_RECORD_CHARS:,} characters"


@dataclass(frozen=True)
class Record:
    """One JSON object, where it starts, and its text as written."""

    value: Json
    path: Path
    line: int
    text: str


def dumps(value: object) -> str:
    """One line of JSON, written as the published files are."""
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def pretty(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True, indent=2) + "\n"


def lines(rows: Iterable[object]) -> str:
    """The text of a JSONL file."""
    return "".join(dumps(row) + "\n" for row in rows)


def digest(value: object) -> str:
    """A SHA-256 of any JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def write_jsonl(path: Path, rows: Iterable[object]) -> None:
    write_file(path, lines(rows))


def write_json(path: Path, value: object) -> None:
    write_file(path, pretty(value))


def read_json(path: Path) -> Json:
    records = list(read_records(path))
    if len(records) != 1:
        raise DataError(f"expected one JSON object, found {len(records)}", path=path)
    return records[0].value


def read_records(path: Path, on_error: Callable[[DataError], None] | None = None) -> Iterator[Record]:
    """The objects of a JSONL file, a JSON array or indented JSON. With `on_error`, read past bad ones."""
    _refuse_huge_line(path)
    return parse_records(read_text(path), path, on_error)


def _refuse_huge_line(path: Path) -> None:
    """Refuse a line over the limit before the file is in memory, where its text may take four times the room."""
    most_bytes = _MOST_BYTES_PER_CHAR * MAX_RECORD_CHARS
    if not path.is_file() or not most_bytes < path.stat().st_size <= MAX_TEXT_BYTES:
        return
    with suppress(OSError), path.open("rb") as stream:
        for number, line in enumerate(iter(lambda: stream.readline(most_bytes), b""), 1):
            if len(line) == most_bytes and line.startswith(b"{"):
                raise DataError(_TOO_LONG, path=path, line=number)


def parse_records(
    text: str, path: Path, on_error: Callable[[DataError], None] | None = None
) -> Iterator[Record]:
    """Parse text that was read from `path`, as `read_records` does."""

    def report(cause: str, line: int) -> None:
        error = DataError(cause, path=path, line=line)
        if on_error is None:
            raise error
        on_error(error)

    start = _skip(_GAP, text, 0)
    stop = len(text.rstrip())
    gap = _GAP
    if text.startswith("[", start):
        if not text.endswith("]", 0, stop):
            last_line = text.count("\n", 0, stop) + 1
            report("the JSON array is not closed; is the file cut short?", last_line)
            return
        start += len("[")
        stop -= len("]")
        gap = _GAP_IN_ARRAY
    line = 1
    counted_up_to = 0
    while (start := _skip(gap, text, start)) < stop:
        line += text.count("\n", counted_up_to, start)
        counted_up_to = start
        try:
            value, end = _decode(text, start, line)
        except ValueError as error:
            report(str(error), line)
            following = _NEXT_RECORD.search(text, start)
            start = following.end() if following else stop
        else:
            yield Record(value, path, line, text[start:end])
            start = end


def _skip(gap: re.Pattern[str], text: str, start: int) -> int:
    match = gap.match(text, start)
    return match.end() if match else start


def _decode(text: str, start: int, line: int) -> tuple[Json, int]:
    """The object at `start`, which is on that line, and where it ends. A ValueError says what is wrong with it."""
    try:
        value, length = _decode_from_window(text, start)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
        column = start + error.pos - text.rfind("\n", 0, start + error.pos)
        raise ValueError(
            f"not valid JSON: {cause} (line {line + error.lineno - 1}, column {column})"
        ) from None
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    end = start + length
    if not isinstance(value, dict):
        raise ValueError(f"expected a JSON object, found {text[start:end][:_QUOTED_CHARS]}")
    brackets = text.count("{", start, end) + text.count("[", start, end)
    if brackets > MAX_NESTING and _is_too_deep(value):
        raise ValueError(_TOO_DEEP)
    if text.find("\\u", start, end) >= 0:
        try:
            dumps(value).encode()
        except UnicodeEncodeError:
            raise ValueError("a string holds half of a surrogate pair, which is not text") from None
    return value, end


def _decode_from_window(text: str, start: int) -> tuple[object, int]:
    """The value at `start` and its length, at a cost that does not depend on the rest of the text."""
    line_end = text.find("\n", start, start + _LARGEST_FIRST_WINDOW)
    size = _LARGEST_FIRST_WINDOW if line_end < 0 else max(line_end + 1 - start, _SMALLEST_WINDOW)
    while True:
        size = min(size, MAX_RECORD_CHARS)
        try:
            return _DECODER.raw_decode(text[start : start + size])
        except json.JSONDecodeError as error:
            is_at_the_cut = error.pos >= size - _LONGEST_TOKEN or error.msg.startswith("Unterminated")
            if not is_at_the_cut or start + size >= len(text):
                raise
        if size == MAX_RECORD_CHARS:
            raise ValueError(_TOO_LONG)
        size *= _WINDOW_GROWTH


def _is_too_deep(value: Json) -> bool:
    level: list[Any] = [value]
    for _ in range(MAX_NESTING):
        children = (item.values() if isinstance(item, dict) else item for item in level)
        level = [child for group in children for child in group if isinstance(child, dict | list)]
    return bool(level)


def _unique_keys(pairs: list[tuple[str, Any]]) -> Json:
    value: Json = {}
    for key, item in pairs:
        if key in value:
            raise ValueError(f"duplicate key {key!r} in one object")
        value[key] = item
    return value


def _finite(number: str) -> float:
    value = float(number)
    if not math.isfinite(value):
        raise ValueError(f"{number} is not a finite number")
    return value


_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys, parse_constant=_finite, parse_float=_finite)
