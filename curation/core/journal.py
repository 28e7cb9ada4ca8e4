"""Results saved as they end, so that a killed run resumes."""

import os
from pathlib import Path
from typing import Literal

import msgspec

from curation.core.jsonl import Json, dumps
from curation.core.records import stored_format


@stored_format("journal")
class JournalEntry(msgspec.Struct, frozen=True, kw_only=True):
    """A line of a journal: one finished job."""

    schema_version: Literal[1]
    # Stands for all that decides the job's result.
    key: str
    # A record of the stage that keeps the journal.
    result: Json


def append_lines(path: Path, text: str) -> None:
    """Add whole lines durably, or nothing: a full disk leaves no half line behind."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b", buffering=0) as stream:
        size = stream.seek(0, os.SEEK_END)
        if size > 0 and os.pread(stream.fileno(), 1, size - 1) != b"\n":
            # A kill cut the last line short.
            text = "\n" + text
        data = memoryview(text.encode())
        try:
            while data:
                written = stream.write(data)
                data = data[written:]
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
        if not path.exists():
            return
        for line in path.read_bytes().splitlines():
            try:
                entry = msgspec.json.decode(line, type=JournalEntry)
            except (ValueError, RecursionError):
                continue
            self.results[entry.key] = entry.result

    def add(self, key: str, result: Json) -> None:
        entry = JournalEntry(schema_version=1, key=key, result=result)
        append_lines(self._path, dumps(msgspec.structs.asdict(entry)) + "\n")
        self.results[key] = result
