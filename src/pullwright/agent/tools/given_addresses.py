"""Where an address came from. One that the model did not compose can carry nothing out, so `fetch_url` takes it."""

import asyncio
import contextlib
import hashlib
import re
from collections.abc import Awaitable, Callable, Iterable

import httpx

from pullwright.core.access.identity import Identity
from pullwright.core.text.links import addresses_in, addresses_said
from pullwright.core.threads.thread import Message
from pullwright.sandboxes.egress.places import decoded_text, led_to
from pullwright.store.store import Store

MOST_KEPT = 20_000  # the latest, for each thread
_NAME = "addresses"
_LINK = re.compile(r"\]\(((?:[^\s()]|\([^\s()]{0,200}\)){1,2000})")


def links_on(page: httpx.URL, text: str, composed: httpx.URL | None) -> list[httpx.URL]:
    """A page whose address the model has `composed` may repeat it. With a query, it may do so in any disguise."""
    links = _parsed([*_LINK.findall(text), *addresses_in(text)], page)
    if not composed:
        return [page, *links]
    return [] if composed.query or composed.userinfo else led_to(composed, map(str, links))


def links_found(query: str, text: str) -> list[httpx.URL]:
    """In the results of a search, but for any that repeats the query, or that the query spells out."""
    sent = decoded_text(query)

    def is_echo(url: httpx.URL) -> bool:
        spelt = decoded_text(str(url.copy_with(fragment=None))).partition("://")[2].rstrip("/")
        return spelt in sent or sent in decoded_text(url.query.decode("ascii").replace("+", " "))

    return [each for each in _parsed(addresses_in(text)) if not is_echo(each)]


def written_in(message: Message) -> list[httpx.URL]:
    """By someone who may steer. An approval may hold the model's own plan, edited."""
    if not message.sender or message.ours or message.approval:
        return []
    return _parsed(addresses_said(message.text))


def _parsed(links: Iterable[str], page: httpx.URL | None = None) -> list[httpx.URL]:
    urls = []
    for link in links:
        with contextlib.suppress(httpx.InvalidURL, ValueError):
            urls.append(page.join(link) if page else httpx.URL(link))
    return urls


def _digest(url: httpx.URL) -> str:
    """Of all that is sent, which a fragment is not."""
    return hashlib.sha256(b" ".join([url.raw_scheme, url.userinfo, url.netloc, url.raw_path])).hexdigest()[:24]


class GivenAddresses:
    """Kept apart from the conversation, so that neither a compaction nor a restart loses any."""

    def __init__(self, store: Store, thread_id: str, may_steer: Callable[[Identity], Awaitable[bool]]) -> None:
        self._store, self._thread, self._may_steer = store, thread_id, may_steer
        self._changing = asyncio.Lock()

    async def have(self, address: str) -> bool:
        if not (urls := _parsed([address])):
            return False
        if (digest := _digest(urls[0])) in await self._kept():
            return True
        messages = await self._store.messages(self._thread)
        if await asyncio.to_thread(lambda: any(digest in map(_digest, written_in(each)) for each in messages)):
            return True
        around = (link for each in messages if each.sources for link in each.sources.links)
        authors = {each.author for each in around if digest in map(_digest, _parsed([each.address]))}
        return any([await self._may_steer(each) for each in authors])

    async def add(self, urls: Iterable[httpx.URL]) -> None:
        async with self._changing:
            kept = await self._kept()
            if new := set(map(_digest, urls)).difference(kept):
                await self._store.attachments.remember(self._thread, _NAME, [*kept, *new][-MOST_KEPT:])

    async def _kept(self) -> list[str]:
        return await self._store.attachments.recall(self._thread, _NAME) or []
