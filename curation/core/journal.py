"""Results saved as they end, so that a killed run resumes."""

import os
from pathlib import Path

import orjson

from curation.core.jsonl import Json, dumps

_FORMAT_VERSION = 1


def append_lines(path: Path, text: str) -> None:
    """Add whole lines durably, or nothing: a full disk leaves no half line behind."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b", buffering=0) as stream:
        size = stream.seek(0, os.SEEK_END)
        unfinished = size > 0 and os.pread(stream.fileno(), 1, size - 1) != b"\n"
        data = memoryview((("\n" if unfinished else "") + text).encode())
        try:
            while data:
                data = data[stream.write(data) :]
            os.fsync(stream.fileno())
        except OSError as error:
            stream.truncate(size)
            error.filename = str(path)
            raise


class Journal:
    """Results by key. A line that a kill cut short only means that its job runs again."""

    def __init__(self, path: Path):
        self._path = path
        self.results: dict[str, Json] = {}
        for line in path.read_bytes().splitlines() if path.exists() else ():
            try:
                entry = orjson.loads(line)
                if entry["schema_version"] == _FORMAT_VERSION:
                    self.results[entry["key"]] = entry["result"]
            except (ValueError, KeyError, TypeError):
                continue

    def add(self, key: str, result: Json) -> None:
        append_lines(
            self._path, dumps({"schema_version": _FORMAT_VERSION, "key": key, "result": result}) + "\n"
        )
        self.results[key] = result
