"""A pytest plug-in that runs inside the sandbox, on any Python 3. It reports which of some lines each file runs."""

import json
import os
import sys
import threading
import time
from typing import Any

import pytest

_FOLDER = os.path.dirname(__file__)  # noqa: PTH120
_REPORT = os.open(_FOLDER + "/events.jsonl", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
with open(_FOLDER + "/lines.json") as _stream:  # noqa: PTH123
    _ASKED = json.load(_stream)
_LINES = {path: set(numbers) for path, numbers in _ASKED["lines"].items()}
_clock = time.monotonic
_write = os.write
_dumps = json.dumps
_END = _clock() + _ASKED["seconds"]
_run = set()  # type: set[tuple[str, int]]


def _on_call(frame: Any, event: str, argument: Any) -> Any:
    code = frame.f_code
    return _on_line if code.co_filename in _LINES and code.co_name != "<module>" else None


def _on_line(frame: Any, event: str, argument: Any) -> Any:
    if event == "line" and frame.f_lineno in _LINES[frame.f_code.co_filename]:
        _run.add((frame.f_code.co_filename, frame.f_lineno))
    return _on_line


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: Any) -> Any:
    threading.settrace(_on_call)
    sys.settrace(_on_call)
    yield
    sys.settrace(None)
    while _run:
        path, number = _run.pop()
        _write(_REPORT, (_dumps([item.nodeid.partition("::")[0], path + ":" + str(number)]) + "\n").encode())
    if _clock() > _END:
        item.session.shouldstop = "the time is up"
