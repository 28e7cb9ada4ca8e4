"""Checking values against the JSON Schemas in `schemas/`."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from curation.core.cache import Cache
from curation.core.errors import DataError
from curation.core.jsonl import Record
from curation.core.resources import resource

if TYPE_CHECKING:
    from jsonschema import Draft202012Validator, ValidationError

_LONGEST_MESSAGE = 200
_LONGEST_VALUE = 60


@cache
def _validator(schema: str) -> "Draft202012Validator":
    from jsonschema import Draft202012Validator

    return Draft202012Validator(json.loads(resource("schemas", f"{schema}.schema.json").read_bytes()))


def violations(schema: str, value: object) -> Iterator[tuple[str, str]]:
    """(dotted field, cause) for each way in which the value breaks the named schema."""
    seen = set()
    for error in _without_optional(_validator(schema).iter_errors(value)):
        for steps, cause in _explain(error):
            field = ".".join(map(str, [*error.absolute_path, *steps]))
            violation = (field, cause)
            if violation not in seen:
                seen.add(violation)
                yield violation


def require(schema: str, value: object, path: Path, line: int | None = None, fix: str = "") -> None:
    """Raise the first violation, if there is one."""
    for field, cause in violations(schema, value):
        raise DataError(f"{field}: {cause}" if field else cause, path=path, line=line, fix=fix)


def require_each(schema: str, records: Sequence[Record], fix: str = "") -> None:
    """Text that passed once is remembered, since loading jsonschema costs more than a cached evaluation."""
    text = "\n".join(record.text for record in records).encode()
    key = hashlib.sha256(resource("schemas", f"{schema}.schema.json").read_bytes() + text).hexdigest()
    if Cache("valid").get(key) is None:
        for record in records:
            require(schema, record.value, record.path, record.line, fix)
        Cache("valid").put(key, b"")


def _without_optional(errors: Iterable["ValidationError"]) -> Iterator["ValidationError"]:
    """A value that may be a thing or null is at fault as that thing."""
    for error in errors:
        branches = error.validator_value if error.validator == "anyOf" else None
        if isinstance(branches, list) and len(branches) == 2 and {"type": "null"} in branches:
            causes = [cause for cause in error.context or () if cause.validator_value != "null"]
            yield from _without_optional(causes)
        else:
            yield error


def _explain(error: "ValidationError") -> Iterator[tuple[list[str], str]]:
    """(keys below the error's own field, cause) for each fault that the error stands for."""
    shown_value = repr(error.instance)[:_LONGEST_VALUE]
    schema = error.schema if isinstance(error.schema, dict) else {}
    instance = error.instance if isinstance(error.instance, dict) else {}
    if error.validator == "required":
        for key in schema["required"]:
            if key not in instance:
                yield [key], "is required"
    elif error.validator == "additionalProperties" and "properties" in schema:
        known = schema["properties"]
        for key in instance:
            if key not in known:
                yield [key], f"is unknown; known are {', '.join(known)}"
    elif error.validator in ("const", "enum") and list(error.absolute_path) == ["schema_version"]:
        newest = schema["const"] if "const" in schema else max(schema["enum"])
        fix = "write it as a number" if isinstance(error.instance, str) else "upgrade arb"
        yield [], f"this arb reads version {newest}, not {error.instance!r}; {fix}"
    elif error.validator in ("pattern", "anyOf", "oneOf", "not") and "description" in schema:
        yield [], f"{shown_value} is not {schema['description']}"
    else:
        yield [], error.message.replace(repr(error.instance), shown_value)[:_LONGEST_MESSAGE]
