"""Ways in which a query gives away its answer, and settings their owner's secrets."""

import re
from functools import cache

from curation.core.environment import secret_names
from curation.core.jsonl import dumps
from curation.core.records import to_json
from curation.languages.registry import all_languages
from curation.logs.cleaning import scrub
from curation.repos.settings import TestSettings, TestsTable
from curation.samples.query import strings_in
from curation.samples.sample import Sample

_PATCH_HEADER = re.compile(r"(diff --git|--- a/|\+\+\+ b/)(.*)")
_ABBREVIATED_COMMIT = 7
# Folders that hold a project's modules without being part of their names.
_SOURCE_ROOT = re.compile(r"(?:.*?/)??(?:src|lib)/(?:main/\w+/)?")
_SUBMODULE = r"(?:::|\.)[a-z_]+(?:::|\.)|/"


def patch_header(sample: Sample) -> str | None:
    """A reporter's diff of their own files is evidence. So in an issue, only the header of a gold file counts."""
    for match in _PATCH_HEADER.finditer(sample.query.plain):
        names = {word.rpartition("/")[2] for word in match[2].split()}
        if not sample.task.quotes_diffs or names & {path.rpartition("/")[2] for path in sample.gold_files}:
            return match[1]
    return None


def names_fix(sample: Sample, *, abbreviated: bool = False) -> bool:
    fix = (sample.fix_commit or "").lower()
    if len(fix) < _ABBREVIATED_COMMIT or fix == sample.base_commit:
        return False
    text = sample.query.plain.lower()
    return fix in text or (abbreviated and any(map(fix.startswith, re.findall(r"\b[0-9a-f]{7,40}\b", text))))


def is_publishable(settings: TestSettings) -> bool:
    """Settings that hold a secret or a home folder stay with their owner."""
    text = dumps(to_json(settings))
    periods = settings.periods if isinstance(settings, TestsTable) else []
    return scrub(text) == text and not any(secret_names(each.env or ()) for each in (settings, *periods))


def gold_named(sample: Sample) -> list[str]:
    """The gold files whose path or file name stands in the query, or that a trace names as a module."""
    task = sample.task
    fields = sample.query.fields
    exempt = () if task.given_name_is_leak else task.given_fields
    text = "\n".join(strings_in([value for key, value in fields.items() if key not in exempt]))
    trace = str(fields.get("failure_excerpt") or "")
    return [
        path
        for path in sample.gold_files
        if path in sample.query.given_files or mentions_file(text, path) or mentions_module(trace, path)
    ]


def mentions_file(text: str, path: str) -> bool:
    """Whether the text names the file: `core.py` is in `click/core.py:12`, but not in `test_core.py` or `core.pyi`."""
    name = path.rpartition("/")[2].lower()
    lowered = text.lower()
    return name in lowered and re.search(rf"(?<!\w){re.escape(name)}(?![a-z0-9_])", lowered) is not None


def mentions_module(text: str, path: str) -> bool:
    """Whether the text names the file as a module, as `shop::cart::total` names `shop/src/cart.rs`."""
    module = path.rpartition(".")[0]
    root = _SOURCE_ROOT.match(module)
    parts = module[root.end() if root else 0 :].split("/")
    # Such a file stands for its folder, which holds others too. A path that goes on into those does not name it.
    is_index = parts[-1] in _index_files()
    if is_index or parts[-1] in ("lib", "main"):
        parts.pop()
    if not parts:
        return False
    last = re.escape(parts[-1])
    if len(parts) > 1:
        name = rf"(?<!\w){re.escape(parts[-2])}(?:::|\.|/){last}(?![\w-])"
    else:
        name = rf"\w::{last}(?=::)|(?:src|lib)/{last}(?![\w-])"
    pattern = f"(?:{name})(?!{_SUBMODULE})" if is_index else name
    return re.search(pattern, text) is not None


@cache
def _index_files() -> set[str]:
    return {stem for language in all_languages() for stem in language.imports.index_files}
