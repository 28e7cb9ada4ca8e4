"""Typed records on disk: one `msgspec.Struct` defines a format, and its JSON Schema follows from it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from curation.core.errors import DataError
from curation.core.jsonl import Json

Kind = TypeVar("Kind")

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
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


def json_schema(kind: type) -> Json:
    schema: dict[str, Any] = msgspec.json.schema(kind)
    return {"$schema": _DIALECT, **schema}
