"""Writes the files that follow from the code: the JSON Schemas, the command reference and the drop reasons."""

import importlib
import json
import pkgutil
from pathlib import Path

import msgspec

import curation
from curation.checks.reasons import Reason
from curation.core.records import STORED_FORMATS
from tools.command_reference import command_reference

PROJECT = Path(__file__).parent.parent
DIALECT = "https://json-schema.org/draft/2020-12/schema"
REASONS_INTRODUCTION = """\
# Drop reasons

Every change, review comment, CI job or candidate that a command leaves out has one of these reasons. `arb mine` and
`arb reproduce` write each drop to `<name>.dropped.jsonl`, `arb freeze --dry-run` lists them, and `arb propose` prints
the remedy. The table is generated from `curation/checks/reasons.py`.

| Reason | Meaning | Remedy |
|---|---|---|
"""


def schemas() -> dict[str, str]:
    # A format registers itself when its module is imported.
    for module in pkgutil.walk_packages(curation.__path__, "curation."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    return {
        f"schemas/{name}.schema.json": json.dumps({"$schema": DIALECT, **msgspec.json.schema(kind)}, indent=2)
        + "\n"
        for name, kind in STORED_FORMATS.items()
    }


def drop_reasons() -> str:
    rows = [f"| `{reason}` | {reason.meaning} | {reason.remedy} |\n" for reason in sorted(Reason)]
    return REASONS_INTRODUCTION + "".join(rows)


def generated_files() -> dict[str, str]:
    """Returns each file's text, by its path in the project."""
    return schemas() | {"docs/commands.md": command_reference(), "docs/drop-reasons.md": drop_reasons()}


if __name__ == "__main__":
    for name, text in generated_files().items():
        (PROJECT / name).write_text(text)
