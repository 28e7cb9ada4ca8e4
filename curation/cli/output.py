"""Printing results. Text from users and repositories is never read as markup or as a terminal command."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from curation.core.progress import escape_controls
from curation.core.table import Table

if TYPE_CHECKING:
    from rich.console import RenderableType

# Piped tables are never folded.
_UNLIMITED_WIDTH = 10_000


def is_piped() -> bool:
    return not sys.stdout.isatty()


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=_as_json))


def _as_json(value: object) -> object:
    from msgspec import Struct, to_builtins

    return to_builtins(value) if isinstance(value, Struct) else str(value)


def say(text: str = "") -> None:
    print(escape_controls(text))


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], title: str = "", note: str = ""
) -> None:
    print_tables([Table(title, headers, list(rows), note)])


def print_tables(tables: Iterable[Table]) -> None:
    from rich.console import Console

    console = Console(width=_UNLIMITED_WIDTH if is_piped() else None)
    for table in tables:
        console.print(drawn(table))


def drawn(table: Table) -> "RenderableType":
    """Draws the table with its title and its note. Columns of numbers are aligned to the right."""
    from rich import box
    from rich.console import Group
    from rich.table import Table as Grid
    from rich.text import Text

    grid = Grid(
        box=box.SIMPLE_HEAD,
        show_header=any(table.headers),
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    for column, header in enumerate(table.headers):
        is_numeric = any(isinstance(row[column], int | float) for row in table.rows)
        grid.add_column(
            Text(escape_controls(header)), justify="right" if is_numeric else "left", overflow="fold"
        )
    for row in table.rows:
        grid.add_row(*(Text(_cell(value)) for value in row))
    title = [Text(escape_controls(table.title), style="bold")] if table.title else []
    return Group(*title, grid, Text(escape_controls(table.note) + "\n" if table.note else "", style="dim"))


def print_fields(fields: Mapping[str, object], *, as_json: bool = False) -> None:
    """Prints one record: a line for each field, or JSON."""
    if as_json:
        print_json(fields)
    else:
        print_table(("", ""), [(name, _cell(value)) for name, value in fields.items()])


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, Mapping):
        return ", ".join(f"{_cell(key)} {_cell(item)}" for key, item in value.items()) or "–"
    if isinstance(value, list | tuple):
        return ", ".join(map(_cell, value)) or "–"
    return "–" if value is None else escape_controls(str(value))
