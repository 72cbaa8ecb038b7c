"""Where LangGraph keeps each thread's conversation."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.sqlite import SqliteSaver

from pullwright.store.database import beside, check_extra
from pullwright.store.transactions import Transactions


class _ThreadedSqliteSaver(SqliteSaver):
    """LangGraph's async saver changes threads for each statement, 14 times in an agent's step. This does so 4 times."""

    async def aget_tuple(self, *args: Any, **kwargs: Any) -> Any:
        return await asyncio.to_thread(self.get_tuple, *args, **kwargs)

    async def aget_delta_channel_history(self, *args: Any, **kwargs: Any) -> Any:
        return await asyncio.to_thread(self.get_delta_channel_history, *args, **kwargs)

    async def aput(self, *args: Any, **kwargs: Any) -> Any:
        return await asyncio.to_thread(self.put, *args, **kwargs)

    async def aput_writes(self, *args: Any, **kwargs: Any) -> None:
        await asyncio.to_thread(self.put_writes, *args, **kwargs)


@contextlib.asynccontextmanager
async def open_checkpoints(database: Transactions) -> AsyncIterator[BaseCheckpointSaver[Any]]:
    url = database.engine.url
    if database.is_sqlite:
        with _ThreadedSqliteSaver.from_conn_string(beside(url, "conversations").database or "") as sqlite:
            # With WAL, NORMAL loses nothing to a killed process, and spares a disk flush at every step.
            sqlite.conn.executescript("PRAGMA busy_timeout=60000; PRAGMA synchronous=NORMAL")
            sqlite.setup()
            yield sqlite
        return
    check_extra(url)
    from pullwright.store.postgres_checkpoints import FencedSaver

    await (saver := FencedSaver(database)).setup()
    yield saver
