"""Adds to a person's message the issues that it names, as far as that person may read them.

They are read before the message is stored, so that the model gets the same text however often a run starts over.
"""

import asyncio
import contextlib
import re
from collections.abc import Iterator, Sequence

from pullwright.core.errors import ChannelError
from pullwright.core.people import OPERATOR
from pullwright.core.text import as_data, clip
from pullwright.core.threads import Message, Sender, Thread
from pullwright.engine.channel import Channel, Item, Reader
from pullwright.engine.context import LONGEST_ITEM, as_context
from pullwright.engine.linked_images import with_images
from pullwright.engine.linking import Linking
from pullwright.workflows.services import Services

MOST_ISSUES = 3  # for one message
LONGEST_ISSUE = 30_000  # with its comments
SECONDS = 15
_CODE = re.compile(r"(?s)```.*?```|`[^`\n]*`")


def may_name_an_issue(text: str) -> bool:
    """A quick test, which spares most tasks the channels' imports."""
    return bool(re.search(r"(?:#|\w-|/issues/|/pull/)[1-9]", text))


class NamedIssues:
    def __init__(self, services: Services, channels: Sequence[Channel]) -> None:
        self._services, self._store, self._channels = services, services.store, channels

    async def add_to(self, message: Message, thread: Thread) -> Message:
        """What the thread has been given already is not given again."""
        if not (message.sender and may_name_an_issue(text := _CODE.sub(" ", message.text))):
            return message
        reader, unread = await self._reader(message.sender), list[str]()
        named: list[tuple[Channel, str]] = []
        for channel in self._channels:
            with _noting(unread, f"What the request names in {channel.name.title()}"):
                async with asyncio.timeout(SECONDS):
                    named += [(channel, name) for name in await channel.issues_in(text, thread, message.place)]
        if len(named) > MOST_ISSUES:
            unread.append(f"Only {MOST_ISSUES} of the {len(named)} issues that the request names were read.")
        told = "".join(each.context for each in await self._store.messages(thread.id))
        for channel, name in named[:MOST_ISSUES]:
            items: Sequence[Item] = ()
            with _noting(unread, name):
                async with asyncio.timeout(SECONDS):
                    items = await channel.issue(name, thread, reader)
            if news := [each for each in items if as_data(each.source, clip(each.text, LONGEST_ITEM)) not in told]:
                context = f"{message.context}\n{as_context(news, LONGEST_ISSUE)}".strip()
                message = await with_images(message.model_copy(update={"context": context}), channel, news)
        return message.model_copy(update={"unread": (*message.unread, *unread)})

    async def _reader(self, sender: Sender) -> Reader:
        people = self._store.people
        person = await Linking(self._services).known_as(sender.id)
        account = await people.account(person)
        channel, _, member = sender.id.partition(":")
        # Someone let in from another Slack workspace has whatever address that workspace gives them.
        vouched = channel == "slack" and member not in self._services.settings.slack_allowed_users
        return Reader(
            is_operator=sender.id in OPERATOR,
            ids=sorted({sender.id, person, *(each.identity for each in await people.links(person))}),
            emails=[*(account.emails if account else ()), *([sender.email] if vouched and sender.email else ())],
            github_number=account.number if account else None,
        )


@contextlib.contextmanager
def _noting(unread: list[str], what: str) -> Iterator[None]:
    try:
        yield
    except (ChannelError, TimeoutError) as error:
        unread.append(f"{what} could not be read. {str(error) or f'There was no answer in {SECONDS} seconds.'}")
