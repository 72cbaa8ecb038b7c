"""The service's background work: intake, runs, the outbox and each channel's listener."""

import asyncio
import contextlib
import functools
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence

import sqlalchemy as sa

from pullwright.core.channels import Trigger
from pullwright.core.errors import DatabaseDown, LeaseLost, PullwrightError
from pullwright.engine.channel import Channel
from pullwright.engine.commands import may_be_stop
from pullwright.engine.delivery import Delivery
from pullwright.engine.dispatcher import Dispatcher
from pullwright.engine.executor import Executor
from pullwright.engine.intake import Intake
from pullwright.engine.lanes import work_through
from pullwright.engine.named_issues import NamedIssues
from pullwright.engine.orders import Orders
from pullwright.engine.schedule_orders import ScheduleOrders
from pullwright.engine.schedules import Schedules
from pullwright.engine.signals import Handler, take_signal
from pullwright.engine.sweeping import keep_sweeping
from pullwright.engine.warming import keep_warm
from pullwright.engine.watching import Watcher
from pullwright.store.keyring import key_lease
from pullwright.store.ledger import new_id
from pullwright.store.transactions import Row
from pullwright.workflows.services import Services

TRIGGERS_AT_ONCE = 16  # for each channel
POSTS_AT_ONCE = 8
LAST_REPLIES_SECONDS = 5
DRAFT_SECONDS = 0.25

log = logging.getLogger(__name__)


class Service:
    """Any number run side by side. Each worker executes runs, and each other duty is one process's at a time."""

    def __init__(
        self, services: Services, database: sa.URL, channels: Sequence[Channel], *, works: bool = True
    ) -> None:
        self.works = works
        self._issues = NamedIssues(services, channels)
        self.settings, self.store, self.orders = services.settings, services.store, Orders(services, self._issues)
        self.channels = {channel.name: channel for channel in channels}
        self.schedules = Schedules(services, channels)
        self.schedule_orders = ScheduleOrders(self.schedules, self.store.audit)
        self.services, self._executor = services, Executor(services, database)
        self._dispatcher = Dispatcher(services, self._executor)
        self._watcher = Watcher(services)
        self._tasks: list[asyncio.Task[None]] = []
        self.closing = asyncio.Event()

    @property
    def draining(self) -> bool:
        return self._executor.leaving.is_set()

    @property
    def active_runs(self) -> int:
        return len(self._dispatcher.active)

    async def accept(self, trigger: Trigger) -> None:
        text = self.services.secrets.without_ours(trigger.text)
        add = functools.partial(self.store.triggers.add, trigger.model_copy(update={"text": text}))
        try:
            await add(urgent=may_be_stop(trigger))
        except DatabaseDown as error:
            if not error.__cause__:
                raise
            await add(urgent=may_be_stop(trigger))  # It may be stored already. Of two, only one is acted on.

    @contextlib.asynccontextmanager
    async def running(self, *, ailing: bool = False) -> AsyncIterator[None]:
        """An `ailing` worker executes runs only while there is no other."""
        tag = self.settings.tag
        await self.store.leases.join("ailing" if ailing else "worker" if self.works else "receiver")
        async with self._executor.launched() if self.works else contextlib.nullcontext():
            if self.works:
                self._keep("The queue", functools.partial(self._dispatcher.dispatch, ailing=ailing))
                self._keep("Refreshing environments", functools.partial(keep_warm, self.services))
                self._keep("Sweeping sandboxes", functools.partial(keep_sweeping, self.services))
            self._keep("Reading the team's settings", self.services.team.follow)
            self._keep("Showing our key", self._until_cancelled, lease=key_lease(self.settings, new_id()))
            self._keep("Firing schedules", self.schedules.keep_time)
            self._keep("Watching pull requests", self._watcher.watch, lease="watching")
            if self.store.is_shared:
                self._keep("Passing on what models write", self._exchange_drafts)
            for name, channel in self.channels.items():
                take, send = self._taker(channel), Delivery(self.store, channel, tag).send
                intake = functools.partial(work_through, self.store.triggers, name, take, TRIGGERS_AT_ONCE)
                outbox = functools.partial(work_through, self.store.outbox, name, send, POSTS_AT_ONCE)
                self._keep(f"Intake from {name}", intake, lease=f"intake-{name}")
                self._keep(f"The outbox for {name}", outbox, lease=f"outbox-{name}")
            try:
                yield
            finally:
                for task in self._tasks:
                    task.cancel()
                await asyncio.gather(*self._tasks, return_exceptions=True)
                await self._dispatcher.interrupt()

    def listen(self) -> None:
        """Call it once webhooks can arrive, since a channel may ask for those that it missed."""
        for name, channel in self.channels.items():
            self._keep(
                f"Listening to {name}", functools.partial(channel.listen, self.accept), lease=f"listening-{name}"
            )

    async def drain(self) -> None:
        """Start no run, and give those under way time to end and be reported. Triggers are still stored."""
        self._executor.leaving.set()
        if active := list(self._dispatcher.active.values()):
            await asyncio.wait(active, timeout=self.settings.drain_seconds)
        await self._dispatcher.interrupt()
        with contextlib.suppress(TimeoutError, DatabaseDown):
            async with asyncio.timeout(LAST_REPLIES_SECONDS):
                while await self.store.outbox.backlog(self.channels):
                    await asyncio.sleep(0.05)

    async def _exchange_drafts(self) -> None:
        while True:
            await self.store.drafts.exchange(set(self._dispatcher.active))
            await asyncio.sleep(DRAFT_SECONDS)

    async def _until_cancelled(self) -> None:
        await asyncio.Event().wait()

    def _taker(self, channel: Channel) -> Callable[[Row], Awaitable[None]]:
        intake = Intake(self.services, channel, self._issues)
        handlers: dict[str, Handler] = {"ci": self._watcher.signal, "review": intake.reviews.signal}

        async def take(row: Row) -> None:
            await (take_signal(self.services, handlers, row) if row.data.get("signal") else intake.take(row))

        return take

    def _keep(self, what: str, work: Callable[[], Awaitable[None]], *, lease: str | None = None) -> None:
        """Run it until it returns, through failures of the database or the network."""

        async def keep() -> None:
            wait = 1
            while True:
                started = time.monotonic()
                try:
                    async with self.store.leases.hold(lease) if lease else contextlib.nullcontext():
                        return await work()
                except (DatabaseDown, LeaseLost):
                    wait = 1  # The heartbeat has logged it.
                except Exception as error:
                    wait = 1 if time.monotonic() - started > 60 else min(wait * 2, 60)
                    wait = max(wait, int(getattr(error, "wait", None) or 0))
                    log.warning("%s failed: %s", what, error, exc_info=not isinstance(error, PullwrightError))
                await asyncio.sleep(wait)

        self._tasks.append(asyncio.create_task(keep()))
