"""What a retriever is asked, and the context that it may ask for."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from curation.core import jsonl
from curation.core.jsonl import Json
from curation.samples.task import Task


@dataclass(frozen=True)
class TestSource:
    """A test that fails before the fix. An agent could open it, though it may not exist at the base commit."""

    # Its id, as the test tool names it.
    test: str
    # Blank where the test stands inside a gold file.
    path: str
    text: str


class ReviewedLines(NamedTuple):
    """The code around a review comment, as the reviewer saw it. The base commit may lack it, or the whole file."""

    path: str
    start_line: int
    text: str


class PatchedFile(NamedTuple):
    """One file of the patch under review, as it was when the comment was written."""

    path: str
    # Its path before the patch. That of a new file is the same.
    old_path: str
    # Its hunks. Empty for a binary file, and past the limit on a patch's size.
    diff: str


@dataclass(frozen=True)
class Query:
    """All that a retriever may know of a sample."""

    task: Task
    fields: Json
    # Set for the queries of plain text collections, whose text is not JSON.
    verbatim: bool = False
    # For a proven failure. It is no part of `text`, so only a retriever that asks for it sees it.
    failing_tests: tuple[TestSource, ...] = ()
    # For a review comment, and likewise no part of `text`.
    reviewed_lines: ReviewedLines | None = None
    reviewed_patch: tuple[PatchedFile, ...] = ()

    @classmethod
    def of(cls, task: Task, fields: Json, context: Json) -> "Query":
        """`context` is a row's `query_context`."""
        tests = context.get("failing_tests") or ()
        lines = context.get("reviewed_lines")
        patch = context.get("reviewed_patch") or ()
        return cls(
            task,
            fields,
            failing_tests=tuple(TestSource(each["test"], each["path"], each["text"]) for each in tests),
            reviewed_lines=ReviewedLines(lines["path"], int(lines["start_line"]), lines["text"])
            if lines
            else None,
            reviewed_patch=tuple(PatchedFile(each["path"], each["old_path"], each["diff"]) for each in patch),
        )

    @cached_property
    def text(self) -> str:
        """The published query text: JSON, keys and escapes included."""
        return self.prose if self.verbatim else jsonl.dumps(self.fields)

    @property
    def plain(self) -> str:
        """The values alone, unescaped."""
        return "\n".join(strings_in([self.fields[key] for key in sorted(self.fields)]))

    @property
    def prose(self) -> str:
        return "\n".join(strings_in([self.fields.get(key) for key in self.task.prose_fields]))

    @cached_property
    def given_files(self) -> list[str]:
        return list(dict.fromkeys(strings_in([self.fields.get(key) for key in self.task.given_fields])))

    @property
    def patch_files(self) -> list[str]:
        """The files of the patch under review, by the paths that they had before it."""
        return [file.old_path for file in self.reviewed_patch]

    @property
    def patch_text(self) -> str:
        """That patch as one diff."""
        header = "diff --git a/{0} b/{1}\n--- a/{0}\n+++ b/{1}\n"
        shown = [file for file in self.reviewed_patch if file.diff]
        return "".join(f"{header.format(file.old_path, file.path)}{file.diff}\n" for file in shown)


def strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)
