"""Starts the service's runs: the interrupted ones first, then the oldest, up to the limit."""

import asyncio
import contextlib
import logging
import time

from pullwright.engine import memory
from pullwright.engine.executor import Executor
from pullwright.engine.lanes import wait_for_bell
from pullwright.store.locks import Busy
from pullwright.workflows.services import Services

IDLE_SECONDS = 3

log = logging.getLogger(__name__)


class Dispatcher:
    """The table of runs is the queue, so a message and its run are stored in one transaction."""

    def __init__(self, services: Services, executor: Executor) -> None:
        self._services, self._store, self._executor = services, services.store, executor
        self.active: dict[str, asyncio.Task[None]] = {}  # by thread

    async def dispatch(self) -> None:
        last_busy: float | None = None
        while True:
            if self.active:
                last_busy = time.monotonic()
            elif last_busy and time.monotonic() - last_busy > IDLE_SECONDS:
                last_busy = None
                await asyncio.to_thread(memory.release)
            for run_id, thread_id, stopped in await self._store.queue():
                room = not self._executor.leaving.is_set() and len(self.active) < self._services.settings.max_runs
                if thread_id not in self.active and (room or stopped):  # One that is to stop only reports.
                    await self._start(run_id, thread_id, stopped)
            await wait_for_bell(self._store.runs_changed)

    async def interrupt(self) -> None:
        """The runs stay unfinished, and the next start goes on with them."""
        tasks = list(self.active.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _start(self, run_id: str, thread_id: str, stopped: bool) -> None:
        lock = contextlib.AsyncExitStack()
        try:
            await lock.enter_async_context(self._services.locks.hold(f"thread-{thread_id}", wait=False))
        except Busy:
            return  # A terminal is executing it.

        async def execute() -> None:
            try:
                async with lock:
                    if not (run := await self._store.run(run_id)).result:  # The queue was read before the lock.
                        stop = asyncio.Event()
                        if stopped:
                            stop.set()
                        result = await self._executor.execute(run, stop)
                        log.info("Thread %s is %s. %s", thread_id, result.status, result.pull_request or "")
            except Exception:
                log.exception("Thread %s could not be run", thread_id)
                await asyncio.sleep(5)
            finally:
                del self.active[thread_id]
                self._store.runs_changed.set()

        self.active[thread_id] = asyncio.create_task(execute())
