"""Acts on what has happened in a channel with nobody asking: a push, a finished check, a closed pull request."""

import logging
from collections.abc import Awaitable, Callable, Mapping

import sqlalchemy as sa

from pullwright.core.errors import ForgeError, GitError, Unavailable
from pullwright.core.threads.channels import Trigger
from pullwright.engine.lanes import age
from pullwright.store.database.transactions import Row
from pullwright.store.store import Store

PATIENCE = 4  # unexpected failures
GIVE_UP_AFTER = 24 * 3600

# The statement marks the signal as handled. It belongs in the transaction that stores what the handler starts.
Handler = Callable[[Trigger, sa.Executable], Awaitable[None]]

log = logging.getLogger(__name__)


async def take_signal(store: Store, handlers: Mapping[str, Handler], row: Row) -> None:
    """A signal that its handler has not marked is forgotten, since most of them are nothing to us."""
    trigger, triggers = Trigger.model_validate(row.data), store.triggers
    try:
        # A move has no handler: `is_readdressed` has followed it, as it does for every trigger.
        if trigger.signal != "moved" and not (await triggers.handled(trigger.key))[0]:
            await handlers[trigger.signal](trigger, triggers.handling(row.number))
    except Exception as error:
        passing = isinstance(error, Unavailable | ForgeError | GitError)
        if age(row) < GIVE_UP_AFTER and (passing or row.failures < PATIENCE):
            raise Unavailable(str(error), getattr(error, "wait", None)) if passing else error from None
        log.exception("A signal in %s cannot be handled", row.lane)
    # Signals from CI are many, and share one key, so their rows are not kept.
    await (triggers.remove if trigger.signal == "ci" else triggers.discard)(row.number)
