"""Settings files that people type."""

import json
import re
import tomllib
from pathlib import Path

from curation.core.errors import DataError
from curation.core.files import read_text
from curation.core.jsonl import Json
from curation.core.schemas import violations


def read_toml(path: Path, schema: str) -> Json:
    """The file's settings as JSON values, checked against the named schema."""
    text = read_text(path)
    try:
        typed = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = int(place[1]) if place else None
        raise DataError(f"not valid TOML: {error}", path=path, line=line) from error
    except RecursionError as error:
        raise DataError("the TOML is nested too deeply", path=path) from error
    # TOML has dates of its own, which people write without quotes.
    settings: Json = json.loads(json.dumps(typed, default=str))
    for field, cause in violations(schema, settings):
        raise DataError(f"{field}: {cause}", path=path, line=_line_of(text, field))
    return settings


def setting_error(path: Path, field: str, cause: str) -> DataError:
    """An error, with its line, about a setting that fits the schema and is wrong nonetheless."""
    return DataError(f"{field}: {cause}", path=path, line=_line_of(read_text(path), field))


def _line_of(text: str, field: str) -> int | None:
    """The line that sets the deepest part of a dotted field that can be found."""
    position = None
    for key in field.split("."):
        pattern = re.compile(rf"""^[^#\n]*?(?<![\w-])({re.escape(key)})["']?[ \t]*[=.\]]""", re.MULTILINE)
        line_start = text.rfind("\n", 0, position or 0) + 1
        if match := pattern.search(text, line_start):
            position = match.start(1)
    return None if position is None else text.count("\n", 0, position) + 1
