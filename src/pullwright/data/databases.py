"""Transactions over both databases: ours and LangGraph's. On Postgres they are one."""

import contextlib
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, NamedTuple

import sqlalchemy as sa

from pullwright.core.errors import PullwrightError
from pullwright.core.text.plain import one_line
from pullwright.store.database.connecting import conversations_url, is_sqlite

Checkpoints = Callable[[], Awaitable[Any]]  # opens LangGraph's


class Databases(NamedTuple):
    ours: sa.Connection
    conversations: sa.Connection


@contextlib.contextmanager
def changing(url: sa.URL) -> Iterator[Databases]:
    """On SQLite ours commits last, so a crash leaves it as it was."""
    with _connected(url, "BEGIN IMMEDIATE" if is_sqlite(url) else "SELECT 1") as databases:
        yield databases


@contextlib.contextmanager
def snapshot(url: sa.URL) -> Iterator[Databases]:
    """Both as they were at one moment, as after a crash. Writers go on meanwhile."""
    if not is_sqlite(url):
        with _connected(url, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY") as databases:
            yield databases
        return
    with _connected(url, "BEGIN") as databases:
        with changing(url):  # Nobody writes between the first reads, which fix what each file shows.
            for connection in databases:
                connection.exec_driver_sql("SELECT count(*) FROM sqlite_master").all()
        yield databases


@contextlib.contextmanager
def _connected(url: sa.URL, begin: str) -> Iterator[Databases]:
    options = {"timeout": 60} if is_sqlite(url) else {"connect_timeout": 10}
    try:
        with contextlib.ExitStack() as stack:

            def connect(url: sa.URL) -> sa.Connection:
                engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args=options, hide_parameters=True)
                connection = stack.enter_context(engine.begin())
                if is_sqlite(url):
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                    connection.exec_driver_sql("PRAGMA foreign_keys=ON")
                connection.exec_driver_sql(begin)
                return connection

            ours = connect(url)
            yield Databases(ours, connect(conversations_url(url)) if is_sqlite(url) else ours)
    except sa.exc.OperationalError as error:
        raise PullwrightError(
            f"The database failed: {one_line(str(error.orig))}. Mend that, and run the command again."
        ) from None
