"""Stores each trigger before its delivery is acknowledged, and makes up for those that the database could not take."""

import asyncio
import collections
import contextlib
import logging
from collections.abc import Mapping

import sqlalchemy as sa

from pullwright.core.errors import DatabaseDown
from pullwright.core.text.secrets import Secrets
from pullwright.core.threads.channels import Trigger
from pullwright.intake.catching_up import CatchingUp
from pullwright.intake.commands import may_be_stop
from pullwright.store.store import Store

MOST_UNSTORED = 1000
RETRY_SECONDS = 1

log = logging.getLogger(__name__)


class Receiver:
    def __init__(self, store: Store, secrets: Secrets, catching_up: Mapping[str, CatchingUp]) -> None:
        self._triggers, self._secrets, self._catching_up = store.triggers, secrets, catching_up
        # Their deliveries have failed. A forge may not repeat them, and catching up finds no button that was pressed.
        self._unstored = collections.deque[Trigger](maxlen=MOST_UNSTORED)

    async def accept(self, trigger: Trigger) -> None:
        trigger = trigger.model_copy(update={"text": self._secrets.without_ours(trigger.text)})
        try:
            await self._recover()
            await self._add(trigger)
        except (DatabaseDown, sa.exc.DBAPIError) as error:
            self._unstored.append(trigger.model_copy(update={"late": True}))
            if isinstance(error, DatabaseDown):
                raise
            log.warning("A trigger cannot be stored: %s", error.orig)
            raise DatabaseDown("The database cannot be written. Try again in a moment.") from None

    async def keep_recovering(self) -> None:
        while True:
            await asyncio.sleep(RETRY_SECONDS)
            with contextlib.suppress(DatabaseDown, sa.exc.DBAPIError):
                await self._recover()

    async def _recover(self) -> None:
        """Several may do this at once, since a trigger that is stored twice is acted on once."""
        for channel in {each.place.channel for each in self._unstored}:  # Other deliveries may never have come.
            await self._catching_up[channel].note_absence()
        while self._unstored:
            first = self._unstored[0]
            try:
                await self._add(first)
            except sa.exc.DBAPIError as error:  # The database works again, so this trigger is at fault. Drop it.
                log.warning("The trigger %s cannot be stored: %s", first.key, error.orig)
            if self._unstored and self._unstored[0] is first:
                self._unstored.popleft()

    async def _add(self, trigger: Trigger) -> None:
        try:
            await self._triggers.add(trigger, urgent=may_be_stop(trigger))
        except DatabaseDown as error:
            if not error.__cause__:
                raise
            # It may be stored already. Of two, only one is acted on.
            await self._triggers.add(trigger, urgent=may_be_stop(trigger))
