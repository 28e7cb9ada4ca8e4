"""Field types that several of a workspace's files share. A description completes "<value> is not ..."."""

from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta

from curation.core.errors import DataError
from curation.core.jsonl import read_json
from curation.core.schemas import require

Kind = TypeVar("Kind")

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Text = Annotated[str, Meta(min_length=1)]

# `$` alone would let a final line break through.
NAME_RULE = {
    "pattern": r"^[A-Za-z0-9][A-Za-z0-9_.+-]{0,79}$(?!\n)",
    "description": "a name of letters, digits and _ . + -",
}
REPO_RULE = {
    "pattern": r"^(?!\.+/)[A-Za-z0-9_.-]+/(?!\.+$)[A-Za-z0-9_.-]+$(?!\n)",
    "description": "a repository name of the form owner/name",
}
Name = Annotated[str, Meta(pattern=NAME_RULE["pattern"], description=NAME_RULE["description"])]
RepoName = Annotated[str, Meta(pattern=REPO_RULE["pattern"], description=REPO_RULE["description"])]
Sha256 = Annotated[
    str, Meta(pattern=r"^[0-9a-f]{64}$(?!\n)", description="a SHA-256 digest in lower-case hex")
]
CommitId = Annotated[
    str, Meta(pattern=r"^[0-9a-f]{7,64}$(?!\n)", description="a commit id in lower-case hex")
]
Day = Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\d$", description="a date of the form YYYY-MM-DD")]


def text_or_object(definition: str, **rules: object) -> Meta:
    """For `str | Record`: an object is checked as that record first, so that an error names the field at fault."""
    as_record = {"$ref": f"#/$defs/{definition}", **rules}
    return Meta(extra_json_schema={"type": ["string", "object"], "if": {"type": "object"}, "then": as_record})


def read_checked(kind: type[Kind], schema: str, path: Path) -> Kind:
    """The record in a JSON file, checked against the named schema so that an error names the field at fault."""
    value = read_json(path)
    require(schema, value, path)
    return from_valid_json(kind, value, path)


def from_valid_json(kind: type[Kind], value: object, path: Path, line: int | None = None) -> Kind:
    """The record for a value that has passed its schema. As in JSON Schema, 12.0 counts as an integer."""
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise DataError(str(error), path=path, line=line) from error
