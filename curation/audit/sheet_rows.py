"""Reading the rows of a sheet, however a spreadsheet program has saved it."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from curation.audit.verdicts import DIGEST_CHARS
from curation.core.errors import DataError
from curation.core.files import read_text

# Carries the sheet's format version, and keeps a spreadsheet from reading the digest as a number.
DIGEST_PREFIX = "v1:"
_DIGEST_CELL = re.compile(rf"{DIGEST_PREFIX}[0-9a-f]{{{DIGEST_CHARS}}}")
_DELIMITERS = ",;\t|"
_HEADER_SEARCH_ROWS = 20
_ZIP_SIGNATURE = "PK\x03\x04"


def normalised(cell: str) -> str:
    """A column's name or a verdict as we write it: `Too easy.` becomes `too_easy`."""
    text = unicodedata.normalize("NFKC", cell).strip().rstrip(".").lower()
    return re.sub(r"[\s_-]+", "_", text)


def read_rows(path: Path, unique_columns: Collection[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's number and its cells, by normalised column. The header may hold each of `unique_columns` only once."""
    header, rows = _find_header(path)
    for name in unique_columns:
        if header.count(name) > 1:
            raise DataError(f"duplicate column {name}", path=path)
    for number, cells in rows:
        if any("\n" in cell and _DIGEST_CELL.search(cell) for cell in cells):
            raise DataError(
                f"row {number}: a quote is never closed, and swallows the rows after it", path=path
            )
        # Sheets that were pasted together repeat the header.
        if [normalised(cell) for cell in cells] == header:
            continue
        values = [cell.strip().removeprefix("'") for cell in cells]
        yield number, dict(zip(header, values, strict=False))


def _find_header(path: Path) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The normalised header, and the numbered rows that follow it.

    The delimiter is the one that splits a row into our columns. `csv.Sniffer` goes by how often characters occur,
    and is misled by a title above the header or a comma in a column's name.
    """
    text = read_text(path, fallback="cp1252")
    if text.startswith(_ZIP_SIGNATURE):
        raise DataError("this is a workbook, not CSV", path=path, fix="Save it as CSV.")
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    for delimiter in _DELIMITERS:
        rows = enumerate(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), start=1)
        for _, cells in islice(rows, _HEADER_SEARCH_ROWS):
            header = [normalised(cell) for cell in cells]
            if "sample_id" in header and "verdict" in header:
                return header, rows
    raise DataError("found no header row with the columns sample_id and verdict", path=path)
