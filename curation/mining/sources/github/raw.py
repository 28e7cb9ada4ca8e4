"""GitHub's answers as they came. Unlike the cache this is worth keeping: CI records expire after 90 days."""

import json
import sqlite3
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from curation.core.errors import DataError

_FORMAT_VERSION = 1


class RawAnswers:
    """Records by kind and key, for one repository."""

    def __init__(self, folder: Path):
        self.folder = folder
        self._path = folder / "answers.sqlite"

    def exists(self) -> bool:
        return self._path.exists()

    def log_path(self, job_id: int) -> Path:
        return self.folder / "logs" / f"{int(job_id)}.log.zst"

    def save(self, records: Mapping[tuple[str, object], object]) -> None:
        """All or nothing, so that a page and the note of where the crawl stands never part."""
        rows = [
            (kind, str(key), zlib.compress(json.dumps(value).encode(), 1))
            for (kind, key), value in records.items()
        ]
        with self._database() as db:
            db.executemany("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", rows)

    def get(self, kind: str, key: object) -> Any:
        with self._database() as db:
            row = db.execute(
                "SELECT value FROM records WHERE kind = ? AND key = ?", (kind, str(key))
            ).fetchone()
            return row and json.loads(zlib.decompress(row[0]))

    def all(self, kind: str) -> Iterator[Any]:
        with self._database() as db:
            for (value,) in db.execute("SELECT value FROM records WHERE kind = ? ORDER BY key", (kind,)):
                yield json.loads(zlib.decompress(value))

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self._path, timeout=60)) as db, db:
                [version] = db.execute("PRAGMA user_version").fetchone()
                if version > _FORMAT_VERSION:
                    raise DataError("was written by a later arb", path=self._path, fix="Upgrade arb.")
                if not version:
                    db.execute(
                        "CREATE TABLE IF NOT EXISTS records (kind, key, value, PRIMARY KEY (kind, key))"
                    )
                    db.execute(f"PRAGMA user_version = {_FORMAT_VERSION}")
                yield db
        except (sqlite3.Error, zlib.error) as error:
            fix = "If the file is damaged, restore it, or move it away to crawl afresh."
            raise DataError(f"cannot use the stored answers: {error}", path=self._path, fix=fix) from error
