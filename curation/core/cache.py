"""Derived data on disk. It may be deleted, damaged or full at any time: all of that reads as a miss."""

import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path

import platformdirs

_FORMAT = 1
_KEYS_PER_QUERY = 900
_BUSY_SECONDS = 60
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")
# The folder for what a tool or a plug-in printed when it failed.
SEARCH_LOGS = "search-logs"


def cache_home() -> Path:
    return Path(os.environ.get("ARB_CACHE") or platformdirs.user_cache_dir("arb")).absolute()


class Cache:
    """Bytes by key in one SQLite file, safe to share between processes and to pickle."""

    def __init__(self, name: str, home: Path | None = None):
        self.path = (home or cache_home()) / f"{name}.v{_FORMAT}.sqlite"

    def get(self, key: str) -> bytes | None:
        return self.get_many([key]).get(key)

    def put(self, key: str, value: bytes) -> None:
        self.put_many({key: value})

    def get_many(self, keys: Iterable[str]) -> dict[str, bytes]:
        """The values of those keys that the cache holds undamaged."""
        wanted = list(keys)
        found = {}

        def select(db: sqlite3.Connection) -> None:
            for start in range(0, len(wanted), _KEYS_PER_QUERY):
                batch = wanted[start : start + _KEYS_PER_QUERY]
                placeholders = ",".join("?" * len(batch))
                query = f"SELECT key, value, crc FROM entries WHERE key IN ({placeholders})"
                for key, value, crc in db.execute(query, batch):
                    if isinstance(key, str) and isinstance(value, bytes) and crc == _checksum(key, value):
                        found[key] = value

        if wanted and self.path.exists():
            self._attempt(select)
        return found

    def put_many(self, entries: Mapping[str, bytes]) -> None:
        rows = [(key, value, _checksum(key, value)) for key, value in entries.items()]
        if rows:
            self._attempt(lambda db: db.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows))

    def delete_many(self, keys: Iterable[str]) -> None:
        if rows := [(key,) for key in keys]:
            self._attempt(lambda db: db.executemany("DELETE FROM entries WHERE key = ?", rows))

    def _attempt(self, action: Callable[[sqlite3.Connection], object]) -> None:
        """Run the action in one transaction. A failure is passed over, and a damaged file is deleted."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=_BUSY_SECONDS)) as db, db:
                # A kill is survived without syncing, and the checksums catch what a power cut does.
                db.execute("PRAGMA synchronous = OFF")
                db.execute(
                    "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB, crc INTEGER)"
                )
                action(db)
        except (sqlite3.Error, UnicodeDecodeError, MemoryError) as error:
            if getattr(error, "sqlite_errorname", "SQLITE_CORRUPT").startswith(_DAMAGE):
                with suppress(OSError):
                    self.path.unlink()
        except OSError:
            pass


def _checksum(key: str, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key.encode()))
