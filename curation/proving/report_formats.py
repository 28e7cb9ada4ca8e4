"""JUnit's XML and TAP, which nearly every test tool can write."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from xml.etree import ElementTree

_TAP_RESULT = re.compile(r"( *)(not )?ok\b *(\d*) *(?:- )?(.*?) *(?:(?<!\\)# *(?i:(skip|todo)).*)?")
_TAP_SUBTEST = re.compile(r"( *)# Subtest: (.*)")
_TAP_PLAN = re.compile(r" *1\.\.\d+.*")


@dataclass
class ReportedTest:
    """A test that ran."""

    id: str
    passed: bool
    # What the report says of its failure.
    message: str = ""


def junit_cases(report: bytes) -> Iterator[ReportedTest]:
    with suppress(ElementTree.ParseError):
        for case in ElementTree.fromstring(report).iter("testcase"):
            if case.find("skipped") is not None or case.get("status") in ("notrun", "disabled"):
                continue
            faults = [child for child in case if child.tag in ("failure", "error")]
            owner = case.get("classname") or case.get("class") or case.get("file") or ""
            yield ReportedTest(f"{owner}::{case.get('name')}", not faults, "\n".join(map(_message, faults)))


def _message(fault: ElementTree.Element) -> str:
    summary, text = (fault.get("message") or "").strip(), (fault.text or "").strip()
    return text if summary in text else f"{summary}\n{text}".strip()


def tap_cases(report: str) -> list[ReportedTest]:
    """Returns the tests by their descriptions. A number would change whenever a test is added above."""
    cases: list[ReportedTest] = []
    # The names of the subtests that are open, by their indentation.
    owners: dict[int, str] = {}
    failure: ReportedTest | None = None
    for line in report.splitlines():
        if subtest := _TAP_SUBTEST.fullmatch(line):
            owners[len(subtest[1])] = subtest[2]
            failure = None
        elif result := _TAP_RESULT.fullmatch(line):
            indent, has_failed, number, description, directive = result.groups()
            owners = {depth: name for depth, name in owners.items() if depth < len(indent)}
            name = " ".join([*owners.values(), description or f"test {number or len(cases) + 1}"])
            case = ReportedTest(name, not has_failed)
            cases += [] if directive else [case]
            failure = case if has_failed else None
        elif _TAP_PLAN.fullmatch(line):
            failure = None
        elif failure and line.startswith((" ", "\t", "#")):
            failure.message += f"{line}\n"
    return cases
