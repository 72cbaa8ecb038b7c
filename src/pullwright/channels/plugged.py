"""A plug-in's channel, with all that the service asks of one."""

import asyncio
import hashlib
import logging
from collections.abc import Mapping
from typing import Any

from pullwright.channels.base import Briefing, Channel, Item, Words
from pullwright.channels.hidden import shown
from pullwright.channels.mentions import Mentions
from pullwright.core import plugins
from pullwright.core.errors import Unavailable
from pullwright.core.settings import Settings
from pullwright.core.text.plain import printable
from pullwright.core.threads.channels import Place, Trigger
from pullwright.core.threads.sources import Private
from pullwright.core.threads.thread import Person, Repository

log = logging.getLogger(__name__)


class PluggedChannel(Channel):
    shows_status = False  # It cannot edit one.

    def __init__(self, theirs: plugins.Channel, settings: Settings) -> None:
        self.name, self._theirs, self._mentions = theirs.name, theirs, Mentions(settings.mention_tags)

    def verify(self, headers: Mapping[str, str], body: bytes) -> bool:
        try:
            return self._theirs.verify(headers, body) is True
        except Exception as error:  # as for a header that is missing
            log.warning("%s could not verify a delivery (%s)", self.name, type(error).__name__)
            return False

    def parse(self, headers: Mapping[str, str], payload: Mapping[str, Any]) -> Trigger | None:
        if not (said := self._theirs.parse(payload)):
            return None
        fields = {key: printable(str(value or "")) for key, value in vars(said).items()}
        place = self._place(fields.pop("conversation"))
        key, person, text = f"{place.key} {fields.pop('id')}", fields.pop("person"), fields.pop("text")
        return Trigger(key=key, place=place, person=person, text=text, details=fields)

    async def read(self, trigger: Trigger) -> Words:
        return await asyncio.to_thread(self._mentions.in_markdown, trigger.text)

    async def admit(self, trigger: Trigger) -> Person:
        details = trigger.details
        return Person(name=details["name"] or trigger.person, email=details["email"] or f"someone@{self.name}.invalid")

    async def brief(self, briefing: Briefing) -> None:
        details, place = briefing.trigger.details, briefing.trigger.place
        briefing.title, briefing.repository = details["title"], details["repository"] or None
        briefing.private.append(Private(what="a conversation that may be private"))
        text = f"{details['title']}\n\n{shown(details['context'])}"
        briefing.add(
            [Item(hashlib.sha256(text.encode()).hexdigest(), f"{self.name} {place.address['conversation']}", text)]
        )

    async def post(self, place: Place, mark: str, markdown: str, *, again: bool) -> str:
        conversation = place.address["conversation"]
        try:
            if not (again and await self._theirs.has_posted(conversation, mark)):
                await self._theirs.post(conversation, markdown, mark)
        except Exception as error:
            raise Unavailable(f"{self.name} did not take a reply: {type(error).__name__}: {error}") from error
        return mark

    async def find(self, name: str, repository: Repository) -> Place:
        return self._place(name)

    def _place(self, conversation: str) -> Place:
        return Place(channel=self.name, key=f"{self.name}:{conversation}", address={"conversation": conversation})

    async def examine(self) -> str:
        return f"a plug-in, at /webhooks/{self.name}"
