"""GitHub does not send a failed delivery again by itself. An App can ask it to."""

import contextlib
import time
from collections import defaultdict
from datetime import datetime
from typing import Any

from pullwright.forges.github.api import GitHubApi
from pullwright.forges.github.channel.client import Refused, translated
from pullwright.forges.github.channel.events import is_wanted
from pullwright.forges.github.channel.signals import is_signal
from pullwright.store.coordination.bookmarks import Bookmarks

KEPT_FOR = 7 * 24 * 3600  # by Enterprise Server; github.com keeps them for 3 days
OVERLAP = 600  # for clocks that differ, and deliveries that are listed late
MOST_ATTEMPTS = 6
_BOOKMARK = "github deliveries"


async def ask_for_missed(api: GitHubApi, bookmarks: Bookmarks) -> None:
    """The bookmark moves only when nothing is missing, so a delivery that fails again is asked for again."""
    started = time.time()
    since = max((await bookmarks.get(_BOOKMARK) or 0) - OVERLAP, started - KEPT_FOR)
    attempts: defaultdict[str, list[Any]] = defaultdict(list)
    with contextlib.suppress(Refused), translated():
        async for page in api.pages(None, "/app/hook/deliveries", once=True):  # the newest first
            for delivery in page:
                event, action = delivery["event"], delivery.get("action")
                if is_wanted(event, action) or is_signal(event, action):
                    attempts[delivery["guid"]].append(delivery)
            if page and datetime.fromisoformat(page[-1]["delivered_at"]).timestamp() < since:
                break
    missed = [
        tries[-1]
        for tries in attempts.values()
        if len(tries) < MOST_ATTEMPTS and not any(200 <= (each.get("status_code") or 0) < 300 for each in tries)
    ]
    asked = 0
    for delivery in sorted(missed, key=lambda each: (each["delivered_at"], each["id"])):
        with contextlib.suppress(Refused), translated():  # It is too old.
            await api.call(None, "POST", f"/app/hook/deliveries/{delivery['id']}/attempts", once=True)
            asked += 1
    if not asked:
        await bookmarks.set(_BOOKMARK, started)
