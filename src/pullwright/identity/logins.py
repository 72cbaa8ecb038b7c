"""Who may sign in, and whose a session or a token is."""

import hmac
from typing import Literal

from pullwright.core.access.admins import is_admin
from pullwright.core.access.identity import API_TOKEN, TERMINAL, Identity
from pullwright.core.access.people import Account, SignedOut
from pullwright.core.errors import NotAllowed, UsageError
from pullwright.core.text.plain import one_line
from pullwright.core.threads.thread import Sender
from pullwright.forges.base import Forge
from pullwright.forges.registry import Forges
from pullwright.identity.access import Access, Viewer
from pullwright.store.store import Store
from pullwright.workflows.publishing.grants import Grants

SESSION_SECONDS = 30 * 24 * 3600
LINK_SECONDS = 3600


class Logins:
    def __init__(self, store: Store, forges: Forges) -> None:
        self._settings, self._store, self._forges = forges.settings, store, forges
        self._access, self._tokens = Access(store, forges), store.people.tokens

    async def one_time_link(self, origin: str) -> str:
        """It signs in the operator, and ends any earlier link."""
        await self._tokens.revoke(TERMINAL, kind="login")
        code = await self._tokens.issue("login", TERMINAL, LINK_SECONDS)
        return f"{self._settings.dashboard_origin or origin}/login/once?code={code}"

    async def enter_once(self, code: str, label: str) -> str:
        """Returns a session's secret, as does the next."""
        if not await self._tokens.spend("login", code):
            raise NotAllowed("That link has been used, or has expired. `pullwright login` prints a new one.")
        return await self._tokens.issue("session", TERMINAL, SESSION_SECONDS, label)

    async def enter_by_oauth(self, forge: Forge, code: str, callback: str, verifier: str, label: str) -> str:
        grant = await forge.login.exchange(code=code, redirect_uri=callback, code_verifier=verifier)
        if not grant:
            raise UsageError(f"{forge.title}'s code has been used, or has expired. Sign in again.")
        account = await forge.login.account(grant.token)
        await self._admit(forge, account, grant.token)
        await Grants(self._store, forge).keep(account, grant)
        self._access.forget(account.id)
        await self._store.triggers.release()  # Their address may be the one that a request waits for.
        return await self._tokens.issue("session", account.id, SESSION_SECONDS, label)

    async def by_token(self, token: str) -> Viewer:
        ours = self._settings.api_token
        if ours and hmac.compare_digest(token.encode(), ours.get_secret_value().encode()):
            return self._operator(API_TOKEN, "the API's user")
        return await self._holder("token", token)

    async def by_session(self, secret: str) -> Viewer:
        return await self._holder("session", secret, hmac.new(secret.encode(), b"csrf", "sha256").hexdigest())

    async def _holder(self, kind: Literal["session", "token"], secret: str, csrf: str = "") -> Viewer:
        """Raises `SignedOut`, or `NotAllowed` for someone who has left the organization."""
        found = await self._tokens.find(kind, secret)
        if found and found.holder == TERMINAL:
            return self._operator(TERMINAL, "Operator", csrf, found.id)
        forge = found and self._forges.get(found.holder.service)
        if not (
            found and forge and forge.login.configured and (known := await self._store.people.account(found.holder))
        ):
            raise SignedOut
        grants = Grants(self._store, forge)

        async def standing(token: str) -> Account:
            if (account := await forge.login.account(token)).id != known.id:
                raise SignedOut(f"Your login on {forge.title} has changed. Sign in to the dashboard again.")
            await self._admit(forge, account, token)
            return account

        account = await self._access.remembered(known.id, "standing", lambda: grants.call(known.id, standing))
        sender, name = self._sender(account), one_line(account.author.name, 80)
        admin = is_admin(sender, self._settings)
        return Viewer(account.id, name, admin, sender, account.author, self._access, csrf, found.id)

    def _operator(self, id: Identity, name: str, csrf: str = "", token_id: str = "") -> Viewer:
        sender = Sender(id=id)
        return Viewer(id, name, is_admin(sender, self._settings), sender, None, self._access, csrf, token_id)

    async def _admit(self, forge: Forge, account: Account, token: str) -> None:
        owners = forge.allowed_owners
        if is_admin(self._sender(account), self._settings) or account.id.id in map(str.lower, owners):
            return
        for owner in owners:
            if await forge.login.is_member(token, owner):
                return
        if not (owners or self._settings.configured_admins):
            raise NotAllowed(nobody_allowed(forge))
        raise NotAllowed(
            f"{forge.title} does not show {account.id.id} as a member of an organization that may "
            f"sign in here. Ask the operator to check {forge.owners_setting}, and that the App may read that "
            "organization's members."
        )

    def _sender(self, account: Account) -> Sender:
        """A sender has one address, so it is the one that the operator has listed, if any is."""
        listed = [*self._settings.configured_admins, *self._settings.observability_authorized_emails]
        emails = [*(each for each in map(str.lower, listed) if each in account.emails), *account.emails]
        return Sender(id=account.id, email=next(iter(emails), ""))


def nobody_allowed(forge: Forge) -> str:
    return f"Nobody may sign in yet. The operator must set {forge.owners_setting} or CONFIGURED_ADMINS."
