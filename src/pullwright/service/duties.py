"""The service's background loops. Each is started again when it fails, and `/ready` hears of one that cannot go on."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from pullwright.core.errors import DatabaseDown, LeaseLost, PullwrightError
from pullwright.store.coordination.leases import Leases

LONGEST_WAIT, LONGEST_VITAL_WAIT = 60, 8
MOST_FAILURES = 2  # in a row, before a vital duty counts as broken
SETTLED_SECONDS = 3  # A vital duty reads its table several times in as long.

log = logging.getLogger(__name__)


@dataclass
class _Duty:
    what: str
    vital: bool  # Without it, no work gets done.
    failures: int = 0
    settled_at: float = 0.0  # If it has not failed again by then, it works.


class Duties:
    def __init__(self, leases: Leases) -> None:
        self._leases, self._tasks = leases, dict[asyncio.Task[None], _Duty]()

    def keep(
        self, what: str, work: Callable[[], Awaitable[object]], *, lease: str | None = None, vital: bool = False
    ) -> None:
        """Run it until it returns, through failures of the database or the network."""
        duty = _Duty(what, vital)
        self._tasks[asyncio.create_task(self._keep(duty, work, lease))] = duty

    def trouble(self) -> str | None:
        """It names no error, since anyone may ask. The log has that."""
        for task, duty in self._tasks.items():
            if task.done() and (task.cancelled() or task.exception()):
                return f"{duty.what} has stopped. Restart this process."
            if duty.vital and duty.failures >= MOST_FAILURES and time.monotonic() < duty.settled_at:
                return f"{duty.what} keeps failing. See pullwright.log."
        return None

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _keep(self, duty: _Duty, work: Callable[[], Awaitable[object]], lease: str | None) -> None:
        wait = 1
        while True:
            started = time.monotonic()
            try:
                async with self._leases.hold(lease) if lease else contextlib.nullcontext():
                    await work()
                return
            except (DatabaseDown, LeaseLost):
                wait = 1  # The heartbeat has logged it.
            except Exception as error:
                duty.failures = 1 if time.monotonic() - started > LONGEST_WAIT else duty.failures + 1
                wait = min(2 ** (duty.failures - 1), LONGEST_VITAL_WAIT if duty.vital else LONGEST_WAIT)
                wait = max(wait, int(getattr(error, "wait", None) or 0))
                duty.settled_at = time.monotonic() + wait + SETTLED_SECONDS
                log.warning("%s failed: %s", duty.what, error, exc_info=not isinstance(error, PullwrightError))
            await asyncio.sleep(wait)
