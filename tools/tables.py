"""Tables in Markdown."""

import re

_FIGURE = re.compile(r"[-+–\d]|$")


def table(header, rows):
    """A column of figures is aligned to the right."""
    rows = [list(map(str, row)) for row in rows]
    rule = ["---:" if all(map(_FIGURE.match, column)) else "---" for column in zip(*rows, strict=True)]
    lines = [f"| {' | '.join(cells)} |" for cells in (header, *rows)]
    return "\n".join([lines[0], f"|{'|'.join(rule)}|", *lines[1:]])
