"""Decides which of a thread's sources come from someone who may not steer it. Whom we cannot ask about is one."""

import contextlib

from pullwright.core.access.identity import NOBODY, Identity
from pullwright.core.errors import PullwrightError
from pullwright.core.text.plain import named
from pullwright.core.threads.sources import Written
from pullwright.core.threads.thread import Thread
from pullwright.forges.base import Forge
from pullwright.forges.registry import Forges
from pullwright.store.store import Store

MOST_LOOKUPS = 100  # of issues and people, for one push


class Strangers:
    def __init__(self, store: Store, forges: Forges, thread: Thread) -> None:
        self._store = store
        self._forges, self._thread, self._forge = forges, thread, forges.get(thread.repository.forge)
        self._steers: dict[str, bool] = {"": False}
        self._left = MOST_LOOKUPS

    async def first_among(self, written: tuple[Written, ...]) -> str:
        """In words for a reply. Empty if all is by people who may steer, or by us."""
        messages = await self._store.messages(self._thread.id)
        self._steers |= {each.sender.id: True for each in messages if each.sender}
        authors = {each.number: each.author for each in written if each.number and each.author}
        for each in written:
            if each.number and each.number in self._own_numbers():
                continue
            author = each.author or authors.get(each.number) or await self._author_of(each.number)
            if author not in self._steers:
                self._steers[author] = await self._may_steer(author)
            if not self._steers[author]:
                return f"{each.what} by {named(author.id)}" if self._forges.get(author.service) else each.what
        return ""

    async def is_a_person_who_steers(self, author: Identity) -> bool:
        """Not our own App, whose words may be the model's."""
        is_a_bot = (forge := self._forges.get(author.service)) and forge.is_a_bot(author.id)
        return not is_a_bot and not await self.first_among((Written(what="text", author=author),))

    def _own_numbers(self) -> set[int]:
        """Our pull request and our plan's issue, in whoever's name they were opened."""
        thread = self._thread
        opened = "" if thread.adopted else (thread.pull_request or "").rpartition("/")[2]
        return {int(opened) if opened.isdigit() else 0, (thread.plan and thread.plan.issue) or 0}

    async def _author_of(self, number: int) -> Identity:
        with contextlib.suppress(PullwrightError):
            if number and (forge := self._one_more_lookup()):
                issue = await forge.issue(self._thread.repository.address, number)
                return Identity.of(forge.name, issue.author.casefold()) if issue and issue.author else NOBODY
        return NOBODY

    async def _may_steer(self, author: Identity) -> bool:
        service, login = author.service, author.id
        if not (theirs := self._forges.get(service)):  # Its channel has vouched for them.
            link = await self._store.people.link(author)
            if not (link and link.person):
                return not self._forges.needs_linking
            return not self._forge or await self._may_steer(link.person)
        with contextlib.suppress(PullwrightError):
            if self._one_more_lookup() is theirs and await theirs.may_write(self._thread.repository.address, login):
                return True
        return await theirs.is_our_bot(login)

    def _one_more_lookup(self) -> Forge | None:
        self._left -= 1
        return self._forge if self._left >= 0 else None
