"""Runs statements off the event loop. With Postgres it waits out a restart, and fences off work that was taken over."""

import asyncio
import contextlib
import functools
import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from pullwright.core.errors import DatabaseDown
from pullwright.core.execution.ownership import OWNER, confirm_ownership
from pullwright.store.database import schema

T = TypeVar("T")
Row = sa.Row[*tuple[Any, ...]]

PATIENCE_SECONDS = 8  # GitHub waits ten for a webhook's answer. Work under a lease waits as long as it takes.
BETWEEN_FLUSHES = 101  # odd, so that it does not always fall on a read
_DOWN = "The database does not answer. Try again in a moment."
# A lost connection, a shutdown, a deadlock, too many connections.
_PASSING = ("08", "57P", "40", "53300")
# While this transaction lasts, the lease cannot be taken away.
_FENCE = (
    sa.select(schema.leases.c.name).filter_by(token=sa.bindparam("token")).with_for_update(read=True, key_share=True)
)

log = logging.getLogger(__name__)


class _InDoubt(Exception):
    """The lease is gone, or the connection broke while the transaction was being committed."""


class _AtOnce:
    """A connection to SQLite that waits for no lock, and leaves flushing the log to the others."""

    def __init__(self, engine: sa.Engine, writer: threading.Lock) -> None:
        self._engine, self._writer, self._uses = engine, writer, 0

    @functools.cached_property
    def _connection(self) -> sa.Connection:
        connection = self._engine.connect()
        connection.detach()
        sa.event.listen(self._engine, "engine_disposed", lambda _: connection.close())
        for pragma in ("busy_timeout=0", "wal_autocheckpoint=0", "synchronous=NORMAL"):
            connection.exec_driver_sql(f"PRAGMA {pragma}").close()
        connection.commit()
        return connection

    def attempt(self, work: Callable[[sa.Connection], T]) -> tuple[T] | None:
        self._uses += 1
        if not self._uses % BETWEEN_FLUSHES or not self._writer.acquire(blocking=False):
            return None
        try:
            with self._connection.begin():
                return (work(self._connection),)
        except sa.exc.OperationalError as error:
            if getattr(error.orig, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_BUSY:
                raise
            return None
        finally:
            self._writer.release()


class Transactions:
    def __init__(self, engine: sa.Engine) -> None:
        self.engine, self.is_sqlite = engine, engine.dialect.name == "sqlite"
        # SQLite's own waiting is by sleeps of up to 100 ms, and a writer can lose its turn again and again.
        writer = threading.Lock()
        self._writer = writer if self.is_sqlite else contextlib.nullcontext()
        self._at_once = _AtOnce(engine, writer) if self.is_sqlite else None

    def insert(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
        """An insert that can say what to do on a conflict."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def upsert(
        self, table: sa.Table, key: Mapping[str, Any], changes: Mapping[str, Any], **at_first: Any
    ) -> sa.Executable:
        """Changes the row that has this key, or inserts it, with `at_first` too."""
        insert = self.insert(table).values({**key, **changes, **at_first})
        return insert.on_conflict_do_update(index_elements=list(key), set_=changes)

    def now(self) -> sa.ColumnElement[float]:
        """Seconds since 1970, by a clock that all processes share."""
        if self.is_sqlite:
            return sa.literal(time.time())
        return sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)

    async def read(self, query: sa.Select[*tuple[Any, ...]], **parameters: Any) -> list[Row]:
        return await self.look(lambda connection: list(connection.execute(query, parameters)))

    async def look(self, work: Callable[[sa.Connection], T]) -> T:
        """For work that writes nothing."""

        def look() -> T:
            with self.engine.connect() as connection:
                return work(connection)

        return await self._patiently(look)

    async def write(self, *statements: sa.Executable) -> None:
        await self.run(lambda connection: [connection.execute(each) for each in statements])

    async def run(self, work: Callable[[sa.Connection], T]) -> T:
        """`work` is called again if its transaction was rolled back by no fault of its own."""
        owner = OWNER.get()
        token = owner.token if owner and not self.is_sqlite else None
        try:
            return await self._patiently(functools.partial(self.transact, work, token))
        except DatabaseDown as error:
            if owner and owner.token and isinstance(error.__cause__, _InDoubt):
                await owner.give_up()
            raise

    async def briefly(self, work: Callable[[sa.Connection], T]) -> T:
        """As `run`, for the few small statements of each of an agent's steps.

        With SQLite, changing threads costs more than they do, so they run on the event loop unless they would wait.
        """
        await confirm_ownership()
        done = self._at_once and self._at_once.attempt(work)
        return done[0] if done else await self.run(work)

    async def glance(self, query: sa.Select[*tuple[Any, ...]], **parameters: Any) -> list[Row]:
        """As `read`, and as `briefly`."""
        done = self._at_once and self._at_once.attempt(lambda connection: list(connection.execute(query, parameters)))
        return done[0] if done else await self.read(query, **parameters)

    def transact(self, work: Callable[[sa.Connection], T], token: str | None = None) -> T:
        """One try, which blocks."""
        with self._writer, self.engine.connect() as connection:
            if token and not connection.execute(_FENCE, {"token": token}).first():
                raise DatabaseDown(_DOWN) from _InDoubt()
            outcome = work(connection)
            try:
                connection.commit()
            except sa.exc.DBAPIError as error:
                if self.is_sqlite or not is_passing(error):
                    raise
                raise DatabaseDown(_DOWN) from _InDoubt()
            return outcome

    async def _patiently(self, attempt: Callable[[], T]) -> T:
        owner, started, pause = OWNER.get(), time.monotonic(), 0.0
        while True:
            if owner:
                await owner.confirm()
            try:
                return await asyncio.to_thread(attempt)
            except Exception as error:
                if self.is_sqlite or not is_passing(error):
                    raise
                if not (owner and owner.token) and time.monotonic() - started > PATIENCE_SECONDS:
                    raise DatabaseDown(_DOWN) from None
                log.debug("Waiting for the database: %s", error)
            await asyncio.sleep(pause := min(pause * 2 + 0.05, 1))


def is_passing(error: BaseException) -> bool:
    """Whether Postgres may do the same work later."""
    if isinstance(error, sa.exc.TimeoutError) or getattr(error, "connection_invalidated", False):
        return True
    cause = getattr(error, "orig", error)
    if state := getattr(cause, "sqlstate", None):
        return bool(state.startswith(_PASSING))
    return any(kind.__name__ == "OperationalError" and kind.__module__ == "psycopg" for kind in type(cause).__mro__)
