"""The disk cache: one SQLite file that may forget anything and never fails a run."""

import hashlib
import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from zlib_ng import zlib_ng

SIZE_LIMIT = 1 << 30
_FILE_NAME = "cache-v1.sqlite"
_LOCK_WAIT_SECONDS = 2.0
_KEYS_PER_QUERY = 500
_FIRST_WRITES, _BATCH_ENTRIES, _BATCH_BYTES = 100, 100, 1 << 20
_DAY = 86_400

_SETUP = """
PRAGMA page_size = 16384;
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS entries (
    space TEXT NOT NULL, key TEXT NOT NULL, used INTEGER NOT NULL, checksum INTEGER NOT NULL, value BLOB NOT NULL,
    PRIMARY KEY (space, key)
);
"""

log = logging.getLogger("torchpin")
T = TypeVar("T")


class Usage(NamedTuple):
    space: str
    entries: int
    size: int


def default_folder() -> Path:
    if named := os.environ.get("TORCHPIN_CACHE_DIR"):
        return Path(named).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("torchpin", appauthor=False)


def key_for(*parts: object) -> str:
    """A key of fixed length that reveals none of its parts."""
    return hashlib.sha256(" ".join(map(str, parts)).encode(errors="replace")).hexdigest()[:32]


class Cache:
    """Implements model.ports.Store. Opens its file at the first use; many processes may share it."""

    def __init__(self, folder: Path | None = None, size_limit: int = SIZE_LIMIT) -> None:
        self.folder = folder or default_folder()
        self.size_limit = size_limit
        self._path = self.folder / _FILE_NAME
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.Lock()
        self._usable = self._writable = self._may_rebuild = True
        self._written = 0  # bytes since the size was last checked
        self._to_mark_used: set[tuple[str, str]] = set()
        self._puts = self._waiting_bytes = 0
        self._waiting: dict[tuple[str, str], bytes] = {}

    def get(self, space: str, key: str) -> bytes | None:
        return self.get_many(space, (key,)).get(key)

    def get_many(self, space: str, keys: Iterable[str]) -> Mapping[str, bytes]:
        wanted = list(keys)

        def select(connection: sqlite3.Connection) -> dict[str, bytes]:
            found, today = {}, _today()
            for start in range(0, len(wanted), _KEYS_PER_QUERY):
                batch = wanted[start : start + _KEYS_PER_QUERY]
                marks = ",".join("?" * len(batch))
                query = f"SELECT key, used, checksum, value FROM entries WHERE space = ? AND key IN ({marks})"
                for key, used, checksum, value in connection.execute(query, (space, *batch)):
                    if isinstance(value, bytes) and checksum == _checksum(key, value):
                        found[key] = value
                        if used != today:
                            self._to_mark_used.add((space, key))
            return found | {key: self._waiting[space, key] for key in wanted if (space, key) in self._waiting}

        return self._attempt(select) or {}

    def put(self, space: str, key: str, value: bytes) -> None:
        """A run that stores much does it in batches, as each transaction writes whole pages. `close` saves the last."""
        if not self._writable or len(value) > self.size_limit // 4:
            return

        def insert(connection: sqlite3.Connection) -> None:
            _checksum(key, b"")  # a key that cannot be encoded must not spoil a batch
            self._waiting[space, key] = value
            self._waiting_bytes += len(value)
            self._puts += 1
            full = len(self._waiting) >= _BATCH_ENTRIES or self._waiting_bytes >= _BATCH_BYTES
            if full or self._puts <= _FIRST_WRITES:
                self._flush(connection)

        self._attempt(insert)

    def usage(self) -> list[Usage]:
        self._save_waiting()
        query = "SELECT space, count(*), sum(length(value)) FROM entries GROUP BY space ORDER BY space"
        return self._attempt(lambda connection: [Usage(*row) for row in connection.execute(query)]) or []

    def size_on_disk(self) -> int:
        total = 0
        for path in self._files():
            with suppress(OSError):
                total += path.stat().st_size
        return total

    def clean(self) -> None:
        """Delete the cache's own files, and nothing else in the folder. Raises OSError."""
        with self._lock:
            self._waiting.clear()
            self._discard()

    def close(self) -> None:
        """Later calls find nothing and store nothing."""
        self._save_waiting()
        if self._writable and (self._written or self._to_mark_used):
            self._attempt(self._tidy)
        with self._lock:
            self._usable = False
            self._disconnect()

    def _save_waiting(self) -> None:
        if self._writable and self._waiting:
            self._attempt(self._flush)

    def _flush(self, connection: sqlite3.Connection) -> None:
        rows = [(space, key, _today(), _checksum(key, value), value) for (space, key), value in self._waiting.items()]
        self._written += self._waiting_bytes
        self._waiting, self._waiting_bytes = {}, 0
        # One statement, because each call into SQLite gives up the GIL and has to queue for it again.
        if rows:
            marks = ",".join(["(?, ?, ?, ?, ?)"] * len(rows))
            connection.execute(f"INSERT OR REPLACE INTO entries VALUES {marks}", [cell for row in rows for cell in row])
        if self._written > self.size_limit // 8:
            self._tidy(connection)

    def _attempt(self, action: Callable[[sqlite3.Connection], T]) -> T | None:
        with self._lock:
            while self._usable:
                try:
                    self._connection = self._connection or self._connect()
                    return action(self._connection)
                except UnicodeError:
                    break
                except (sqlite3.Error, OSError) as error:
                    log.debug("cache %s: %s", self._path, error)
                    if not self._recover(error):
                        break
        return None

    def _recover(self, error: Exception) -> bool:
        """Fall back by one step. True if the action is worth another try."""
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        damaged = code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
        if isinstance(error, sqlite3.Error) and damaged and self._may_rebuild:
            self._may_rebuild = False
            with suppress(OSError):
                self._discard()
            return True
        if self._connection is None:
            self._usable, self._writable = self._writable, False
            return self._usable
        self._writable = False  # full, read-only or held by a stuck process: carry on reading
        return False

    def _connect(self) -> sqlite3.Connection:
        if not self._writable:
            # Nothing is locked in this mode; the checksums catch what a writer changes meanwhile.
            uri = f"{self._path.absolute().as_uri()}?immutable=1"
            return sqlite3.connect(uri, uri=True, check_same_thread=False)
        self.folder.mkdir(parents=True, exist_ok=True)
        # A cached statement holds on to its last values, and each size of batch is a statement of its own.
        connection = sqlite3.connect(
            self._path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False, cached_statements=4
        )
        try:
            _set_up(connection)
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _tidy(self, connection: sqlite3.Connection) -> None:
        """Note what was used, then drop the least recently used entries if the file is past its limit."""
        marks = [(_today(), space, key) for space, key in self._to_mark_used]
        self._written, self._to_mark_used = 0, set()
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            connection.executemany("UPDATE entries SET used = ? WHERE space = ? AND key = ?", marks)
            (size,) = connection.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
            if size[0] <= self.size_limit:
                return
            connection.execute(
                """DELETE FROM entries WHERE rowid IN (
                    SELECT rowid FROM (
                        SELECT rowid, sum(length(value) + 2 * length(key) + 64)
                            OVER (ORDER BY used DESC, rowid DESC) AS newer
                        FROM entries
                    ) WHERE newer > ?
                )""",
                (self.size_limit * 2 // 3,),
            )
        connection.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")

    def _files(self) -> list[Path]:
        return [self._path.with_name(_FILE_NAME + suffix) for suffix in ("-wal", "-shm", "-journal", "")]

    def _discard(self) -> None:
        self._disconnect()
        for path in self._files():
            path.unlink(missing_ok=True)

    def _disconnect(self) -> None:
        if self._connection:
            with suppress(sqlite3.Error):
                self._connection.close()
        self._connection = None


def _set_up(connection: sqlite3.Connection) -> None:
    give_up = time.monotonic() + _LOCK_WAIT_SECONDS
    while True:
        try:
            # A power cut may then damage the file, which costs a rebuild; a killed process cannot.
            connection.execute("PRAGMA synchronous = OFF")
            if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'entries'").fetchall():
                connection.executescript(_SETUP)
            return
        except sqlite3.OperationalError as error:
            # The switch to WAL does not wait for a process that is making the same switch.
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                raise
            time.sleep(0.01)


def _checksum(key: str, value: bytes) -> int:
    return int(zlib_ng.crc32(value, zlib_ng.crc32(key.encode())))


def _today() -> int:
    return int(time.time() // _DAY)
