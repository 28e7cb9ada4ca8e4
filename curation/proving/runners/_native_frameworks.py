"""GoogleTest, Catch2 and doctest: how a source file declares a test, and how its program is asked for it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from curation.environments.project import Project


@dataclass(frozen=True)
class NativeFramework:
    opening: re.Pattern[str]
    name: Callable[[re.Match[str]], str]
    # What chooses a test in all its instances, and how the program is given several of those.
    pattern: Callable[[re.Match[str]], str]
    option: str
    separator: str
    did_not_run: str

    def argument(self, tests: Iterable[re.Match[str]]) -> str:
        return self.option + self.separator.join(map(self.pattern, tests))


def _googletest_pattern(match: re.Match[str]) -> str:
    forms = {"TEST_P": "*{}.{}/*", "TYPED_TEST": "{}/*.{}", "TYPED_TEST_P": "*/{}/*.{}"}
    return forms.get(match["macro"], "{}.{}").format(match["suite"], match["test"])


def _title(match: re.Match[str]) -> str:
    title = re.sub(r"\\(.)", r"\1", "".join(re.findall(_STRING, match["title"])))
    return f"Scenario: {title}" if "SCENARIO" in match["macro"] else title


def _catch_pattern(match: re.Match[str]) -> str:
    name = re.sub(r'[\\,\[\]*"]|^[~-]', r"\\\g<0>", _title(match).strip())
    return f"{name} - *" if "TEMPLATE" in match["macro"] else name


def _doctest_pattern(match: re.Match[str]) -> str:
    name = re.sub(r"[\\,]", r"\\\g<0>", _title(match))
    # It puts spaces before a scenario's name, and a type after a template's.
    return (
        ("*" if "SCENARIO" in match["macro"] else "") + name + ("<*" if "TEMPLATE" in match["macro"] else "")
    )


_STRING = r'"((?:[^"\\\n]|\\.)*)"'
_TITLED = re.compile(
    rf'(?m)^[ \t]*(?P<macro>\w*(?:TEST_CASE|SCENARIO)\w*) *\([^";{{]{{0,200}}(?P<title>(?:{_STRING}\s*)+)'
)
_GOOGLETEST = NativeFramework(
    opening=re.compile(
        r"(?m)^[ \t]*(?P<macro>(?:G|TYPED_)?TEST(?:_[FP])?) *\(\s*(?P<suite>\w+)\s*,\s*(?P<test>\w+)\s*\)"
    ),
    name=lambda match: f"{match['suite']}.{match['test']}",
    pattern=_googletest_pattern,
    option="--gtest_filter=",
    separator=":",
    did_not_run=r"\[  PASSED  \] 0 tests\.\n(?![\s\S]*\[  FAILED  \])",
)
_CATCH = NativeFramework(
    _TITLED,
    _title,
    _catch_pattern,
    "",
    ",",
    did_not_run=r"(?m)^No tests ran|^test cases: *(\d+) \| *\1 skipped",
)
_DOCTEST = NativeFramework(
    _TITLED, _title, _doctest_pattern, "--test-case=", ",", did_not_run=r"\[doctest\] test cases: +0 \|"
)


def framework_of(project: Project, path: str) -> NativeFramework | None:
    text = project.text(path)
    if _GOOGLETEST.opening.search(text):
        return _GOOGLETEST
    if not _TITLED.search(text):
        return None
    included = re.search(r"#include.*(doctest|catch)", text)
    is_doctest = included[1] == "doctest" if included else any("doctest" in path for path in project.files)
    return _DOCTEST if is_doctest else _CATCH
