"""How many requests a person may make, and a thread may get."""

from pullwright.core.access.identity import Identity
from pullwright.core.errors import TooMany
from pullwright.core.settings import Settings
from pullwright.store.messaging.triggers import Triggers

WINDOW = 600  # seconds


async def check_rate(triggers: Triggers, settings: Settings, asker: Identity, thread: str | None) -> None:
    by_person, in_thread = await triggers.recent(WINDOW, asker, thread)
    for who, made, limit, variable in (
        ("A person may make", by_person, settings.person_rate_limit, "PULLWRIGHT_PERSON_RATE_LIMIT"),
        ("A thread may get", in_thread, settings.thread_rate_limit, "PULLWRIGHT_THREAD_RATE_LIMIT"),
    ):
        if made >= limit:
            raise TooMany(
                f"Rate limit: {who.lower()} {limit} requests in {WINDOW // 60} minutes ({variable}). "
                "This one was not taken. Send it again later."
            )
