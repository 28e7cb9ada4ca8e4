"""A pytest plug-in that runs inside the sandbox, on any Python 3 and any pytest. It selects by id, and reports."""

import json
import os
import warnings
from importlib.machinery import SourceFileLoader
from typing import Any

import pytest

_FOLDER = os.path.dirname(__file__)  # noqa: PTH120
# Tests that start a pytest of their own must not report into ours.
os.environ.pop("PYTEST_PLUGINS", None)
# Opened now, since tests replace `open` and the file system with fakes.
_REPORT = os.open(_FOLDER + "/events.jsonl", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
with open(_FOLDER + "/only.json") as _stream:  # noqa: PTH123
    _ONLY = set(json.load(_stream))
_write = os.write
_dumps = json.dumps
_compile: Any = SourceFileLoader.source_to_code


def _compile_packages_quietly(loader: Any, data: Any, path: Any, *rest: Any, **options: Any) -> Any:
    """pip compiles packages as it installs them, so their warnings never meet a project's `filterwarnings`."""
    if "site-packages" not in str(path):
        return _compile(loader, data, path, *rest, **options)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return _compile(loader, data, path, *rest, **options)


SourceFileLoader.source_to_code = _compile_packages_quietly  # type: ignore[assignment,method-assign]


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: Any, args: Any) -> Any:
    """Workers and coverage take longer to start than a few tests take to run, and workers would not load this file."""
    known = early_config.known_args_namespace
    if hasattr(known, "numprocesses"):
        args.extend(["--numprocesses=0", "--dist=no"])
    if hasattr(known, "no_cov"):
        known.cov_source = []
        known.no_cov = True
        args.append("--no-cov")
    yield


def pytest_configure(config: Any) -> None:
    for pattern in config.getini("python_files"):
        _report("pattern", pattern)


def pytest_collection_modifyitems(items: Any) -> None:
    if _ONLY:
        items[:] = [item for item in items if item.nodeid in _ONLY or _by_function(item.nodeid) in _ONLY]


def _by_function(test: str) -> str:
    """`file::*::function` stands for that function in any class, and with any parameters."""
    parts = test.partition("[")[0].split("::")
    return parts[0] + "::*::" + parts[-1]


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        _report("unloaded", report.nodeid)


def pytest_collection_finish(session: Any) -> None:
    _report("loaded", "")
    for item in session.items:
        _report("collected", item.nodeid)


def pytest_runtest_logstart(nodeid: Any) -> None:
    _report("started", nodeid)


def pytest_runtest_logreport(report: Any) -> None:
    if report.failed:
        _report("failed", report.nodeid)
    elif report.skipped:
        _report("skipped", report.nodeid)
    elif report.when == "call":
        _report("passed", report.nodeid)


def _report(event: str, name: str) -> None:
    _write(_REPORT, (_dumps([event, name]) + "\n").encode())
