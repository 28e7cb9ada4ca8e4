"""Ways in which a query gives away its answer."""

import re

from curation.samples.sample import Sample, strings_in

_PATCH_HEADER = re.compile(r"diff --git|--- a/|\+\+\+ b/")
_ABBREVIATED_COMMIT = 7


def patch_header(sample: Sample) -> str | None:
    match = _PATCH_HEADER.search(sample.query.plain)
    return match[0] if match else None


def names_fix(sample: Sample, *, abbreviated: bool = False) -> bool:
    fix = (sample.fix_commit or "").lower()
    if len(fix) < _ABBREVIATED_COMMIT or fix == sample.base_commit:
        return False
    text = sample.query.plain.lower()
    return fix in text or (abbreviated and any(map(fix.startswith, re.findall(r"\b[0-9a-f]{7,40}\b", text))))


def gold_named(sample: Sample) -> list[str]:
    """The gold files whose path or file name stands in the query."""
    task, fields = sample.task, sample.query.fields
    exempt = () if task.given_name_is_leak else task.given_fields
    text = "\n".join(strings_in([value for key, value in fields.items() if key not in exempt]))
    return [
        path for path in sample.gold_files if path in sample.query.given_files or mentions_file(text, path)
    ]


def mentions_file(text: str, path: str) -> bool:
    """`core.py` is in `click/core.py:12`, but not in `test_core.py` or `core.pyi`."""
    name = path.rpartition("/")[2].lower()
    lowered = text.lower()
    return name in lowered and re.search(rf"(?<!\w){re.escape(name)}(?![a-z0-9_])", lowered) is not None
