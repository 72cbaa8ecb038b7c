"""Executes the runs that DBOS takes from the service's queues for this process."""

import asyncio
import contextlib
import logging
import math
import time
from collections import Counter
from collections.abc import AsyncIterator
from typing import Any

import sqlalchemy as sa
from dbos import DBOS

from pullwright.core.errors import DatabaseDown, LeaseLost
from pullwright.core.threads.thread import Run
from pullwright.engine import memory, runtime
from pullwright.engine.executor import Executor
from pullwright.engine.lanes import POLL_SECONDS, wait_or_poll
from pullwright.engine.placement import FIRST_REFUSAL_SECONDS, best_workers
from pullwright.engine.queues import RUNS, STOPPED_RUNS, RunQueue
from pullwright.engine.recovery import recover
from pullwright.monitoring.logs import about
from pullwright.sandboxes.disk import is_nearly_full
from pullwright.workflows.services import Services

IDLE_SECONDS = 3  # before memory is given back to the system
PAUSE_AFTER_A_FAILURE = 5

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, services: Services, database: sa.URL) -> None:
        self._services, self._store, self._database = services, services.store, database
        self._executor = Executor(services)
        self.shutting_down = self._executor.shutting_down
        self._workflows: dict[asyncio.Task[Any], str] = {}  # each task that DBOS has started here, with its run
        self.active: dict[asyncio.Task[Any], str] = {}  # those whose run this worker has accepted
        self._handed_back: set[str] = set()
        self._first_offered: dict[str, float] = {}  # of the runs that were left to another worker
        self._lacks_a_key, self._max_runs = False, 0
        self._ended_at: float | None = None

    @contextlib.asynccontextmanager
    async def launched(self, queue: RunQueue, *, lacks_a_key: bool) -> AsyncIterator[None]:
        self._queue, self._lacks_a_key = queue, lacks_a_key
        await self._follow_settings()
        async with (
            runtime.launched(self._store, self._database, self._enter, [RUNS, STOPPED_RUNS]),
            self._executor.listening_for_stops(),
        ):
            try:
                yield
            finally:
                await self.interrupt()

    async def tend_the_queues(self) -> None:
        """A new run starts at once. Going through all the runs is left to the next poll, however many arrive."""
        recovered_at = -math.inf
        while True:
            await self._follow_settings()
            if not (handed_back := self._handed_back - set(self._workflows.values())):
                DBOS.wake_queue(RUNS)  # Otherwise this worker would at once take back the runs that it gave up.
            if handed_back or time.monotonic() - recovered_at >= POLL_SECONDS:
                await self._recover(handed_back)
                recovered_at = time.monotonic()
            await self._release_memory_when_idle()
            await wait_or_poll(self._store.runs_changed)

    async def interrupt(self) -> None:
        """The runs stay unfinished, and another worker or the next start goes on with them."""
        self.shutting_down.set()
        tasks = list(self._workflows)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    @property
    def _is_unhealthy(self) -> bool:
        """Such a worker fails runs quickly, so it would always have room and would take most of the team's."""
        return self._lacks_a_key or is_nearly_full(self._services.settings.disk, reserves=2)

    async def _recover(self, handed_back: set[str]) -> None:
        self._handed_back -= handed_back
        try:
            await recover(self._store, handed_back)
        except BaseException:
            self._handed_back |= handed_back
            raise

    async def _follow_settings(self) -> None:
        await self._store.leases.change_role("unhealthy" if self._is_unhealthy else "worker")
        if (max_runs := self._services.settings.max_runs) != self._max_runs:
            await self._queue.register(max_runs)
            self._max_runs = max_runs

    async def _enter(self, run_id: str) -> None:
        task = asyncio.current_task()
        assert task
        self._workflows[task] = run_id
        task.add_done_callback(self._forget)
        try:
            if not await self._leaves_to_another(run := await self._store.run(run_id)):
                self.active[task] = run_id
                self._first_offered.pop(run_id, None)
                with about(run.thread, run.id):
                    return await self._execute(run)
        except (LeaseLost, DatabaseDown):
            log.warning("The run %s was interrupted, and goes on where a worker is free.", run_id)
        except Exception:
            log.exception("The run %s could not be executed", run_id)
            await asyncio.sleep(PAUSE_AFTER_A_FAILURE)
        raise asyncio.CancelledError  # DBOS records no outcome for a cancelled task.

    async def _execute(self, run: Run) -> None:
        async with self._store.leases.hold(f"thread-{run.thread}"):
            await self._executor.execute(run.id, asyncio.Event())
        if result := (await self._store.run(run.id)).result:
            log.info("Thread %s is %s. %s", run.thread, result.status, result.pull_request or "")

    def _forget(self, task: asyncio.Task[Any]) -> None:
        run_id = self._workflows.pop(task)
        if task.cancelled():
            self._handed_back.add(run_id)
        if self.active.pop(task, None):
            self._ended_at = time.monotonic()
        self._store.runs_changed.set()

    async def _leaves_to_another(self, run: Run) -> bool:
        me = self._store.leases.process
        workers = [each for each in await self._store.leases.processes(as_last_seen=True) if each.role == "worker"]
        if self.shutting_down.is_set() or all(each.id == me for each in workers):
            return self.shutting_down.is_set()
        if self._is_unhealthy:
            return True
        now = time.monotonic()
        self._first_offered = {key: at for key, at in self._first_offered.items() if now - at < 60}
        if now - self._first_offered.setdefault(run.id, now) > FIRST_REFUSAL_SECONDS:
            return False
        disk = (await self._store.thread(run.thread)).disk
        loads = Counter(each.holder for each in await self._store.unfinished_runs() if each.holder)
        loads[me] = len(self.active)
        best = best_workers(disk, workers, loads, self._max_runs)
        return bool(best) and me not in best

    async def _release_memory_when_idle(self) -> None:
        if self._ended_at and not self.active and time.monotonic() - self._ended_at > IDLE_SECONDS:
            self._ended_at = None
            await asyncio.to_thread(memory.release)
