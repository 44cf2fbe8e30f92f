"""Finished work, kept on disk so that a study can go on where it stopped."""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock

from foldwise import stored
from foldwise.errors import InputError

_IF_DAMAGED = "If tasks.sqlite is damaged, remove it, and its work will be done again."


class Store:
    """Stored values by key. Holding the file open locks other processes out, until this one ends or dies."""

    def __init__(self, path: Path) -> None:
        self._lock = Lock()
        self._db = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
        try:
            self._db.executescript(
                """PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
                BEGIN EXCLUSIVE; CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value BLOB); COMMIT;"""
            )
        except sqlite3.Error as error:
            self._db.close()
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                message = f'Another process is using "{path.parent}". Wait for it, or choose another --out.'
                raise InputError(message) from None
            raise OSError(f'"{path}" cannot be opened: {error}. {_IF_DAMAGED}') from error

    def remember[Value](self, key: str, compute: Callable[[], Value], worth: Callable[[Value], bool]) -> Value:
        """The value under `key`. If there is none, or it is damaged, it is computed, and stored if it is `worth` it."""
        if found := self._execute("SELECT value FROM results WHERE key = ?", key):
            with suppress(*stored.DAMAGED):
                return stored.loads(found[0])
        if worth(value := compute()):
            self._execute("INSERT OR REPLACE INTO results VALUES (?, ?)", key, stored.dumps(value))
        return value

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _execute(self, statement: str, *values: str | bytes) -> tuple[bytes] | None:
        with self._lock:
            try:
                return self._db.execute(statement, values).fetchone()
            except sqlite3.Error as error:
                raise OSError(f"The run's results cannot be stored or read: {error}. {_IF_DAMAGED}") from error
