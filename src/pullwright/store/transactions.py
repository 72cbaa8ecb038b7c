"""Runs statements off the event loop."""

import asyncio
import contextlib
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

T = TypeVar("T")
Row = sa.Row[*tuple[Any, ...]]


class Transactions:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine, self.is_sqlite = engine, engine.dialect.name == "sqlite"
        # SQLite's own waiting is by sleeps of up to 100 ms, and a writer can lose its turn again and again.
        self._writer = threading.Lock() if self.is_sqlite else contextlib.nullcontext()

    def insert(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
        """An insert that can say what to do on a conflict."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    async def read(self, query: sa.Select[*tuple[Any, ...]], **parameters: Any) -> list[Row]:
        def read() -> list[Row]:
            with self._engine.connect() as connection:
                return list(connection.execute(query, parameters))

        return await asyncio.to_thread(read)

    async def write(self, *statements: sa.Executable) -> None:
        await self.run(lambda connection: [connection.execute(each) for each in statements])

    async def run(self, work: Callable[[sa.Connection], T]) -> T:
        def transact() -> T:
            with self._writer, self._engine.begin() as connection:
                return work(connection)

        return await asyncio.to_thread(transact)
