"""A pytest plug-in that runs inside the sandbox, on any Python 3: it selects by exact id and reports as JSON."""

import json
from pathlib import Path
from typing import Any

_FOLDER = Path(__file__).parent


def pytest_collection_modifyitems(items: Any) -> None:
    only = set(json.loads((_FOLDER / "only.json").read_text()))
    items[:] = [item for item in items if not only or item.nodeid in only]


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        _write(None, False)


def pytest_runtest_logreport(report: Any) -> None:
    if report.failed or (report.passed and report.when == "call"):
        _write(report.nodeid, report.passed)


def _write(test: object, passed: bool) -> None:
    with (_FOLDER / "results.jsonl").open("a") as results:
        results.write(json.dumps([test, passed]) + "\n")
