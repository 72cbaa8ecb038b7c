"""Executes runs in the terminal's own process, and no runs but its own."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence

import sqlalchemy as sa

from pullwright.channels.base import Channel
from pullwright.core.access.identity import TERMINAL
from pullwright.core.errors import UsageError
from pullwright.core.threads.events import Event, Notice
from pullwright.core.threads.plans import Decision
from pullwright.core.threads.thread import UNFINISHED, Message, Request, Result, Sender
from pullwright.engine.foreground import Foreground
from pullwright.intake.named_issues import NamedIssues
from pullwright.maintenance.sweeping import sweep
from pullwright.store.coordination.locks import Busy
from pullwright.store.threads.ledger import new_id
from pullwright.workflows.services import Services


class TerminalEngine:
    def __init__(
        self, services: Services, database: sa.URL, watch: Callable[[Event], None], channels: Sequence[Channel]
    ) -> None:
        self._store, self._executor = services.store, Foreground(services, database, watch)
        self._disk, self._issues = services.disk, NamedIssues(services.store, services.forges, channels)
        self.stop = asyncio.Event()

    async def run(
        self, thread_id: str, request: Request, said: str | Decision, config: str | None = None, context: str = ""
    ) -> Result:
        """Run the thread once. If a crash left a run unfinished, that one is finished, and it hears the message."""
        async with contextlib.AsyncExitStack() as stack:
            try:
                await stack.enter_async_context(self._store.leases.hold(f"thread-{thread_id}", wait=False))
            except Busy:
                raise UsageError(
                    f"Thread {thread_id} is running in another process. Wait, or run `pullwright cancel {thread_id}`."
                ) from None
            executor = await stack.enter_async_context(self._executor.launched())
            if config is not None:
                await self._store.update_thread(thread_id, config=config)
            earlier = await self._store.latest_run(thread_id)
            interrupted = earlier if earlier and earlier.status in UNFINISHED else None
            if isinstance(said, str):
                message = Message(id=new_id(), text=said, sender=Sender(id=TERMINAL), context=context)
                message = await self._issues.add_to(message, await self._store.thread(thread_id))
                run = await self._store.submit(thread_id, request, [message])
                for part in message.unread:
                    await executor.emit(run, Notice(text=part))
            elif interrupted and (interrupted.request.decided or interrupted.request.approved):
                if said.text or said.plan or (said.commit and not interrupted.request.accepted_by):
                    raise UsageError(
                        "That was approved already, and its run was interrupted. Approve it with no option to go on."
                    )
                run = interrupted
            else:
                run = await self._store.change(
                    thread_id, lambda ledger: ledger.approve(request, said, Sender(id=TERMINAL))
                )
            if interrupted:
                await self._store.resume_run(run, request.model)
                await executor.emit(run, Notice(text="Resuming the run that was interrupted."))
            sweeping = asyncio.create_task(sweep(self._disk))  # There may be no service to do it.
            try:
                result = await executor.execute(run, self.stop)
            finally:
                sweeping.cancel()
                await asyncio.gather(sweeping, return_exceptions=True)
            following = await self._store.latest_run(thread_id)
            if following and following.status in UNFINISHED and not following.request.served:
                return await executor.execute(following, self.stop)  # The message came too late for the first.
            return result
