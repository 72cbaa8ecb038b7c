"""Reads from Slack's conversations what no event brought."""

import asyncio
import collections
import contextlib
import sys
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

import tenacity

from pullwright.channels.absence import Absence, as_asked, is_rate_limit
from pullwright.channels.slack.client import Client, Refused
from pullwright.channels.slack.context import message_key
from pullwright.core.threads.channels import Trigger

# A channel's history has no replies, only the time of each thread's latest. These say which threads are looked at.
THREADS_BEGUN = 14 * 24 * 3600  # before the absence
OURS_ACTIVE = 90 * 24 * 3600
MOST_OF_OURS = 300
# Slack allows 50 calls a minute to each method, and live requests need some of them.
QUICK_CALLS, PAUSE_SECONDS = 40, 2
MOST_WAITS = 5  # for one page
_KINDS = ("public_channel,private_channel", "im", "mpim")  # Each takes scopes of its own.


class LookingBack:
    def __init__(
        self, client: Client, absence: Absence, own_id: str, parse: Callable[[Mapping[str, Any]], Trigger | None]
    ) -> None:
        self._client, self._absence, self._own_id, self._parse = client, absence, own_id, parse
        self._calls = collections.Counter[str]()

    async def read(self) -> None:
        absence, store = self._absence, self._absence.store
        ours: dict[str, list[str]] = {}  # threads, by conversation
        for place in await store.live_places("slack", absence.since - OURS_ACTIVE, MOST_OF_OURS):
            channel, _, thread = place.removeprefix("slack:").partition(":")
            ours.setdefault(channel, []).extend(filter(None, [thread]))
        for kinds in _KINDS:
            with absence.reading(f"The list of Slack's conversations ({kinds})"):
                for each in await self._all("users.conversations", "channels", types=kinds, exclude_archived="true"):
                    ours.setdefault(each["id"], [])
        for place in await store.places("slack"):  # These are known without the scope to list them.
            ours.setdefault(place.split(":")[1], [])
        for channel, threads in ours.items():
            await self._conversation(channel, threads)

    async def _conversation(self, channel: str, ours: list[str]) -> None:
        absence, top = self._absence, []
        with absence.reading(f"Slack's conversation {channel}"):
            oldest = f"{absence.since - THREADS_BEGUN:.6f}"
            top = await self._all("conversations.history", "messages", channel=channel, oldest=oldest)
        latest = {each["ts"]: float(each["latest_reply"]) for each in top if each.get("latest_reply")}
        threads = {each["ts"]: [each] for each in top if each.get("thread_ts", each["ts"]) == each["ts"]}
        stirred = [ts for ts in dict.fromkeys([*ours, *latest]) if latest.get(ts, absence.since) >= absence.since]
        for ts in stirred:
            with absence.reading(f"Slack's thread {message_key(channel, ts)}"):
                await self._thread(channel, ts, threads.pop(ts, []))
        with absence.reading(f"Slack's conversation {channel}"):
            await self._found(channel, [first for [first] in threads.values()])

    async def _thread(self, channel: str, ts: str, messages: list[Any]) -> None:
        """Its first message waits for the replies, which may take it back, unless Slack refuses them for good."""
        since = {"oldest": f"{self._absence.since:.6f}", "inclusive": "true"}
        with contextlib.suppress(Refused):
            messages += await self._all("conversations.replies", "messages", channel=channel, ts=ts, **since)
        await self._found(channel, messages)

    async def _found(self, channel: str, messages: list[Any]) -> None:
        where = {"channel": channel, "channel_type": "im" if channel.startswith("D") else "channel"}
        found = []
        for each in (each for each in messages if float(each["ts"]) >= self._absence.since):
            if each.get("user") == self._own_id:
                place = message_key(channel, each.get("thread_ts") or each["ts"])
                mark = next((block.get("block_id") for block in each.get("blocks") or ()), None)
                self._absence.saw_ours(place, datetime.fromtimestamp(float(each["ts"]), UTC), mark)
            else:
                found.append(self._parse({"event": each | where}))
        await self._absence.found(found)

    async def _all(self, method: str, field: str, **params: str) -> list[Any]:
        return [each async for each in self._client.listed(method, field, params, sys.maxsize, self._page)]

    @tenacity.retry(
        retry=is_rate_limit(), wait=as_asked, stop=tenacity.stop_after_attempt(MOST_WAITS + 1), reraise=True
    )
    async def _page(self, method: str, **params: Any) -> Any:
        self._calls[method] += 1
        await asyncio.sleep(PAUSE_SECONDS if self._calls[method] > QUICK_CALLS else 0)
        page = await self._client.get(method, **params)
        is_stuck = (page.get("response_metadata") or {}).get("next_cursor") == params.get("cursor")
        return page | {"response_metadata": None} if is_stuck else page  # These pages have no other limit.
