"""Deliveries that have been acknowledged, and what we remember of the places that they came from."""

import time
from datetime import datetime

import sqlalchemy as sa

from pullwright.core.access.identity import NOBODY, Identity
from pullwright.core.record import Record
from pullwright.core.threads.channels import Trigger
from pullwright.core.threads.thread import Message
from pullwright.store.database import schema
from pullwright.store.database.lanes import LaneTable

HELD = "unlinked "  # begins the lane of a trigger that waits for its person to be linked


class Memory(Record):
    """What we know of a place."""

    thread: str | None = None
    heard: tuple[str, ...] = ()  # what the model has been given of the talk there
    held: tuple[Message, ...] = ()  # requests that wait for their repository to be named
    held_for: Identity = NOBODY  # who was asked for it
    plan: bool | None = None  # what the held requests said about planning first
    labelled_at: datetime | None = None
    stopped_at: datetime | None = None  # when someone last said stop, by the channel's clock


def awaited_threads() -> sa.Select[str]:
    """Those whose places have sent a message that is not taken in yet."""
    rows, places = schema.triggers.c, schema.places.c
    waiting = sa.select(sa.func.replace(rows.lane, HELD, "")).where(rows.pending == sa.true())
    return sa.select(places.data["thread"].as_string()).where(places.key.in_(waiting))


class Triggers(LaneTable):
    table = schema.triggers

    async def add(self, trigger: Trigger, *, urgent: bool = False) -> None:
        """Before an urgent one, those that have been postponed are tried again at once."""
        hurried = [self.table.update().filter_by(pending=True, lane=trigger.place.key).values(due=0)] if urgent else []
        await self._database.write(*hurried, self.adding(trigger))
        self.notification(trigger.place.channel).set()

    def adding(self, trigger: Trigger) -> sa.Insert:
        row = self._new(trigger.key, trigger.place.channel, trigger.lane)
        return row.values(pending=True, data=trigger.model_dump(mode="json"))

    async def discard(self, number: int) -> None:
        """Of talk that was not meant for us only the key is kept, so that it is not later taken for missed."""
        await self._database.write(self._row(number).filter_by(pending=True).values(pending=False, data=None))

    async def remove(self, number: int) -> None:
        await self._database.write(self.table.delete().filter_by(number=number, pending=True))

    def handling(self, number: int, *, asker: Identity | None = None, thread: str | None = None) -> sa.Executable:
        return self._row(number).values(pending=False, data=None, handled=self.table.c.key, asker=asker, thread=thread)

    def holding(self, number: int, place: str, until: float) -> sa.Executable:
        """It waits for its person to be linked, in a lane of its own, so that others in that place are heard."""
        return self._row(number).values(lane=f"{HELD}{place}", due=until)

    async def release(self) -> None:
        """All that are held are looked at again."""
        rows = self.table.c
        held = self.table.update().where(rows.pending == sa.true(), rows.lane.startswith(HELD))
        await self._database.write(held.values(lane=sa.func.substr(rows.lane, len(HELD) + 1), due=0))
        self.notify()

    def recording(self, key: str, asker: Identity, thread: str) -> sa.Executable:
        """For a request that is handled as it arrives. It fails if the key has been used."""
        return self._new(key, "api", thread).values(pending=False, handled=key, asker=asker, thread=thread)

    async def handled(self, key: str) -> tuple[bool, str | None]:
        """Whether it has been acted on, and in which thread."""
        rows = await self._database.read(sa.select(self.table.c.thread).where(self.table.c.handled == key))
        return bool(rows), rows[0].thread if rows else None

    async def waiting(self, place: str) -> list[Trigger]:
        query = sa.select(self.table.c.data).where(self.table.c.pending == sa.true(), self.table.c.lane == place)
        return [Trigger.model_validate(row.data) for row in await self._database.read(query)]

    async def recent(self, seconds: float, asker: Identity, thread: str | None) -> tuple[int, int]:
        """How many requests this person has made lately, and how many this thread has had."""
        rows = self.table.c
        counts = [sa.func.count().filter(each) for each in (rows.asker == asker, rows.thread == (thread or ""))]
        query = sa.select(*counts).where(rows.created > time.time() - seconds, rows.asker.is_not(None))
        by_person, in_thread = (await self._database.read(query))[0]
        return by_person, in_thread

    async def memory(self, place: str) -> Memory:
        rows = await self._database.read(schema.places.select().where(schema.places.c.key == place))
        return Memory.model_validate(rows[0].data) if rows else Memory()

    def remembering(self, place: str, memory: Memory) -> sa.Executable:
        return self._database.upsert(schema.places, {"key": place}, {"data": memory.model_dump(mode="json")})

    def _new(self, key: str, channel: str, lane: str) -> sa.Insert:
        return self.table.insert().values(key=key, channel=channel, lane=lane, created=time.time(), due=0, failures=0)
