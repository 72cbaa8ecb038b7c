"""All that is done with schedules, for the terminal, the API and the service's clock alike."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

from pullwright.agent.prompts import render
from pullwright.channels.base import Channel
from pullwright.core.errors import Conflict, ForgeError, NotAllowed, NotFound, PullwrightError, UsageError
from pullwright.core.text.markdown import code, plain
from pullwright.core.text.plain import one_line
from pullwright.core.threads.channels import Firing, Post
from pullwright.core.threads.events import unheard
from pullwright.core.threads.schedules import Schedule
from pullwright.core.threads.thread import Message, Repository, Request, Run, Sender, Thread
from pullwright.engine.outbox import replies
from pullwright.engine.outbox.schedule_reports import passed_over
from pullwright.identity.access import Viewer
from pullwright.identity.linking import Linking
from pullwright.intake.named_issues import NamedIssues
from pullwright.repo.disk import Disk
from pullwright.repo.worktrees.thread_tree import ThreadTree
from pullwright.schedules import cron
from pullwright.schedules.checking import NewSchedule, ScheduleMaker
from pullwright.store.coordination.locks import Busy
from pullwright.store.threads.ledger import new_id
from pullwright.workflows.personal_keys import PersonalKeys

MOST_FAILURES = 3  # in a row
TICK_SECONDS = 0.5
FORGE_SECONDS = 10  # Other schedules wait meanwhile.

log = logging.getLogger(__name__)


class Schedules:
    def __init__(
        self,
        disk: Disk,
        keys: PersonalKeys,
        channels: Sequence[Channel],
        now: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self._disk, self._store, self._forges, self._secrets = disk, disk.store, disk.forges, keys.secrets
        self._table, self._maker, self._now = disk.store.schedules, ScheduleMaker(disk, keys, channels), now
        self._linking, self._issues = Linking(disk.store, disk.forges), NamedIssues(disk.store, disk.forges, channels)
        self.get, self.all = self._table.get, self._table.all

    async def add(self, new: NewSchedule, maker: Sender | Viewer, key: str | None = None) -> Schedule:
        """A request that repeats an idempotency `key` gets the schedule that the first one made."""
        schedule = await self._maker.make(new, maker, key, self._now())
        await self._table.add(schedule)
        return await self.get(schedule.id)

    async def seen_by(self, viewer: Viewer) -> list[Schedule]:
        return [each for each in await self.all() if await viewer.may_read(each.repository)]

    async def find(self, viewer: Viewer, schedule_id: str, *, steer: bool = False) -> Schedule:
        """One that they may not read is one that does not exist. Call it before changing one for them."""
        with contextlib.suppress(NotFound):
            if await viewer.may_read((schedule := await self.get(schedule_id)).repository):
                if steer:
                    await viewer.check_steers(schedule.repository)
                    if not (viewer.is_operator or viewer.is_admin or viewer.id in (schedule.owner, schedule.maker.id)):
                        raise NotAllowed(f"This schedule is {schedule.owner}'s. Ask them, or an admin.")
                return schedule
        raise NotFound(f"There is no schedule '{one_line(schedule_id)}' that you can see. Check its id.")

    async def pause(self, schedule_id: str) -> Schedule:
        while (schedule := await self.get(schedule_id)).due:
            await self._table.change(schedule.model_copy(update={"due": None}))
        return schedule

    async def resume(self, schedule_id: str) -> Schedule:
        """What it missed meanwhile is not made up for."""
        while not (schedule := await self._count(await self.get(schedule_id))).due:
            afresh = {"due": self._next(schedule), "failures": 0, "paused_because": ""}
            await self._table.change(schedule.model_copy(update=afresh))
        return schedule

    async def remove(self, schedule_id: str) -> Schedule:
        """Its threads stay, and a run that is under way goes on."""
        schedule = await self.get(schedule_id)
        await self._table.remove(schedule.id)
        return schedule

    async def run(self, schedule_id: str) -> Run:
        """Queue a firing now, paused or not. The next one stays where it is."""
        while True:
            schedule = await self._count(await self.get(schedule_id))
            if (last := await self._last_run(schedule)) and last.holds_up_firings:
                raise Conflict(
                    f"The schedule's thread {last.thread} is {last.status}. Let it finish, or cancel it: "
                    f"`pullwright cancel {last.thread}`."
                )
            if run := await self._fire(schedule):
                return run

    async def public(self, schedule: Schedule) -> dict[str, Any]:
        """The object that `--json` prints."""
        last, upcoming = await self._last_run(schedule), []
        if due := schedule.due:
            upcoming = [due, *cron.firings(schedule.cron, schedule.timezone, max(due, self._now()), 2)]
        given = {"id", "cron", "timezone", "base", "model", "owner", "report_to", "always_report"}
        return schedule.model_dump(include={*given, "paused_because", "failures"}) | {
            "task": self._secrets.redact(schedule.task),
            "repo": schedule.repository.spelled(self._disk.settings.default_forge),
            "paused": not due,
            "next": [each.isoformat() for each in upcoming],
            "last": last.public() if last else None,
        }

    async def keep_time(self) -> None:
        while True:
            await self.tick()
            await asyncio.sleep(TICK_SECONDS)

    async def tick(self) -> None:
        """Fire the schedules and the wake-ups that are due. Any number of processes may, at once."""
        schedules, wakes = await self._table.needing_attention(self._now()), await self._store.wakes.due(self._now())
        work = [*map(self._attend, schedules), *map(self._store.wakes.fire, wakes)]
        for outcome in await asyncio.gather(*work, return_exceptions=True):  # One's failure holds up no other.
            if isinstance(outcome, BaseException) and not isinstance(outcome, NotFound):
                raise outcome

    async def count(self, schedule_id: str) -> None:
        """Allow for how its last run ended, as the service's clock would."""
        with contextlib.suppress(NotFound):
            await self._count(await self.get(schedule_id))

    async def _attend(self, schedule: Schedule) -> None:
        if not (due := (schedule := await self._count(schedule)).due) or due > self._now():
            return
        try:
            following = self._next(schedule)  # From now, so that missed firings collapse into this one.
            if await self._has_moved(schedule):
                return  # It is stored anew, and still due.
            await self._check_maker(schedule)
        except UsageError as error:
            await self._give_up(schedule, str(error))
        else:
            await self._fire(schedule.model_copy(update={"due": following}))

    async def _has_moved(self, schedule: Schedule) -> bool:
        with contextlib.suppress(TimeoutError, UsageError):  # Its run reports a refusal.
            async with asyncio.timeout(FORGE_SECONDS):
                await self._forges.identified(schedule.repository, unless_known=True)
                await self._forges.followed(schedule.repository)
        return (await self.get(schedule.id)).repository.key != schedule.repository.key

    async def _check_maker(self, schedule: Schedule) -> None:
        """If the forge does not answer, the run is left to fail on that, and the next firing asks again."""
        maker, repository = schedule.maker.id, schedule.repository
        with contextlib.suppress(ForgeError, TimeoutError):
            async with asyncio.timeout(FORGE_SECONDS):
                if maker.service == repository.forge and not await self._linking.may_write(maker, repository):
                    raise UsageError(f"Its maker, {maker}, may no longer write to {repository.address}.")

    async def _fire(self, schedule: Schedule) -> Run | None:
        if ((last := await self._last_run(schedule)) and last.holds_up_firings) or schedule.uncounted:
            # Were that run to end now, what we read below could be outdated.
            await self._table.change(schedule, *map(self._store.outbox.adding, passed_over(schedule, last)))
            return None
        now, task = self._now(), self._secrets.redact(schedule.task)
        thread = (continued := await self._open_thread(schedule)) or Thread(
            id=new_id(), repository=schedule.repository, task=task, base_branch=schedule.base or "", created_at=now
        )
        firing = Firing(
            schedule=schedule.id, title=self._title(schedule), place=schedule.place, quiet=not schedule.always_report
        )
        asker = await self._linking.known_as(schedule.owner)
        request = Request(author=schedule.author, model=schedule.model, served=True, asker=asker, firing=firing)
        briefing = render("scheduled", now=f"{now:%A %Y-%m-%d %H:%M %Z}", pull_request=thread.pull_request)
        message = Message(id=new_id(), text=schedule.task, sender=schedule.maker, briefing=briefing)
        message = await self._issues.add_to(message, thread, reports_to=schedule.place)
        creating = [] if continued else [self._store.adding_thread(thread)]
        run = await self._table.fire(schedule, thread.id, request, message, *creating)
        if run and schedule.thread and not continued and last and last.result and last.result.settled:
            await self._free(schedule.repository, schedule.thread)
        return run

    async def _free(self, repository: Repository, thread_id: str) -> None:
        """Or each firing would leave a sandbox behind. One with unpublished work is left to the sweep."""
        if (await self._store.thread(thread_id)).unkept_work:
            return
        with contextlib.suppress(Busy, PullwrightError):
            async with self._store.leases.hold(f"thread-{thread_id}", wait=False):
                environments = self._disk.environments(repository, unheard)
                await ThreadTree(thread_id, self._store, environments, None).forget()

    async def _open_thread(self, schedule: Schedule) -> Thread | None:
        """The last firing's, if its agent is to be woken or its pull request is open."""
        if not schedule.thread:
            return None
        thread = await self._store.thread(schedule.thread)
        if await self._store.wakes.pending(thread.id):
            return thread
        if not (pull := thread.pull_request):
            return None
        try:
            async with asyncio.timeout(FORGE_SECONDS):
                return thread if await self._forges.open(thread.repository).fate(pull) == "open" else None
        except (PullwrightError, TimeoutError):
            return thread  # A run leaves an ended pull request by itself.

    async def _count(self, schedule: Schedule) -> Schedule:
        """A run that waits or was stopped says nothing of the schedule's health."""
        while schedule.uncounted and (result := (await self._store.run(schedule.uncounted)).result):
            failures = 0 if result.settled else schedule.failures + (result.status == "failed")
            schedule = schedule.model_copy(update={"failures": failures, "uncounted": None})
            if failures >= MOST_FAILURES and schedule.due:
                await self._give_up(schedule, f"It failed {failures} times in a row. {one_line(result.reason, 500)}")
            else:
                await self._table.change(schedule)
            schedule = await self.get(schedule.id)
        return schedule

    async def _give_up(self, schedule: Schedule, reason: str) -> None:
        text = (
            f"**Paused:** schedule {code(schedule.id)}, {plain(self._title(schedule))}\n\n{replies.ours(reason)}\n\n"
            f"{code(f'pullwright schedule resume {schedule.id}')} starts it again."
        )
        name, place = f"paused {schedule.id} {new_id()}", schedule.place
        notes = [self._store.outbox.adding(Post(id=name, kind="note", place=place, text=text))] if place else []
        if await self._table.change(schedule.model_copy(update={"due": None, "paused_because": reason}), *notes):
            log.warning("Schedule %s is paused. %s", schedule.id, reason)

    async def _last_run(self, schedule: Schedule) -> Run | None:
        return await self._store.latest_run(schedule.thread) if schedule.thread else None

    def _next(self, schedule: Schedule) -> datetime:
        return cron.firings(schedule.cron, schedule.timezone, self._now())[0]

    def _title(self, schedule: Schedule) -> str:
        return one_line(self._secrets.redact(schedule.task).partition("\n")[0], 100)
