"""Follows a repository through a rename or a transfer. It is known by its forge's id, since a name can pass on.

All that is stored under a key belongs to one repository, and the register says which. When that one has another name,
all of it goes to the new key. When it cannot be found and another has its name, all of it is set aside, under a name
that no repository can have.
"""

import contextlib
import itertools
import logging
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from pullwright.core.errors import ForgeError, UsageError
from pullwright.core.threads.thread import ASIDE, ForgeId, Repository
from pullwright.store.repositories.register import Repositories

if TYPE_CHECKING:
    from pullwright.forges.base import Forge

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Described:
    id: ForgeId
    name: str  # its present one
    created_at: datetime | None


class Lost(UsageError):
    """A repository cannot be found, and another has its name."""


class Moves:
    def __init__(self, forge: "Forge", register: Repositories) -> None:
        self._forge, self._register = forge, register
        self._known: dict[str, Repository] = {}
        self._not_found: set[str] = set()  # keys in use for which the forge has given no id

    async def refresh(self) -> None:
        self._known = await self._register.all()

    def recall(self, repository: Repository) -> Repository:
        """What the register had under its key when it was last read."""
        if known := self._known.get(repository.key):
            return known.model_copy(update={"forge": repository.forge, "address": repository.address})
        if not any(repository.key in each.earlier for each in self._known.values()):
            return repository
        taken = {each.storage for each in self._known.values()}  # It must not get the last holder's mirror.
        free = next(name for n in itertools.count(2) if (name := f"{repository.key} {n}") not in taken)
        return repository.model_copy(update={"stored_as": free})

    def by_name(self, name: str) -> Repository:
        return self.recall(Repository(forge=self._forge.name, address=name, key=self._key(name)))

    def by_id(self, number: ForgeId | None) -> Repository | None:
        return next(iter(self._with_id(number)), None)

    def last_called(self, name: str) -> Repository:
        """The one that has this name, or else had it, as far as we know."""
        had = [each for each in self._known.values() if self._key(name) in each.earlier]
        return self.by_name(name) if self._key(name) in self._known or not had else had[-1]

    async def unidentified(self) -> list[Repository]:
        """Those for which something is stored with no id, as release c0161c3 stored everything."""
        keys = await self._register.in_use() - self._known.keys() - self._not_found
        return [self.by_name(key.partition("/")[2]) for key in sorted(keys) if key.startswith(self._key(""))]

    async def identify(self, name: str) -> Repository:
        """The repository that answers to this name now, under its present one."""
        await self.refresh()
        key, found = self._key(name), await self._forge.describe(name, once=True)
        if not found:  # An App loses sight of the old name in a transfer.
            self._not_found.add(key)
            return await self.follow(known) if (known := self._known.get(key)) else self.by_name(name)
        await self._learn(key, found)
        return self.by_name(name if self._key(found.name) == key else found.name)

    async def follow(self, repository: Repository, *, once: bool = True) -> Repository:
        """This very repository, under its present name. Raises `Lost`."""
        await self.refresh()
        known = self._known.get(repository.key)
        if repository.id and not (known and known.id == repository.id):
            known = self.by_id(repository.id) or repository
        if not (known and known.id):
            if repository.is_aside:
                raise Lost(_gone(repository))
            return repository
        holder = None if known.is_aside else await self._forge.describe(known.address, once=once)
        found = holder if holder and holder.id == known.id else await self._forge.describe(str(known.id), once=once)
        if holder and not found:
            await self._learn(known.key, holder)
        if not found and (holder or known.is_aside):
            raise Lost(_gone(known))
        if found and self._key(found.name) != known.key:
            await self._settle(found)
            known = self.by_name(found.name)
        address = repository.address if known.key == repository.key else known.address
        return known.model_copy(update={"address": address, "stored_as": repository.storage})

    async def move(self, old: Repository, new: Repository, only: Collection[str] | None = None) -> None:
        earlier = tuple(each for each in dict.fromkeys((*old.earlier, old.key, *new.earlier)) if each != new.key)
        storage = (self._known.get(new.key) or old).storage
        new = new.model_copy(update={"earlier": earlier, "stored_as": storage})
        await self._register.move(old, new, only, self._forge.settings.default_forge)
        await self.refresh()
        log.info("%s is now %s.", old.address, new.address)

    async def _learn(self, key: str, found: Described) -> None:
        """The forge has answered with `found` for the name in this key."""
        if key != self._key(found.name):
            await self._give_id(key, found)
        await self._settle(found)

    async def _settle(self, found: Described) -> None:
        """Store this repository's data under its present name, and move any other's away from that name."""
        key, displaced = self._key(found.name), None
        if (holder := self._known.get(key)) and holder.id not in (None, found.id):
            displaced = await self._make_way(holder)
        await self._set_strangers_aside(key, found)
        for each in [each for each in self._with_id(found.id) if each.key != key]:
            still = None if each.is_aside else await self._forge.describe(each.address, once=True)
            if not (still and still.id == found.id and self._key(still.name) == each.key):
                await self.move(each, self.by_name(found.name).model_copy(update={"id": found.id}))
        await self._give_id(key, found, found.name)
        if displaced:  # Two repositories may have swapped their names.
            with contextlib.suppress(Lost, ForgeError):
                await self.follow(displaced)

    async def _make_way(self, holder: Repository) -> Repository | None:
        """Returns it if it had to be set aside although it exists."""
        found = await self._forge.describe(str(holder.id), once=True)
        if found and self._key(found.name) not in self._known:
            await self._settle(found)
            return None
        aside = await self._set_aside(holder)
        return aside if found else None

    async def _give_id(self, key: str, found: Described, name: str = "") -> None:
        if key in self._known:
            return
        if not name:
            await self._set_strangers_aside(key, found)
        entry = self.by_name(name or key.partition("/")[2]).model_copy(update={"id": found.id})
        await self._register.add(entry)
        await self.refresh()

    async def _set_strangers_aside(self, key: str, found: Described) -> None:
        """A thread with no id is another repository's if it is older than this one, or stands on another history."""
        if key in self._known or not (threads := await self._register.threads(key)):
            return
        strangers = [thread for thread, began, _ in threads if found.created_at and began < found.created_at]
        commit = next((commit for _, _, commit in reversed(threads) if commit), "")
        everything = len(strangers) == len(threads) or (commit and await self._forge.lacks_commit(found.name, commit))
        if everything or strangers:
            await self._set_aside(self.by_name(key.partition("/")[2]), None if everything else strangers)

    async def _set_aside(self, old: Repository, only: Collection[str] | None = None) -> Repository:
        names = (f"{old.address}{ASIDE}{n}" for n in itertools.count(1))
        name = next(each for each in names if self._key(each) not in self._known)
        await self.move(old, self.by_name(name).model_copy(update={"id": old.id}), only)
        return self.by_name(name)

    def _with_id(self, number: ForgeId | None) -> list[Repository]:
        return [each for each in self._known.values() if number and each.id == number and self._forge.hosts(each)]

    def _key(self, name: str) -> str:
        return f"{self._forge.host}/{name.casefold()}"


def _gone(repository: Repository) -> str:
    name = repository.address.partition(ASIDE)[0]
    fix = (
        "If it has moved, give the credentials access to it there."
        if repository.id
        else "If it has moved, continue the thread in a terminal with --repo and the new name."
    )
    return f"{name} is now another repository than the one in which this began, and gets none of its work. {fix}"
