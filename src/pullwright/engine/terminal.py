"""Executes runs in the terminal's own process, and no runs but its own."""

import asyncio
import contextlib
import uuid
from collections.abc import AsyncIterator, Callable

import sqlalchemy as sa
from dbos import DBOS, SetWorkflowID

from pullwright.core.errors import UsageError
from pullwright.core.events import Event, Notice
from pullwright.core.threads import UNFINISHED, Request, Result, Run
from pullwright.engine.steps import DurableSteps
from pullwright.store.database import beside
from pullwright.store.locks import Busy
from pullwright.workflows.change import VERSION, change
from pullwright.workflows.change_steps import ChangeSteps
from pullwright.workflows.services import Services

STOP_POLL_SECONDS = 0.5


class TerminalEngine:
    def __init__(self, services: Services, database: sa.URL, watch: Callable[[Event], None]) -> None:
        self._services, self._store, self._database, self._watch = services, services.store, database, watch
        self.stop = asyncio.Event()
        self._name = f"terminal-{uuid.uuid4().hex}"  # Unique, so that DBOS recovers nothing on its own at launch.
        self._finished: asyncio.Future[None] | None = None

    async def run(self, thread_id: str, request: Request, text: str | None = None, config: str | None = None) -> Result:
        """Run the thread once. If a crash left a run unfinished, that one is finished, and it hears the message."""
        async with self._own(thread_id):
            if config is not None:
                await self._store.update_thread(thread_id, config=config)
            unfinished = await self._store.latest_run(thread_id)
            if not unfinished or unfinished.status not in UNFINISHED:
                return await self._execute(await self._store.add_run(thread_id, request, text))
            if text:
                await self._store.add_message(unfinished, text)
                await self._store.change_model(unfinished, request.model)
            await self._emit(unfinished, Notice(text="Resuming the run that was interrupted."))
            result = await self._execute(unfinished)
            unheard = text and await self._store.messages(thread_id, undelivered=True)
            if unheard and not self.stop.is_set():
                return await self._execute(await self._store.add_run(thread_id, request))
            return result

    @contextlib.asynccontextmanager
    async def _own(self, thread_id: str) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as stack:
            try:
                await stack.enter_async_context(self._services.locks.hold(f"thread-{thread_id}", wait=False))
            except Busy:
                raise UsageError(
                    f"Thread {thread_id} is running in another process. Wait, or run `pullwright cancel {thread_id}`."
                ) from None
            async with self._services.locks.hold("migrations"):
                self._launch()
            stack.callback(DBOS.destroy, destroy_registry=True)
            yield

    def _launch(self) -> None:
        url = beside(self._database, "workflows").render_as_string(hide_password=False)
        DBOS(
            config={
                "name": "pullwright",
                "system_database_url": url,
                "application_version": VERSION,  # By default it is a hash of the code, and an upgrade strands runs.
                "executor_id": self._name,
                "log_level": "ERROR",
                "notification_listener_polling_interval_sec": 0.25,  # Shutting down waits for one interval.
            }
        )

        @DBOS.workflow(name="change")
        async def workflow(run_id: str) -> None:
            try:
                await self._change(run_id)
            finally:
                if self._finished:
                    self._finished.set_result(None)

        self._workflow = workflow
        DBOS.listen_queues([self._name])
        DBOS.launch()

    async def _change(self, run_id: str) -> None:
        run = await self._store.run(run_id)
        thread = await self._store.thread(run.thread)

        async def emit(event: Event) -> None:
            await self._emit(run, event)

        async with contextlib.aclosing(ChangeSteps(self._services, run, thread, emit)) as steps:
            await change(DurableSteps(self.stop, self._services.secrets), steps)

    async def _execute(self, run: Run) -> Result:
        await self._store.begin_run(run)
        self._finished = asyncio.get_running_loop().create_future()
        listener = asyncio.create_task(self._listen_for_stop(run))
        try:
            if not (status := await DBOS.get_workflow_status_async(run.id)):
                with SetWorkflowID(run.id):
                    await self._workflow(run.id)
            elif status.status not in ("SUCCESS", "ERROR"):
                # DBOS's recovery queue is shared, so any process might take the run from it. This one is ours alone.
                await DBOS.register_queue_async(self._name, polling_interval_sec=0.05)
                handle = await DBOS.resume_workflow_async(run.id, queue_name=self._name)
                await self._finished
                await handle.get_result(polling_interval_sec=0.05)
                await DBOS.delete_queue_async(self._name)
        finally:
            listener.cancel()
        lost = Result(thread=run.thread, status="failed", reason="The run could not record its result.")
        return (await self._store.run(run.id)).result or await self._store.finish_run(run, lost)

    async def _listen_for_stop(self, run: Run) -> None:
        while not await self._store.stop_requested(run):
            await asyncio.sleep(STOP_POLL_SECONDS)
        self.stop.set()

    async def _emit(self, run: Run, event: Event) -> None:
        self._watch(await self._store.append(run, event))
