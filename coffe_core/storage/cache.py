"""A store of finished work that several processes may share. Losing it costs time and nothing else."""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

import zstandard
from filelock import FileLock

from coffe_core.messages import warn
from coffe_core.storage.paths import cache_folder

FORMAT_VERSION = 2
"""Version 0.1 of the toolkit kept paid replies in a cache of this format, and `llm.store` still reads them."""


class Cache:
    """JSON documents by key. A damaged entry is a miss, and a write that fails is only a warning."""

    def __init__(self, name: str) -> None:
        self.path = cache_folder() / f"{name}-v{FORMAT_VERSION}.sqlite"
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._warned = False

    def get(self, key: str) -> Any:
        """The document, or None."""
        content = self.get_bytes(key)
        return None if content is None else json.loads(content)

    def put(self, key: str, document: Any) -> None:
        self.put_bytes(key, json.dumps(document).encode())

    def get_bytes(self, key: str) -> bytes | None:
        body = self._body(key)
        return None if body is None else zstandard.decompress(body)

    def put_bytes(self, key: str, content: bytes) -> None:
        body = zstandard.compress(content, 1)
        self._execute("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", key, body, _checksum(key, body))
        self._note_use(key)

    def share(self, lines: Sequence[str]) -> str:
        """Store the lines under their own hash, unless they are there already. Returns the key."""
        digest = hashlib.sha256()
        for line in lines:
            digest.update(line.encode())
            digest.update(b"\n")
        if self._body(key := digest.hexdigest()) is None:
            self.put_bytes(key, "\n".join(lines).encode())
        return key

    def prune(self, days: int) -> None:
        """Drop what nothing has used for so many days, and give its space back."""
        self._execute("DELETE FROM uses WHERE day <= ?", _today() - days)
        self._execute("DELETE FROM entries WHERE key NOT IN (SELECT key FROM uses)")
        self._execute("VACUUM")

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _note_use(self, key: str) -> None:
        self._execute("INSERT OR REPLACE INTO uses VALUES (?, ?)", key, _today())

    def _body(self, key: str) -> bytes | None:
        row = self._execute("SELECT body, checksum, day FROM entries LEFT JOIN uses USING (key) WHERE key = ?", key)
        if row and row[2] != _today():
            self._note_use(key)
        return row[0] if row and isinstance(row[0], bytes) and row[1] == _checksum(key, row[0]) else None

    def _execute(self, statement: str, *parameters: str | bytes | int) -> Any:
        with self._lock:
            try:
                self._connection = self._connection or self._connect()
                return self._connection.execute(statement, parameters).fetchone()
            except (sqlite3.Error, OSError, UnicodeError, MemoryError) as error:
                self._recover(error)
                return None

    def _connect(self) -> sqlite3.Connection:
        # Switching a new database to WAL does not wait for other processes as statements do.
        with FileLock(f"{self.path}.lock"):
            connection = sqlite3.connect(self.path, timeout=60, isolation_level=None, check_same_thread=False)
            connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, body BLOB, checksum BLOB);"
                "CREATE TABLE IF NOT EXISTS uses (key TEXT PRIMARY KEY, day INTEGER) WITHOUT ROWID;"
            )
        return connection

    def _recover(self, error: Exception) -> None:
        # Our statements are fixed, so a plain SQLITE_ERROR means that the table is not as we made it.
        name = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT" if isinstance(error, UnicodeError) else "")
        damaged = name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR"))
        if not self._warned:
            way_on = "Starting a new one." if damaged else "Going on, but this work may have to be done again."
            warn(f"cannot use the cache {self.path}: {error}. {way_on}")
            self._warned = True
        if damaged:
            self._disconnect()
            for suffix in ("", "-wal", "-shm"):
                with suppress(OSError):
                    self.path.with_name(self.path.name + suffix).unlink()

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None


def _today() -> int:
    return date.today().toordinal()


def _checksum(key: str, body: bytes) -> bytes:
    return hashlib.sha256(key.encode() + body).digest()


@cache
def source_digest(*packages: str) -> str:
    """A hash of our own code, for cached work that other code would do differently."""
    folders = (Path(__file__).parents[2] / package for package in packages)
    sources = (path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"\0".join(sources)).hexdigest()
