"""Where LangGraph keeps each thread's conversation."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any

import sqlalchemy as sa
from langgraph.checkpoint.base import BaseCheckpointSaver

from pullwright.core.errors import UsageError
from pullwright.store.database import beside, is_sqlite
from pullwright.store.sqlite_saver import Saver


@contextlib.asynccontextmanager
async def open_checkpoints(url: sa.URL) -> AsyncIterator[BaseCheckpointSaver[Any]]:
    if is_sqlite(url):
        with Saver.from_conn_string(beside(url, "conversations").database or "") as sqlite:
            yield sqlite
        return
    try:
        from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
    except ImportError:
        raise UsageError("Postgres needs an extra. In Pullwright's folder, run `uv sync --extra postgres`.") from None
    address = url.set(drivername="postgresql").render_as_string(hide_password=False)
    async with AsyncPostgresSaver.from_conn_string(address) as postgres:
        await postgres.setup()
        yield postgres
