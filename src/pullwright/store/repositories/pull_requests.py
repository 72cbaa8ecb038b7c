"""What has become of each pull request that a thread opened, and which of them are due for a look."""

import time
from datetime import UTC, datetime
from typing import Literal

import sqlalchemy as sa
from pydantic import BaseModel

from pullwright.core.record import Record
from pullwright.core.threads.thread import Thread
from pullwright.store.database.lanes import LaneTable
from pullwright.store.database.schema import outcomes
from pullwright.store.database.transactions import Row

State = Literal["open", "merged", "closed"]
CHANNEL = "github"  # The stored name of the one queue that the pull requests of all forges share.


class Outcome(BaseModel):
    pull_request: str
    thread: str
    repository: str
    state: State
    opened_at: datetime
    ended_at: datetime | None  # when it was merged or closed
    changed_by_person: bool  # Its head has been a commit that we did not make.

    def in_words(self) -> str:
        when = f" on {self.ended_at.astimezone():%Y-%m-%d %H:%M}" if self.ended_at else ""
        changed = ", and a person has changed it" if self.changed_by_person else ""
        return f"{self.pull_request} {'is' if self.state == 'open' else 'was'} {self.state}{when}{changed}."


class Outcomes(LaneTable):
    table = outcomes

    async def find(
        self,
        *,
        thread: str | None = None,
        repository: str | None = None,
        since: datetime | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Outcome]:
        """The most recently opened first. `repository` is a key."""
        wanted = {name: value for name, value in {"thread": thread, "repository": repository}.items() if value}
        query = outcomes.select().filter_by(**wanted).where(outcomes.c.opened >= (since.timestamp() if since else 0))
        return [
            Outcome(
                pull_request=row.lane,
                thread=row.thread,
                repository=row.repository,
                state=row.state,
                opened_at=datetime.fromtimestamp(row.opened, UTC),
                ended_at=row.ended and datetime.fromtimestamp(row.ended, UTC),
                changed_by_person=row.changed,
            )
            for row in await self._database.read(query.order_by(outcomes.c.number.desc()).limit(limit).offset(offset))
        ]

    async def pushed(self, thread: Thread, address: str) -> None:
        place = {"thread": thread.id, "repository": thread.repository.key, "channel": CHANNEL}
        blank = {"state": "open", "changed": False, "pending": False, "due": 0, "failures": 0, "version": 0}
        now = {"base": thread.base_branch, "head": thread.published[-1].commit}
        upsert = self._database.upsert(outcomes, {"lane": address}, now, opened=time.time(), **place, **blank)
        await self._database.write(upsert)

    async def changed_by_person(self, address: str) -> None:
        await self._database.write(outcomes.update().filter_by(lane=address).values(changed=True))

    async def set_state(self, address: str, state: State, at: datetime | None = None) -> None:
        """Without `at`, an end is dated by when we first learnt of it."""
        ended = None if state == "open" else at.timestamp() if at else sa.func.coalesce(outcomes.c.ended, time.time())
        await self._database.write(outcomes.update().filter_by(lane=address).values(state=state, ended=ended))

    def waking(self, *, number: int | None = None, **columns: str) -> sa.Executable:
        """Have them looked at, once for any number of reasons. Only its number wakes one that has ended."""
        which = outcomes.c.lane.endswith(f"/{number}") if number else outcomes.c.state == "open"
        update = outcomes.update().filter_by(**columns).where(which)
        return update.values(pending=True, due=0, version=outcomes.c.version + 1)

    async def wake(self, *, number: int | None = None, **columns: str) -> None:
        await self._database.write(self.waking(number=number, **columns))
        self.notify()

    async def remember(self, row: Row, seen: Record) -> None:
        await self._database.write(self._row(row.number).values(seen=seen.model_dump(mode="json")))

    async def looked(self, row: Row, again_in: float | None) -> None:
        """It stays due if it was woken meanwhile."""
        later = {"pending": again_in is not None, "due": time.time() + (again_in or 0)}
        await self._database.write(self._row(row.number).filter_by(version=row.version).values(failures=0, **later))
