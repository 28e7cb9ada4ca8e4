"""GoogleTest, Catch2 and doctest: how a source file declares a test, and how its program is asked for it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from curation.environments.project import Project


@dataclass(frozen=True)
class NativeFramework:
    opening: re.Pattern[str]
    name: Callable[[re.Match[str]], str]
    # The arguments that choose the tests of these names, in all their instances.
    arguments: Callable[[Sequence[str]], list[str]]
    did_not_run: str


def _googletest_arguments(names: Sequence[str]) -> list[str]:
    patterns = []
    for suite, _, test in (name.partition(".") for name in names):
        patterns += [f"{suite}.{test}", f"*/{suite}.{test}/*", f"{suite}/*.{test}", f"*/{suite}/*.{test}"]
    return [f"--gtest_filter={':'.join(patterns)}"]


def _title(match: re.Match[str]) -> str:
    title = re.sub(r"\\(.)", r"\1", "".join(re.findall(_STRING, match["title"])))
    return f"Scenario: {title}" if "SCENARIO" in match["macro"] else title


def _catch_arguments(names: Sequence[str]) -> list[str]:
    escaped = [re.sub(r'[\\,\[\]*"]|^[~-]', r"\\\g<0>", name.strip()) for name in names]
    return [",".join(f"{name},{name} - *" for name in escaped)]


def _doctest_arguments(names: Sequence[str]) -> list[str]:
    # It puts spaces before a scenario's name, and a type after a template's.
    escaped = [re.sub(r"^Scenario:", "*Scenario:", re.sub(r"[\\,]", r"\\\g<0>", name)) for name in names]
    return ["--test-case=" + ",".join(f"{name},{name}<*" for name in escaped)]


_STRING = r'"((?:[^"\\\n]|\\.)*)"'
_TITLED = re.compile(
    rf'(?m)^[ \t]*(?P<macro>\w*(?:TEST_CASE|SCENARIO)\w*) *\([^";{{]{{0,200}}(?P<title>(?:{_STRING}\s*)+)'
)
_GOOGLETEST = NativeFramework(
    opening=re.compile(r"(?m)^[ \t]*(?:G?TEST|TYPED_TEST)(?:_[FP])? *\(\s*(\w+)\s*,\s*(\w+)\s*\)"),
    name=lambda match: f"{match[1]}.{match[2]}",
    arguments=_googletest_arguments,
    did_not_run=r"\[  PASSED  \] 0 tests\.\n(?![\s\S]*\[  FAILED  \])",
)
_CATCH = NativeFramework(
    _TITLED, _title, _catch_arguments, did_not_run=r"(?m)^No tests ran|^test cases: *(\d+) \| *\1 skipped"
)
_DOCTEST = NativeFramework(_TITLED, _title, _doctest_arguments, did_not_run=r"\[doctest\] test cases: +0 \|")


def framework_of(project: Project, path: str) -> NativeFramework | None:
    text = project.text(path)
    if _GOOGLETEST.opening.search(text):
        return _GOOGLETEST
    if not _TITLED.search(text):
        return None
    included = re.search(r"#include.*(doctest|catch)", text)
    is_doctest = included[1] == "doctest" if included else any("doctest" in path for path in project.files)
    return _DOCTEST if is_doctest else _CATCH
