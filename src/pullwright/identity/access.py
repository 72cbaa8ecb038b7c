"""What a person may see and steer. Their forge decides, and its answers are kept for a few minutes."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pullwright.core.access.admins import may_observe
from pullwright.core.access.identity import OPERATOR, Identity
from pullwright.core.access.people import Permission
from pullwright.core.errors import ForgeError, NotAllowed, Unavailable, UsageError
from pullwright.core.text.plain import one_line
from pullwright.core.threads.thread import Person, Repository, Sender
from pullwright.forges.base import Forge
from pullwright.forges.registry import Forges
from pullwright.store.store import Store
from pullwright.workflows.publishing.grants import Grants

T = TypeVar("T")
CALLS_AT_ONCE = 8


class Access:
    def __init__(self, store: Store, forges: Forges) -> None:
        self.settings, self.store, self.forges = forges.settings, store, forges
        self._answers: dict[tuple[str, str], tuple[float, asyncio.Future[Any]]] = {}
        self._room, self._next_sweep = asyncio.Semaphore(CALLS_AT_ONCE), 0.0

    async def permission(self, person: Identity, key: str) -> Permission:
        forge, (host, _, name) = self.forges[person.service], key.partition("/")
        if host != forge.host or forge.name_in(name) != name:
            return "none"  # A folder, or another host, which must not get their token.
        grants = Grants(self.store, forge)

        async def ask() -> Permission:
            permission, number = await grants.call(person, lambda token: forge.login.permission(token, name))
            await forge.moves.refresh()
            if number and (ours := forge.repository(name)).id not in (None, number):
                await forge.identified(ours)  # The name has passed to another repository, which has none of ours.
                return "none"
            return permission

        return await self.remembered(person, f"{key} {forge.repository(name).id}", ask)

    async def remembered(self, person: Identity, question: str, ask: Callable[[], Awaitable[T]]) -> T:
        """Those who ask at once share one call. A failure is not kept, and lets nobody in."""

        async def in_turn() -> T:
            async with self._room:
                return await ask()

        now, key = time.monotonic(), (person, question)
        until, answer = self._answers.get(key, (0, None))
        if not answer or (answer.done() and (until <= now or answer.cancelled() or answer.exception())):
            self._sweep(now)
            answer = asyncio.ensure_future(in_turn())
            self._answers[key] = now + self.settings.access_seconds, answer
        found: T = await asyncio.shield(answer)
        return found

    def _sweep(self, now: float) -> None:
        if now >= self._next_sweep:
            self._next_sweep = now + self.settings.access_seconds
            self._answers = {each: kept for each, kept in self._answers.items() if kept[0] > now or not kept[1].done()}

    def forget(self, person: Identity) -> None:
        self._answers = {key: kept for key, kept in self._answers.items() if key[0] != person}


@dataclass(frozen=True)
class Viewer:
    """Whoever sent one request. Being an admin opens the team's settings, but no more repositories."""

    id: Identity
    name: str
    is_admin: bool
    sender: Sender
    author: Person | None  # None for the operator, whom each repository's forge names
    access: Access = field(repr=False)
    csrf: str = field(default="", repr=False)  # empty for a bearer token
    token_id: str = ""
    shown: set[str] = field(default_factory=set)  # the keys that it was allowed, which the guard asks about again
    unchecked: set[str] = field(default_factory=set)  # those that `readable` left out, since the forge did not answer

    @property
    def is_operator(self) -> bool:
        return self.id in OPERATOR

    @property
    def forge(self) -> Forge:
        """The one that they have signed in with. For the operator, the default one."""
        return self.access.forges.get(self.id.service) or self.access.forges.default

    @property
    def may_observe(self) -> bool:
        return self.is_operator or may_observe(self.sender, self.access.settings)

    @property
    def signature(self) -> str:
        return self.sender.signed(self.name)

    async def may_read(self, repository: Repository | str) -> bool:
        """It takes a repository or its key."""
        return await self._permission(repository) != "none"

    async def may_steer(self, repository: Repository | str) -> bool:
        return await self._permission(repository) == "write"

    async def readable(self, keys: Collection[str] | None = None) -> list[str] | None:
        """For a filter on `threads.repository`. None means every one, and an empty list none."""
        if self.is_operator:
            return None
        keys = await self.access.store.listing.repositories() if keys is None else keys

        async def is_readable(key: str) -> bool:
            try:
                return await self.may_read(key)
            except (ForgeError, Unavailable):
                self.unchecked.add(key)
                return False

        allowed = await asyncio.gather(*map(is_readable, keys))
        return [key for key, yes in zip(keys, allowed, strict=True) if yes]

    async def check_steers(self, repository: Repository) -> None:
        if not await self.may_steer(repository):
            forge = self.access.forges.nearest(repository)
            raise NotAllowed(f"This needs write permission on {repository.address}. Ask its admins on {forge.title}.")

    async def locate(self, given: str | None) -> Repository:
        """The repository that they name for new work, or else the team's."""
        forges, default = self.access.forges, self.access.settings.team_repo
        if not (named := given or default):
            raise UsageError("Give `repo`, or set PULLWRIGHT_DEFAULT_REPO.")
        if self.is_operator:
            return await forges.locate(named)
        forge, path = forges.split(given or "")
        if given and ("://" in given or not forge.name_in(path)):
            raise UsageError(f"'{one_line(given, 80)}' is not a repository on {forge.title}. Write it as owner/name.")
        # A folder may be called owner/name too, so their words never go to `locate`.
        repository = forge.repository(name) if (name := forge.name_in(path)) else await forges.locate(named)
        if not repository.is_on_a_forge:
            raise UsageError(f"The default repository is not on {forge.title}. Give `repo`, as owner/name.")
        await self.check_steers(repository)
        if (now := await forges.identified(repository)).key != repository.key:
            await self.check_steers(now)
        return now

    async def _permission(self, repository: Repository | str) -> Permission:
        if self.is_operator:
            return "write"
        key = repository if isinstance(repository, str) else repository.key
        if (permission := await self.access.permission(self.id, key)) != "none":
            self.shown.add(key)
        return permission
