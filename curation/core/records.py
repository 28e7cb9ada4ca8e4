"""Typed records on disk: one `msgspec.Struct` defines a format, and its JSON Schema follows from it."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec

from curation.core.errors import DataError
from curation.core.jsonl import Json, read_json
from curation.core.schemas import require

Kind = TypeVar("Kind")


# The type behind each `schemas/<name>.schema.json`. It fills as modules are imported.
STORED_FORMATS: dict[str, type] = {}


def stored_format(name: str) -> Callable[[type[Kind]], type[Kind]]:
    """Mark a type as the definition of `schemas/<name>.schema.json`."""

    def register(kind: type[Kind]) -> type[Kind]:
        STORED_FORMATS[name] = kind
        return kind

    return register


def to_json(record: object) -> Json:
    """A record as it would be read back from a file: plain dicts and lists."""
    value: Json = msgspec.json.decode(msgspec.json.encode(record))
    return value


def from_json(kind: type[Kind], value: object, path: Path | None = None, line: int | None = None) -> Kind:
    """The record that parsed JSON stands for. `path` and `line` say where it was read, for the error."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise DataError(str(error), path=path, line=line) from error


def text_or_object(definition: str, **rules: object) -> msgspec.Meta:
    """For `str | Record`: an object is checked as that record first, so that an error names the field at fault."""
    as_record = {"$ref": f"#/$defs/{definition}", **rules}
    return msgspec.Meta(
        extra_json_schema={"type": ["string", "object"], "if": {"type": "object"}, "then": as_record}
    )


def read_checked(kind: type[Kind], schema: str, path: Path) -> Kind:
    """The record in a JSON file, checked against the named schema so that an error names the field at fault."""
    value = read_json(path)
    require(schema, value, path)
    return from_valid_json(kind, value, path)


def from_valid_json(kind: type[Kind], value: object, path: Path, line: int | None = None) -> Kind:
    """The record for a value that has passed its schema. As in JSON Schema, 12.0 counts as an integer."""
    # msgspec takes no 2.0 for a literal 2.
    if isinstance(value, dict) and isinstance(version := value.get("schema_version"), float):
        value = value | {"schema_version": int(version)}
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise DataError(str(error), path=path, line=line) from error
