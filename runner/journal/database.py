"""The journal's file: its format, how it is made and opened, and what its failures are called."""

from __future__ import annotations

import fcntl
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from runner.errors import IncompleteError, InputError

STORE = Path("mlruns")
FORMAT = 1
SCHEMA = f"""
PRAGMA user_version = {FORMAT};
CREATE TABLE generations (id INTEGER PRIMARY KEY, slots TEXT NOT NULL, finished INTEGER NOT NULL DEFAULT 0);
CREATE TABLE newest (slot TEXT PRIMARY KEY, generation INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE steps (key TEXT PRIMARY KEY, owner TEXT NOT NULL, result TEXT, ticket TEXT);
CREATE INDEX steps_by_owner ON steps (owner);
CREATE TABLE spend (sweep TEXT NOT NULL, owner TEXT NOT NULL, at REAL NOT NULL, charge TEXT NOT NULL, usd REAL);
CREATE INDEX spend_by_owner ON spend (owner);
CREATE TABLE attempts (key TEXT PRIMARY KEY, attempt TEXT NOT NULL, changes TEXT NOT NULL);
CREATE TABLE blobs (hash TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE scores (key TEXT PRIMARY KEY, score TEXT NOT NULL);
CREATE TABLE errors (key TEXT PRIMARY KEY, error TEXT NOT NULL);
CREATE TABLE sweeps (id TEXT PRIMARY KEY, started REAL NOT NULL, header TEXT NOT NULL, summary TEXT);
CREATE TABLE trials (sweep TEXT NOT NULL, cell INTEGER NOT NULL, trial TEXT NOT NULL);
CREATE INDEX trials_by_cell ON trials (sweep, cell);
CREATE TABLE gated (holdout TEXT NOT NULL, candidate TEXT NOT NULL, PRIMARY KEY (holdout, candidate));
CREATE TABLE tracked (sweep TEXT NOT NULL, target TEXT NOT NULL, PRIMARY KEY (sweep, target));
"""


class Database:
    """One SQLite file that several processes may share. With no path it is an empty one in memory."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._claims: set[str] = set()
        self._locks: int | None = None
        with self._explained():
            if path is None:
                self._connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
                self._connection.executescript(SCHEMA)
                return
            path.parent.mkdir(parents=True, exist_ok=True)
            self._locks = os.open(path.with_suffix(".lock"), os.O_CREAT | os.O_RDWR, 0o666)
            fcntl.lockf(self._locks, fcntl.LOCK_EX, 1)
            if not path.exists():
                _create(path)
            fcntl.lockf(self._locks, fcntl.LOCK_UN, 1)
            self._connection = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
            # With a write-ahead log this survives any crash of the process; a power cut may lose the last commits.
            self._connection.execute("PRAGMA synchronous = NORMAL")
            # A checkpoint waits for the disk, and the sweep with it, so take one every 40 MB and not every 4.
            self._connection.execute("PRAGMA wal_autocheckpoint = 10000")
            (found,) = self._connection.execute("PRAGMA user_version").fetchone()
            if found > FORMAT:
                raise InputError(f"{path} has format {found}, and this release reads up to {FORMAT}. Upgrade Liftgate.")
            if found < 1:
                raise sqlite3.DatabaseError("it is empty or not a journal")

    def close(self) -> None:
        self._connection.close()
        if self._locks is not None:
            os.close(self._locks)

    def run(self, sql: str, *values: Any) -> list[Any]:
        with self._explained():
            return self._connection.execute(sql, values).fetchall()

    def value(self, sql: str, *values: Any) -> Any:
        rows = self.run(sql, *values)
        return rows[0][0] if rows else None

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self._explained():
            self._connection.executemany(sql, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._explained(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def claim(self, key: str) -> bool:
        """Take `key` from every other trial and process, if it is free. The claims of a process die with it."""
        if key in self._claims or not self._lock(key, fcntl.LOCK_EX | fcntl.LOCK_NB):
            return False
        self._claims.add(key)
        return True

    def release(self, key: str) -> None:
        self._claims.discard(key)
        self._lock(key, fcntl.LOCK_UN)

    def _lock(self, key: str, operation: int) -> bool:
        try:
            if self._locks is not None:
                fcntl.lockf(self._locks, operation, 1, 1 + int(key[:14], 16))
        except (BlockingIOError, PermissionError):
            return False
        return True

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise IncompleteError(
                f"Cannot write to {self.path}: {error}. What it holds is intact. "
                "Free some space or fix its permissions, then run the same command again."
            ) from error
        except sqlite3.DatabaseError as error:
            raise self.damaged(error) from error

    def damaged(self, error: Exception) -> InputError:
        return InputError(
            f"The journal {self.path} is corrupt ({error}). Restore a copy, or move it aside to start a new one: "
            "the work that it holds is then paid for again."
        )


def _create(path: Path) -> None:
    """The file appears whole or not at all, so an empty one is always damage and never a fresh start."""
    draft = path.with_suffix(".new")
    for stale in (draft, Path(f"{path}-wal"), Path(f"{path}-shm")):
        stale.unlink(missing_ok=True)
    with closing(sqlite3.connect(draft)) as connection:
        connection.executescript(f"BEGIN; {SCHEMA} COMMIT; PRAGMA journal_mode = WAL;")
    draft.rename(path)
