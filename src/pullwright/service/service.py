"""The service's background work: intake, runs, the outbox and each channel's listener."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Sequence

import sqlalchemy as sa

from pullwright.channels.base import Channel
from pullwright.ci_repair.watching import Watcher
from pullwright.core.errors import DatabaseDown
from pullwright.core.threads.channels import Trigger
from pullwright.engine import runtime
from pullwright.engine.lanes import work_through
from pullwright.engine.outbox.delivery import Delivery
from pullwright.engine.queues import RunQueue
from pullwright.engine.worker import Worker
from pullwright.intake.catching_up import CatchingUp
from pullwright.intake.intake import Intake
from pullwright.intake.moves import is_readdressed
from pullwright.intake.named_issues import NamedIssues
from pullwright.intake.orders import Orders
from pullwright.intake.receiving import Receiver
from pullwright.intake.signals import Handler, take_signal
from pullwright.maintenance.mirrors import keep_looking_after
from pullwright.maintenance.sweeping import keep_sweeping
from pullwright.maintenance.warming import keep_warm
from pullwright.schedules.orders import ScheduleOrders
from pullwright.schedules.schedules import Schedules
from pullwright.service.duties import Duties
from pullwright.service.preferences import Preferences
from pullwright.store.database.transactions import Row
from pullwright.store.encryption.keyring import key_lease
from pullwright.store.threads.ledger import new_id
from pullwright.workflows.services import Services

TRIGGERS_AT_ONCE = 16  # for each channel
POSTS_AT_ONCE = 8
LAST_REPLIES_SECONDS = 5
DRAFT_SECONDS = 0.25
LOOK_AGAIN_SECONDS = 3600


class Service:
    """Any number run side by side. Each worker executes runs, and each other duty is one process's at a time."""

    def __init__(
        self, services: Services, database: sa.URL, channels: Sequence[Channel], *, works: bool = True
    ) -> None:
        store, forges, disk, keys = services.store, services.forges, services.disk, services.personal_keys
        self.settings, self.store, self.forges, self.services = services.settings, store, forges, services
        self.works, self.channels = works, {channel.name: channel for channel in channels}
        self._issues = NamedIssues(store, forges, channels)
        self.orders, self.schedules = Orders(disk, keys, self._issues), Schedules(disk, keys, channels)
        self.schedule_orders = ScheduleOrders(self.schedules, store.audit)
        self.preferences = Preferences(store, forges, services.team, keys)
        self._database, self._worker = database, Worker(services, database)
        self._watcher = Watcher(disk, services.team, services.secrets)
        self._catching_up = {channel.name: CatchingUp(store, services.secrets, channel) for channel in channels}
        self._receiver, self.duties = Receiver(store, services.secrets, self._catching_up), Duties(store.leases)
        self.closing = asyncio.Event()

    @property
    def draining(self) -> bool:
        return self._worker.shutting_down.is_set()

    @property
    def active_runs(self) -> int:
        return len(self._worker.active)

    async def accept(self, trigger: Trigger) -> None:
        await self._receiver.accept(trigger)

    @contextlib.asynccontextmanager
    async def running(self, *, lacks_a_key: bool = False) -> AsyncIterator[None]:
        """A worker that lacks a model's key executes runs only while there is no other."""
        tag, keep = self.settings.tag, self.duties.keep
        await self.store.leases.join("unhealthy" if lacks_a_key else "worker" if self.works else "receiver")
        await runtime.create_tables(self.store, self._database)
        queue = RunQueue(self.store.engine)
        self.store.enqueue = queue.enqueue
        async with self._worker.launched(queue, lacks_a_key=lacks_a_key) if self.works else contextlib.nullcontext():
            if self.works:
                keep("The queue", self._worker.tend_the_queues, vital=True)
                keep("Refreshing environments", functools.partial(keep_warm, self.services.disk, self.services.secrets))
                keep("Sweeping sandboxes", functools.partial(keep_sweeping, self.services.disk))
            keep("Looking after mirrors", functools.partial(keep_looking_after, self.services.disk))
            keep("Reading the team's settings", self.services.team.follow)
            keep("Showing our key", asyncio.Event().wait, lease=key_lease(self.settings, new_id()))
            keep("Storing what an outage refused", self._receiver.keep_recovering)
            for forge in self.forges:
                keep(f"Learning the ids of repositories on {forge.title}", forge.identify_stored)
            keep("Firing schedules", self.schedules.keep_time)
            keep("Watching pull requests", self._watcher.watch, lease="watching")
            if any(each.takes_webhooks and not each.redelivers for each in self.forges):
                keep("Making up for missed CI events", self._look_again, lease="looking-again")
            if self.store.is_shared:
                keep("Passing on what models write", self._exchange_drafts)
            for name, channel in self.channels.items():
                await self._catching_up[name].begin()
                send = Delivery(self.store, channel, tag).send
                outbox = functools.partial(work_through, self.store.outbox, name, send, POSTS_AT_ONCE)
                intake = functools.partial(self._take_in, channel)
                keep(f"Intake from {name}", intake, lease=f"intake-{name}", vital=True)
                keep(f"The outbox for {name}", outbox, lease=f"outbox-{name}", vital=True)
            try:
                yield
            finally:
                await self.duties.aclose()

    def listen(self) -> None:
        """Call it once webhooks can arrive, since a channel may ask for those that it missed."""
        for name, channel in self.channels.items():
            listening = functools.partial(self._listen, channel)
            self.duties.keep(f"Listening to {name}", listening, lease=f"listening-{name}")

    async def drain(self) -> None:
        """Start no run, and give those under way time to end and be reported. Triggers are still stored."""
        self._worker.shutting_down.set()
        if active := list(self._worker.active):
            await asyncio.wait(active, timeout=self.settings.drain_seconds)
        await self._worker.interrupt()
        with contextlib.suppress(TimeoutError, DatabaseDown):
            async with asyncio.timeout(LAST_REPLIES_SECONDS):
                while await self.store.outbox.backlog(self.channels):
                    await asyncio.sleep(0.05)

    async def _exchange_drafts(self) -> None:
        while True:
            await self.store.drafts.exchange(set(self._worker.active.values()))
            await asyncio.sleep(DRAFT_SECONDS)

    async def _look_again(self) -> None:
        """A job that ends leaves no trace on an issue, so catching up would not find it."""
        while True:
            await asyncio.sleep(LOOK_AGAIN_SECONDS)
            await self.store.outcomes.wake()

    async def _listen(self, channel: Channel) -> None:
        try:
            await channel.listen(self.accept)
        except Exception:
            await self._catching_up[channel.name].note_absence()
            raise

    async def _take_in(self, channel: Channel) -> None:
        services, catching_up = self.services, self._catching_up[channel.name]
        intake = Intake(services.disk, services.team, services.personal_keys, channel, self._issues)
        handlers: dict[str, Handler] = {"ci": self._watcher.signal, "review": intake.reviews.signal}

        async def take(row: Row) -> None:
            if await is_readdressed(self.store, self.forges, self.services.team, row):
                return
            await (take_signal(self.store, handlers, row) if row.data.get("signal") else intake.take(row))

        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(catching_up.keep_up())
            await work_through(self.store.triggers, channel.name, catching_up.in_order(take), TRIGGERS_AT_ONCE)
