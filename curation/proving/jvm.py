"""What Maven and Gradle share: test classes, and JUnit's XML reports."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar
from xml.etree import ElementTree

from curation.proving.runner import Results, Runner, reports, tally

_CLASS_PATH = re.compile(r"(?:.*/)?src/\w+/(?:java|kotlin|scala|groovy)/([\w/]+)\.\w+")


class JvmRunner(Runner):
    build_files: ClassVar[tuple[str, ...]]
    report_files: ClassVar[str]
    compile_failure: ClassVar[str]

    def applies(self) -> bool:
        return bool(self.classes()) and any(name in self.project.files for name in self.build_files)

    def read(self, output: str, out: Path, tree: Path) -> Results:
        results = (result for report in reports(tree, self.report_files) for result in _cases(report))
        return Results(tally(results), re.search(self.compile_failure, output) is not None, output)

    def classes(self) -> list[str]:
        return [
            match[1].replace("/", ".") for match in map(_CLASS_PATH.fullmatch, self.project.tests) if match
        ]

    def modules(self) -> list[str]:
        found = (
            self.project.nearest(path, *self.build_files)
            for path in self.project.tests
            if _CLASS_PATH.fullmatch(path)
        )
        return sorted({module or "" for module in found})

    def selection(self, only: Sequence[str], separator: str) -> list[str]:
        """Methods where the id names one; a parameterised or renamed test brings its whole class."""
        parts = (test.removesuffix("()").partition("::") for test in only)
        chosen = {
            f"{owner}{separator}{method}" if method.isidentifier() else owner for owner, _, method in parts
        }
        return sorted(chosen) or self.classes()


def _cases(report: bytes) -> Iterator[tuple[str, bool]]:
    with suppress(ElementTree.ParseError):
        for case in ElementTree.fromstring(report).iter("testcase"):
            tags = {child.tag for child in case}
            if "skipped" not in tags:
                yield f"{case.get('classname')}::{case.get('name')}", tags.isdisjoint(("failure", "error"))
