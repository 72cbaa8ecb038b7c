"""Works through a table's pending rows, and tries again what fails."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable

from pullwright.core.errors import Unavailable
from pullwright.store.database.lanes import LaneTable
from pullwright.store.database.transactions import Row

POLL_SECONDS = 0.5
LONGEST_BACKOFF = 300

log = logging.getLogger(__name__)


async def wait_or_poll(notification: asyncio.Event) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(POLL_SECONDS):
            await notification.wait()
    notification.clear()


async def work_through(table: LaneTable, channel: str, work: Callable[[Row], Awaitable[None]], at_once: int) -> None:
    """Runs until it is cancelled. `work` takes its row out of the pending ones, or raises to have it postponed."""
    notification, busy = table.notification(channel), set[str]()

    async def attempt(row: Row) -> None:
        try:
            await work(row)
        except Exception as error:
            expected = isinstance(error, Unavailable)
            log.warning("%s %s waits: %s", table.table.name, row.lane, error, exc_info=not expected)
            asked = error.wait if isinstance(error, Unavailable) else None
            await table.postpone(
                row.number, min(2 ** min(row.failures, 10), LONGEST_BACKOFF) if asked is None else asked
            )
        finally:
            busy.remove(row.lane)
            notification.set()

    async with asyncio.TaskGroup() as tasks:
        while True:
            # `busy` is copied: if a lane ended during the query, the result could hold the row that it has just done.
            for row in await table.due(channel, set(busy), at_once - len(busy)):
                busy.add(row.lane)
                tasks.create_task(attempt(row))
            await wait_or_poll(notification)


def age(row: Row) -> float:
    return float(time.time() - row.created)
