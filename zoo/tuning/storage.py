"""Opens the place where studies are kept: SQLite, a journal file, PostgreSQL or MySQL."""

from __future__ import annotations

import importlib.util
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

import filelock

from zoo.errors import BadInput, RunFailed, ZooError
from zoo.spec.masking import mask_text, secrets_in
from zoo.tuning.locks import SERVERS, FileLocks, Locks, ServerLocks

if TYPE_CHECKING:
    from optuna.storages import BaseStorage

_SQLITE = "sqlite:///"
_JOURNAL_ENDINGS = (".log", ".journal")
_SQLITE_ENDINGS = (".db", ".sqlite", ".sqlite3")
_OTHER_NAMES = {"postgres": "postgresql", "mariadb": "mysql"}
_DRIVERS = {"postgresql": ("psycopg2", "postgres"), "mysql": ("pymysql", "mysql")}
_SETUP = "tables"


@dataclass(frozen=True)
class Storage:
    optuna: BaseStorage
    locks: Locks
    address: str
    """Fit to be shown."""


def check_address(address: str) -> Path | None:
    """The file that `address` names, or None for a server."""
    if address.startswith(_SQLITE) and address.removeprefix(_SQLITE) not in ("", ":memory:"):
        return Path(address.removeprefix(_SQLITE)).expanduser().absolute()
    if "://" not in address and address.lower().endswith((*_JOURNAL_ENDINGS, *_SQLITE_ENDINGS)):
        return Path(address).expanduser().absolute()
    if "://" not in address or _server(address) not in SERVERS:
        # The text is not repeated, since a mistyped address may hold a password.
        raise BadInput(
            "--storage takes postgresql://..., mysql://..., sqlite:///FILE, FILE.db, or FILE.log "
            "for a journal."
        )
    return None


@contextmanager
def open_storage(address: str, *, create: bool) -> Iterator[Storage]:
    import optuna
    from sqlalchemy.exc import SQLAlchemyError

    path, is_open = check_address(address), False
    shown = str(path) if path else mask_text(address)
    if path and not create and not path.is_file():
        raise BadInput(f"There is no study in {path}. Check --storage, --study-name and -f.")
    with ExitStack() as stack:
        stack.callback(optuna.logging.set_verbosity, optuna.logging.get_verbosity())
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        try:
            opened = _file(path, address, stack) if path else _on_server(address, stack)
            is_open = True
            yield Storage(*opened, shown)
        except Exception as error:
            faults = (SQLAlchemyError, optuna.exceptions.StorageInternalError)
            if isinstance(error, ZooError) or (is_open and not isinstance(error, faults)):
                raise
            reason = _reason(error, address)
            if is_open:
                message = f"{shown} failed: {reason}. The same command goes on with the study."
                raise RunFailed(message) from None
            raise BadInput(f"Cannot open {shown}: {reason}. Check --storage.") from None


def _file(path: Path, address: str, stack: ExitStack) -> tuple[BaseStorage, Locks]:
    from optuna import storages
    from optuna.storages.journal import JournalFileBackend

    path.parent.mkdir(parents=True, exist_ok=True)
    locks = FileLocks(path)
    stack.callback(locks.close)
    with locks.held(_SETUP):
        if address.lower().endswith(_JOURNAL_ENDINGS) and not address.startswith(_SQLITE):
            backend = JournalFileBackend(str(path), _JournalLock(path))  # type: ignore[arg-type]
            return storages.JournalStorage(backend), locks
        # A URL cannot spell every path.
        settings = {"creator": lambda: sqlite3.connect(path, timeout=60)}
        database = storages.RDBStorage(f"{_SQLITE}study", settings)
    stack.callback(database.engine.dispose)
    return storages.get_storage(database), locks


def _on_server(address: str, stack: ExitStack) -> tuple[BaseStorage, Locks]:
    from optuna import storages
    from sqlalchemy import create_engine

    kind, (scheme, _, rest) = _server(address), address.partition("://")
    driver, extra = _DRIVERS[kind]
    if "+" not in scheme and not importlib.util.find_spec(driver):
        raise BadInput(f"A study in {kind} needs {driver}. Install the extra sb3-zoo[{extra}].")
    url = f"{kind}+{scheme.partition('+')[2] or driver}://{rest}"
    settings = {"connect_args": {"connect_timeout": 10}, "pool_pre_ping": True}
    locks = ServerLocks(create_engine(url, **settings), kind)
    stack.callback(locks.close)
    with locks.held(_SETUP):  # processes that create the tables at once crash
        database = storages.RDBStorage(url.replace("{", "{{").replace("}", "}}"), settings)
    stack.callback(database.engine.dispose)
    return storages.get_storage(database), locks


def _server(address: str) -> str:
    name = address.partition("://")[0].partition("+")[0].lower()
    return _OTHER_NAMES.get(name, name)


def _reason(error: BaseException, address: str) -> str:
    while error.__cause__:
        error = error.__cause__
    secrets = set(secrets_in(address))
    text = mask_text(str(error), secrets | set(map(unquote, secrets)))
    return " ".join(text.split())[:300].rstrip(".") or type(error).__name__


class _JournalLock:
    """Optuna's own outlives a killed writer, whose half line would then spoil the next."""

    def __init__(self, journal: Path) -> None:
        self._journal = journal
        self._lock = filelock.FileLock(journal.with_name(f".{journal.name}.writing"))

    def acquire(self) -> bool:
        self._lock.acquire()
        with self._journal.open("rb+") as file:
            size = file.seek(0, 2)
            file.seek(max(size - 1, 0))
            if file.read() not in (b"", b"\n"):
                file.seek(0)
                file.truncate(file.read().rfind(b"\n") + 1)
        return True

    def release(self) -> None:
        self._lock.release()
