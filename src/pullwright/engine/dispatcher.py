"""Starts the service's runs on this worker, up to its limit."""

import asyncio
import logging
import time

from pullwright.core.errors import DatabaseDown, LeaseLost
from pullwright.engine import memory
from pullwright.engine.executor import Executor
from pullwright.engine.lanes import wait_for_bell
from pullwright.engine.turns import Turns
from pullwright.monitoring.logs import about
from pullwright.sandboxes.disk import is_nearly_full
from pullwright.store.locks import Busy
from pullwright.store.store import Queued
from pullwright.workflows.services import Services

IDLE_SECONDS = 3

log = logging.getLogger(__name__)


class Dispatcher:
    """The table of runs is the queue, so a message and its run are stored in one transaction."""

    def __init__(self, services: Services, executor: Executor) -> None:
        self._services, self._store, self._executor = services, services.store, executor
        self._turns = Turns(lambda: services.settings.max_runs)
        self.active: dict[str, asyncio.Task[None]] = {}  # by thread

    async def dispatch(self, *, ailing: bool = False) -> None:
        """An ailing worker, or one with a nearly full disk, would always have room and fail most of the team's runs."""
        last_busy: float | None = None
        while True:
            if self.active:
                last_busy = time.monotonic()
            elif last_busy and time.monotonic() - last_busy > IDLE_SECONDS:
                last_busy = None
                await asyncio.to_thread(memory.release)
            crowded = is_nearly_full(self._services.settings.disk, reserves=2)
            await self._store.leases.change_role("ailing" if ailing or crowded else "worker")
            await self._start_what_fits()
            await wait_for_bell(self._store.runs_changed)

    async def interrupt(self) -> None:
        """The runs stay unfinished, and another worker or the next start goes on with them."""
        tasks = list(self.active.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _start_what_fits(self) -> None:
        leases = self._store.leases
        # One of ours that has failed rests for a moment, without its lease.
        queue = [each for each in await self._store.queue() if each.holder or each.thread not in self.active]
        for each in queue:
            if each.stopped and not each.holder:  # It only reports, so it needs no room.
                await self._start(each)
        queue = [each for each in queue if each.holder or not each.stopped]
        waits = any(not each.holder for each in queue)
        workers = [each for each in await leases.services(as_last_seen=True) if each.role == "worker"] if waits else []
        if workers and all(each.id != leases.process for each in workers):
            return  # We are ailing, and another is not.
        while (run := self._turns.next(queue, workers, leases.process)) and self._has_room():
            await self._start(run)
            queue[queue.index(run)] = run._replace(holder=leases.process if run.thread in self.active else "another")

    def _has_room(self) -> bool:
        return not self._executor.leaving.is_set() and len(self.active) < self._services.settings.max_runs

    async def _start(self, queued: Queued) -> None:
        """Returns once the run has its lease, or another process has turned out to."""
        decided = asyncio.Event()

        async def execute() -> None:
            try:
                async with self._store.leases.hold(f"thread-{queued.thread}", wait=False):
                    decided.set()
                    await self._execute(queued)
            except Busy:
                pass
            except (LeaseLost, DatabaseDown):
                log.warning("Thread %s was interrupted, and goes on where a worker is free.", queued.thread)
            except Exception:
                log.exception("Thread %s could not be run", queued.thread)
                decided.set()
                await asyncio.sleep(5)

        def forget(_: object) -> None:
            del self.active[queued.thread]
            if decided.is_set():
                self._store.runs_changed.set()
            decided.set()

        with about(queued.thread, queued.id):
            self.active[queued.thread] = asyncio.create_task(execute())
        self.active[queued.thread].add_done_callback(forget)
        await decided.wait()

    async def _execute(self, queued: Queued) -> None:
        if (run := await self._store.run(queued.id)).result:  # The queue was read before the lease was taken.
            return
        stop = asyncio.Event()
        if queued.stopped:
            stop.set()
        result = await self._executor.execute(run, stop)
        log.info("Thread %s is %s. %s", run.thread, result.status, result.pull_request or "")
