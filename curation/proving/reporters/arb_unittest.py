"""Runs a script that runs unittest's tests, as Django's do, inside the sandbox on any Python 3, and reports."""

import json
import os
import re
import runpy
import sys
import unittest
from typing import Any

_FOLDER = os.path.dirname(__file__)  # noqa: PTH120
_REPORT = os.open(_FOLDER + "/events.jsonl", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
with open(_FOLDER + "/methods.json") as _stream:  # noqa: PTH123
    _METHODS = set(json.load(_stream))
_EVENTS = {
    "startTest": "started",
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addSubTest": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}
# Tests of a test runner start runs of their own. The first result is the one that counts.
_results = []  # type: list[Any]


def _report(event: str, test: Any) -> None:
    name = test.id()
    fixture = re.match(r"\w+ \((.*)\)$", name)
    if type(test).__name__ == "_FailedTest":
        event, name = "unloaded", test._testMethodName
    elif fixture:
        event, name = "unloaded" if event == "failed" else "", fixture.group(1)
    else:
        name = "::".join(name.partition(" ")[0].rsplit(".", 2))
    os.write(_REPORT, (json.dumps([event, name]) + "\n").encode())


def _watch(method: str) -> None:
    original = getattr(unittest.TestResult, method)

    def watched(result: Any, test: Any, *rest: Any) -> Any:
        _results[:] = _results or [result]
        if result is _results[0] and (method != "addSubTest" or rest[-1] is not None):
            _report(_EVENTS[method], test)
        return original(result, test, *rest)

    setattr(unittest.TestResult, method, watched)


def _chosen_names(loader: Any, case: Any, every: Any = unittest.TestLoader.getTestCaseNames) -> Any:
    return [name for name in every(loader, case) if name in _METHODS or not _METHODS or _results]


for _method in _EVENTS:
    _watch(_method)
unittest.TestLoader.getTestCaseNames = _chosen_names  # type: ignore[assignment,method-assign]
sys.argv.pop(0)
sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))  # noqa: PTH100, PTH120
runpy.run_path(sys.argv[0], run_name="__main__")
