"""Adds to a person's message the issues that it names, as far as that person may read them.

They are read before the message is stored, so that the model gets the same text however often a run starts over.
"""

import asyncio
import functools
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TypeVar

from pullwright.channels.base import Channel, Item, Reader, sources_in
from pullwright.channels.linked_images import with_images
from pullwright.channels.quoting import LONGEST_ITEM, as_context
from pullwright.channels.registry import CHANNELS
from pullwright.core.access.identity import OPERATOR
from pullwright.core.errors import ChannelError, ForgeError, Unavailable, UsageError
from pullwright.core.text.plain import as_data, clip
from pullwright.core.text.spoken import spoken_in_markdown
from pullwright.core.threads.channels import Place
from pullwright.core.threads.thread import Message, Sender, Thread
from pullwright.forges.registry import Forges
from pullwright.identity.linking import Linking
from pullwright.store.store import Store

MOST_ISSUES = 3  # for one message
LONGEST_ISSUE = 30_000  # with its comments
SECONDS = 15  # for one message, with the images
RETRY_SECONDS = 0.5

T = TypeVar("T")


def may_name_an_issue(text: str) -> bool:
    """A quick test, which spares most tasks the channels' imports."""
    return bool(re.search(r"(?:[#!]|\w-|/(?:issues|[\w-]{0,9}(?:pull|request)s?)/)[1-9]", text))


class NamedIssues:
    def __init__(self, store: Store, forges: Forges, channels: Sequence[Channel]) -> None:
        self._forges, self._store, self._channels = forges, store, channels

    async def add_to(
        self,
        message: Message,
        thread: Thread,
        *,
        spoken: str | None = None,
        reports_to: Place | None = None,
        patient: bool = False,
    ) -> Message:
        """What the thread has been given already is not given again. If `patient`, an outage raises `Unavailable`."""
        sources = message.sources or message.assumed_sources()
        message = message.model_copy(update={"sources": sources})
        if not (message.sender and may_name_an_issue(message.text)):
            return message
        text, sender, attempts = _spoken(message) if spoken is None else spoken, message.sender, _Attempts(patient)
        earlier = await self._store.messages(thread.id)
        places = [thread.origin, reports_to, message.place, *(each.place for each in earlier)]

        async def read(channel: Channel, name: str) -> Sequence[Item]:
            return await channel.issue(name, thread, await self._reader(sender, await self._is_public(thread, places)))

        def search(channel: Channel) -> Callable[[], Awaitable[Sequence[str]]]:
            return functools.partial(channel.issues_in, text, thread, message.place)

        searches = {f"What the request names in {each.name.title()}": search(each) for each in self._channels}
        found = await attempts.make(searches, share=1 / 3)
        named = [(channel, name) for channel, names in zip(self._channels, found, strict=True) for name in names]
        if len(named) > MOST_ISSUES:
            attempts.unread.append(f"Only {MOST_ISSUES} of the {len(named)} issues that the request names were read.")
        readings = {name: functools.partial(read, channel, name) for channel, name in named[:MOST_ISSUES]}
        told = "".join(each.context for each in earlier)
        for (channel, _), items in zip(named, await attempts.make(readings, share=2 / 3), strict=False):
            if news := [each for each in items if as_data(each.source, clip(each.text, LONGEST_ITEM)) not in told]:
                context = f"{message.context}\n{as_context(news, LONGEST_ISSUE)}".strip()
                sources += sources_in(news)
                message = message.model_copy(update={"context": context, "sources": sources})
                message = await with_images(message, channel, news, attempts.left())
        return message.model_copy(update={"unread": (*message.unread, *attempts.unread)})

    async def _is_public(self, thread: Thread, places: Sequence[Place | None]) -> bool:
        """Whatever is hosted counts as public, unless its forge knows better."""
        if thread.repository.forge == "remote":
            return True
        hosted = {(each.channel, each.repository.lower()) for each in places if each and each.repository}
        if thread.repository.is_on_a_forge:
            hosted.add((thread.repository.forge, thread.repository.address.lower()))
        try:
            return not all([await self._forges[forge].is_private(name, once=True) for forge, name in sorted(hosted)])
        except (ForgeError, UsageError) as error:
            raise Unavailable(str(error), getattr(error, "wait", None)) from None

    async def _reader(self, sender: Sender, in_public: bool) -> Reader:
        people = self._store.people
        person = await Linking(self._store, self._forges).known_as(sender.id)
        account = await people.account(person)
        return Reader(
            is_operator=sender.id in OPERATOR,
            ids=sorted({sender.id, person, *(each.identity for each in await people.links(person))}),
            emails=[*(account.emails if account else ()), *([sender.email] if sender.email_verified else ())],
            forge_number=account.number if account else None,
            in_public=in_public,
        )


class _Attempts:
    """One message's calls to the vendors. They share a deadline, and those that fail are noted in `unread`."""

    def __init__(self, patient: bool) -> None:
        self._patient, self._start = patient, asyncio.get_running_loop().time()
        self.unread: list[str] = []

    def left(self, share: float = 1) -> float:
        return self._start + SECONDS * share - asyncio.get_running_loop().time()

    async def make(self, calls: Mapping[str, Callable[[], Awaitable[Sequence[T]]]], share: float) -> list[Sequence[T]]:
        """All at once, and within a share of the time, so that one stalled vendor does not cost us the other."""
        outcomes = await asyncio.gather(*(self._outcome(each, share) for each in calls.values()))
        for what, outcome in zip(calls, outcomes, strict=True):
            if isinstance(outcome, Unavailable) and self._patient:
                raise outcome
            if isinstance(outcome, ChannelError):
                self.unread.append(f"{what} could not be read. {outcome}")
        return [() if isinstance(each, ChannelError) else each for each in outcomes]

    async def _outcome(self, call: Callable[[], Awaitable[T]], share: float) -> T | ChannelError:
        try:
            async with asyncio.timeout(self.left(share)):
                try:
                    return await call()
                except Unavailable as error:
                    if self._patient or (wait := error.wait or RETRY_SECONDS) >= self.left(share):
                        raise
                await asyncio.sleep(wait)
                return await call()
        except TimeoutError:
            return Unavailable("There was no answer in time.")
        except ChannelError as error:
            return error


def _spoken(message: Message) -> str:
    """A name in a quote is someone else's, and must not be followed with the sender's rights."""
    kind = message.sender and CHANNELS.get(message.sender.id.service)
    return kind.spoken(message.text) if kind else spoken_in_markdown(message.text)
