"""GitHub's answers as they came. Unlike the cache this is worth keeping: CI records expire after 90 days."""

import json
import sqlite3
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from curation.core.errors import DataError
from curation.core.records import from_json

Record = TypeVar("Record")

_FORMAT_VERSION = 1
_FAST_COMPRESSION = 1


class RawAnswers:
    """One repository's answers, by kind and key. They are stored whole, and read as typed records."""

    def __init__(self, folder: Path):
        self.folder = folder
        self._path = folder / "answers.sqlite"

    def exists(self) -> bool:
        return self._path.exists()

    def log_path(self, job_id: int) -> Path:
        return self.folder / "logs" / f"{job_id}.log.zst"

    def save(self, answers: Mapping[tuple[str, object], object]) -> None:
        """Store JSON by (kind, key), all or nothing, so that a page is saved together with the crawl's position."""
        rows = []
        for (kind, key), answer in answers.items():
            rows.append((kind, str(key), zlib.compress(json.dumps(answer).encode(), _FAST_COMPRESSION)))
        with self._database() as database:
            database.executemany("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", rows)

    def get(self, kind: str, key: object, record_type: type[Record]) -> Record | None:
        query = "SELECT value FROM records WHERE kind = ? AND key = ?"
        with self._database() as database:
            row = database.execute(query, (kind, str(key))).fetchone()
            return self._decode(row[0], record_type) if row else None

    def all(self, kind: str, record_type: type[Record]) -> Iterator[Record]:
        with self._database() as database:
            for (value,) in database.execute(
                "SELECT value FROM records WHERE kind = ? ORDER BY key", (kind,)
            ):
                yield self._decode(value, record_type)

    def _decode(self, value: bytes, record_type: type[Record]) -> Record:
        return from_json(record_type, json.loads(zlib.decompress(value)), self._path)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        """A connection within one transaction."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
                [version] = database.execute("PRAGMA user_version").fetchone()
                if version > _FORMAT_VERSION:
                    raise DataError("was written by a later arb", path=self._path, fix="Upgrade arb.")
                if not version:
                    database.execute(
                        "CREATE TABLE IF NOT EXISTS records (kind, key, value, PRIMARY KEY (kind, key))"
                    )
                    database.execute(f"PRAGMA user_version = {_FORMAT_VERSION}")
                yield database
        except (sqlite3.Error, zlib.error) as error:
            fix = "If the file is damaged, restore it, or move it away to crawl afresh."
            raise DataError(f"cannot use the stored answers: {error}", path=self._path, fix=fix) from error
