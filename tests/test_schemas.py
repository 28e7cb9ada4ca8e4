"""The files in `schemas/` follow from the types. Write them again with: python -m tests.test_schemas"""

import importlib
import json
import pkgutil
from pathlib import Path

import curation
from curation.core.records import STORED_FORMATS, json_schema

SCHEMAS = Path(__file__).parent.parent / "schemas"


def generated_schemas():
    for module in pkgutil.walk_packages(curation.__path__, "curation."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    return {
        SCHEMAS / f"{name}.schema.json": json.dumps(json_schema(kind), indent=2) + "\n"
        for name, kind in STORED_FORMATS.items()
    }


def test_each_schema_is_what_its_type_gives():
    generated = generated_schemas()
    assert {path: path.read_text() for path in generated} == generated


if __name__ == "__main__":
    for path, text in generated_schemas().items():
        path.write_text(text)
