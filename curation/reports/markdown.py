"""Markdown in which text from users and repositories stays text."""

import re
from collections.abc import Iterable, Sequence

# An underscore inside a word marks nothing, and reads better bare.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~]|(?<![^\W_])_|_(?![^\W_])")


def plain(value: object) -> str:
    if value is None:
        return "–"
    text = f"{value:.4f}" if isinstance(value, float) else " ".join(str(value).split())
    return _MARKUP.sub(r"\\\g<0>", text)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Columns of numbers are aligned to the right."""
    body = list(rows)
    numeric = [any(isinstance(row[column], int | float) for row in body) for column in range(len(headers))]
    lines = [
        headers,
        ["---:" if right else "---" for right in numeric],
        *([plain(c) for c in row] for row in body),
    ]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
