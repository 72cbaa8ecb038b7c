"""Where LangGraph keeps each thread's conversation."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver

from pullwright.core.errors import UsageError
from pullwright.store.database import beside
from pullwright.store.sqlite_saver import Saver
from pullwright.store.transactions import Transactions


@contextlib.asynccontextmanager
async def open_checkpoints(database: Transactions) -> AsyncIterator[BaseCheckpointSaver[Any]]:
    url = database.engine.url
    if database.is_sqlite:
        with Saver.from_conn_string(beside(url, "conversations").database or "") as sqlite:
            yield sqlite
        return
    try:
        from pullwright.store.postgres_checkpoints import FencedSaver
    except ImportError:
        raise UsageError("Postgres needs an extra. In Pullwright's folder, run `uv sync --extra postgres`.") from None
    await (saver := FencedSaver(database)).setup()
    yield saver
