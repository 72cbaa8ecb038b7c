"""Calls a forge as a person. Their token stays in this process: nothing here hands it to git or to a sandbox."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from pullwright.core.access.identity import Identity
from pullwright.core.access.people import Account, Grant, SignedOut
from pullwright.core.errors import ApiError
from pullwright.forges.base import Forge
from pullwright.forges.login import RENEW_BEFORE
from pullwright.store.store import Store

T = TypeVar("T")


class Grants:
    def __init__(self, store: Store, forge: Forge) -> None:
        self._people, self._leases, self._forge, self._settings = store.people, store.leases, forge, forge.settings
        self._withdrawn = f"{forge.title} no longer lets Pullwright act as you. Sign in to the dashboard again."

    async def keep(self, account: Account, grant: Grant) -> None:
        async with self._turn(account.id):
            await self._people.keep(account, grant, self._settings)

    async def call(self, person: Identity, with_token: Callable[[str], Awaitable[T]]) -> T:
        """Raises `SignedOut` if we have no token of theirs that works."""
        grant = await self._people.grant(person, self._settings)
        if not grant:
            raise SignedOut(self._withdrawn)
        if grant.expires and grant.expires - time.time() < RENEW_BEFORE:
            grant = await self._renewed(person, grant)
        for last in (False, True):
            try:
                return await with_token(grant.token)
            except ApiError as error:
                if error.status != 401:
                    raise
            if not last:
                grant = await self._renewed(person, grant)
        raise SignedOut(self._withdrawn)

    async def _renewed(self, person: Identity, stale: Grant) -> Grant:
        # Shielded, since a refresh whose answer is not stored has spent the only refresh token.
        if not (grant := await asyncio.shield(self._renew(person, stale))):
            raise SignedOut(self._withdrawn)
        return grant

    async def _renew(self, person: Identity, stale: Grant) -> Grant | None:
        async with self._turn(person):
            if (grant := await self._people.grant(person, self._settings)) != stale:
                return grant  # Another has renewed it meanwhile.
            proof = {"grant_type": "refresh_token", "refresh_token": stale.refresh}
            grant = await self._forge.login.exchange(**proof) if stale.refresh else None
            await self._people.set_grant(person, grant, self._settings)
            return grant

    def _turn(self, person: Identity) -> contextlib.AbstractAsyncContextManager[None]:
        return self._leases.hold(f"person-{person.id}")
