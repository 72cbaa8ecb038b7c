"""Has a channel look for what we missed: at once after an outage, and now and then for one that we did not notice."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable

from pullwright.channels.absence import OVERLAP, Absence
from pullwright.channels.base import Channel
from pullwright.core.errors import PullwrightError
from pullwright.core.text.secrets import Secrets
from pullwright.store.database.transactions import Row
from pullwright.store.messaging.missed import RESTORED, Missed
from pullwright.store.store import Store

LONGEST_ABSENCE = 30 * 24 * 3600
LONGEST_UPGRADE = 24 * 3600
HOLD_SECONDS = 10  # how long new messages wait while we look for earlier ones that we missed
POLL_SECONDS = 1
LONGEST_BACKOFF = 300

log = logging.getLogger(__name__)


class CatchingUp:
    def __init__(self, store: Store, secrets: Secrets, channel: Channel) -> None:
        self._bookmarks, self._channel = store.bookmarks, channel
        self._missed = Missed(store.triggers, secrets)
        # Bookmarks: the first start, the last complete look, and the last outage that any process has noticed.
        self._first, self._looked, self._absent = (f"{channel.name}{each}" for each in (" first", "", " absent"))
        self._waited_for: float | None = None  # the outage for which messages are no longer held
        self._wanted, self._tried = asyncio.Event(), asyncio.Event()

    async def begin(self) -> None:
        """Nothing from before the first start counts as missed: another agent may have done that work."""
        await self._forget_talk()
        if not self._channel.looks_back:
            return
        if await self._bookmarks.get(self._first) is None:
            # Release c0161c3 kept no bookmark, and only requests' keys. It may have run for weeks after the last one.
            earlier, now = await self._missed.last_delivery(self._channel.name), time.time()
            await self._bookmarks.set(self._first, max(earlier or now, now - LONGEST_UPGRADE))
            if not earlier:
                return
        await self.note_absence()

    async def note_absence(self) -> None:
        await self._bookmarks.set(self._absent, time.time())

    def in_order(self, take: Callable[[Row], Awaitable[None]]) -> Callable[[Row], Awaitable[None]]:
        """After an outage, a "stop" must not overtake the request that it is about."""

        async def take_or_wait(row: Row) -> None:
            absent = await self._bookmarks.get(self._absent) if self._channel.looks_back else None
            if absent is None or absent == self._waited_for:
                return await take(row)
            self._wanted.set()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._tried.wait(), HOLD_SECONDS)
                return None  # The row stays pending, and its lane may have a new first one.
            self._waited_for = absent
            return None

        return take_or_wait

    async def keep_up(self) -> None:
        """Runs beside the channel's intake, under its lease."""
        answered, failures, retry_at = None, 0, 0.0
        while self._channel.looks_back:
            self._wanted.clear()
            marks = await self._bookmarks.starting_with(self._channel.name)
            absent, looked = marks.get(self._absent), marks.get(self._looked) or marks[self._first]
            due = retry_at if failures else looked + self._channel.looks_back
            if absent != answered or time.time() >= due:
                try:
                    await self._look(max(marks[self._first], looked - OVERLAP))
                    failures = 0
                except Exception as error:
                    failures += 1
                    wait = max(min(2**failures, LONGEST_BACKOFF), getattr(error, "wait", None) or 0)
                    retry_at, unexpected = time.time() + wait, not isinstance(error, PullwrightError)
                    log.warning("Catching up with %s failed: %s", self._channel.name, error, exc_info=unexpected)
                answered = self._waited_for = absent
            self._tried.set()
            self._tried.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._wanted.wait(), POLL_SECONDS)

    async def _look(self, since: float) -> None:
        started = time.time()
        since = max(since, started - LONGEST_ABSENCE)
        absence = Absence(self._missed, since, await self._bookmarks.get(RESTORED) or 0)
        await self._channel.look_back(absence)
        if absence.failure:
            raise absence.failure
        await self._bookmarks.set(self._looked, started)
        await self._forget_talk()

    async def _forget_talk(self) -> None:
        await self._missed.forget_talk(time.time() - LONGEST_ABSENCE - OVERLAP)
