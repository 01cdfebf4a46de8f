"""Named locks beside a study's storage. The kernel or the server frees those of a dead process.

So a trial is known to be abandoned the moment that its lock is free, with no heartbeat to wait for.
"""

from __future__ import annotations

import hashlib
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

_STATEMENTS = {
    "postgresql": (
        # A machine that vanishes closes no connection, and the server's own wait is two hours.
        "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; "
        "SET tcp_keepalives_count = 6",
        "SELECT pg_try_advisory_lock(:key)",
        "SELECT pg_advisory_unlock(:key)",
    ),
    "mysql": (
        "SET SESSION wait_timeout = 2000000",
        "SELECT GET_LOCK(CONCAT('sb3-zoo-', :key), 0)",
        "SELECT RELEASE_LOCK(CONCAT('sb3-zoo-', :key))",
    ),
}
SERVERS = tuple(_STATEMENTS)


class Locks(ABC):
    def __init__(self) -> None:
        self._held: set[str] = set()

    def take(self, name: str) -> bool:
        """False if anyone holds it, the caller included."""
        if name in self._held or not self._try(_key(name)):
            return False
        self._held.add(name)
        return True

    def holds(self, name: str) -> bool:
        return name in self._held

    def release(self, name: str) -> None:
        self._held.remove(name)
        self._free(_key(name))

    @contextmanager
    def held(self, name: str) -> Iterator[None]:
        pause = 0.01
        while not self.take(name):
            time.sleep(pause := min(2 * pause, 1.0))
        yield  # an error ends the command, and `close` then frees everything
        self.release(name)

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _try(self, key: int) -> bool: ...

    @abstractmethod
    def _free(self, key: int) -> None: ...


class FileLocks(Locks):
    def __init__(self, beside: Path) -> None:
        super().__init__()
        self._folder = beside.with_name(f".{beside.name}.locks")
        self._files: dict[int, filelock.BaseFileLock] = {}

    def close(self) -> None:
        for key in list(self._files):
            self._free(key)

    def _try(self, key: int) -> bool:
        self._folder.mkdir(exist_ok=True)
        lock = filelock.FileLock(self._folder / str(key))
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            return False
        self._files[key] = lock
        return True

    def _free(self, key: int) -> None:
        self._files.pop(key).release()


class ServerLocks(Locks):
    def __init__(self, engine: Any, kind: str) -> None:
        super().__init__()
        from sqlalchemy import text

        prepare, self._take, self._give = map(text, _STATEMENTS[kind])
        self._connection = engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        self._connection.execute(prepare)

    def close(self) -> None:
        self._connection.invalidate()

    def _try(self, key: int) -> bool:
        return bool(self._connection.execute(self._take, {"key": key}).scalar())

    def _free(self, key: int) -> None:
        self._connection.execute(self._give, {"key": key})


def _key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:7])
