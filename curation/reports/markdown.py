"""Markdown in which text from users and repositories stays text."""

import re
from collections.abc import Iterable, Sequence

from curation.core.table import Table

# An underscore inside a word marks nothing, and reads better bare.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~]|(?<![^\W_])_|_(?![^\W_])")


def plain(value: object) -> str:
    """A value on one line, with its markup escaped."""
    if value is None:
        return "–"
    text = f"{value:.4f}" if isinstance(value, float) else " ".join(str(value).split())
    return _MARKUP.sub(r"\\\g<0>", text)


def prose(text: str) -> str:
    """Our own sentences on one line. What they mark as code stays so, and the rest is escaped."""
    pieces = re.split(r"(?<!`)(`[^`]+`)(?!`)", " ".join(text.split()))
    return "".join(
        piece if number % 2 else _MARKUP.sub(r"\\\g<0>", piece) for number, piece in enumerate(pieces)
    )


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Columns of numbers are aligned to the right."""
    body = list(rows)
    alignments = []
    for column in range(len(headers)):
        is_numeric = any(isinstance(row[column], int | float) for row in body)
        alignments.append("---:" if is_numeric else "---")
    lines = [headers, alignments]
    lines += [[plain(cell) for cell in row] for row in body]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def section(content: Table, *, level: int = 2) -> str:
    """A table under its title, with its note below."""
    heading = "#" * level
    text = f"{heading} {plain(content.title)}\n\n{table(content.headers, content.rows)}"
    if content.note:
        text += f"\n{prose(content.note)}\n"
    return text
