"""A person's API tokens, sessions and linked accounts, and the admin's view of who is who."""

from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Form, Response

from pullwright.core.access.identity import Identity
from pullwright.core.errors import NotFound, UsageError
from pullwright.core.text.plain import one_line
from pullwright.identity.linking import Linking
from pullwright.service.service import Service
from pullwright.web.pages.rendering import page, see
from pullwright.web.viewer import Admin, SignedIn, Viewer

Text = Annotated[str, Form()]
TOKENS, ACCOUNTS, TEAM = "/settings/tokens", "/settings/accounts", "/settings/mappings"
LIFETIMES = {"30": "In 30 days", "90": "In 90 days", "365": "In a year", "never": "Never"}
MOST_TOKENS = 50


def account_routes(service: Service) -> APIRouter:
    router, people, linking = APIRouter(), service.store.people, Linking(service.store, service.forges)

    async def tokens_page(viewer: Viewer, status: int = 200, **typed: Any) -> Response:
        values = {
            "tokens": await people.tokens.held_by("token", viewer.id),
            "sessions": await people.tokens.held_by("session", viewer.id),
            "lifetimes": LIFETIMES.items(),
            "day": _day,
        }
        blank = {"name": "", "days": "90", "error": "", "made": ""}
        return page("settings/tokens.html", viewer, status=status, **values, **blank | typed)

    async def team_page(viewer: Viewer, status: int = 200, **typed: str) -> Response:
        values = {"links": await people.links(), "accounts": await people.accounts()}
        blank = {"identity": "", "login": "", "error": ""}
        return page("settings/mappings.html", viewer, status=status, **values, **blank | typed)

    @router.get(TOKENS)
    async def tokens(viewer: SignedIn) -> Response:
        return await tokens_page(viewer)

    @router.post(TOKENS)
    async def make_token(viewer: SignedIn, name: Text = "", days: Text = "90") -> Response:
        if not (label := one_line(name, 80).strip()):
            error = "Give the token a name, so that you know what revoking it would stop."
        elif days not in LIFETIMES:
            error = "Choose when the token expires."
        elif len(await people.tokens.held_by("token", viewer.id)) >= MOST_TOKENS:
            error = f"You have {MOST_TOKENS} tokens. Revoke one first."
        else:
            seconds = None if days == "never" else int(days) * 86400
            return await tokens_page(viewer, made=await people.tokens.issue("token", viewer.id, seconds, label))
        return await tokens_page(viewer, 400, name=name, days=days, error=error)

    @router.post(f"{TOKENS}/revoke")
    async def revoke(viewer: SignedIn, id: Text = "") -> Response:
        if not (id.isalnum() and await people.tokens.revoke(viewer.id, id=id)):
            raise NotFound("You have no such token or session. Reload the page.")
        return see(TOKENS)

    @router.get(ACCOUNTS)
    async def accounts(viewer: SignedIn) -> Response:
        return page("settings/accounts.html", viewer, links=await people.links(viewer.id), tag=service.settings.tag)

    @router.post(f"{ACCOUNTS}/unlink")
    async def unlink(viewer: SignedIn, identity: Text = "") -> Response:
        await linking.unlink(viewer, Identity(identity))
        return see(ACCOUNTS)

    @router.get("/link")
    async def offer(viewer: SignedIn, code: str = "") -> Response:
        """Opening it changes nothing, since anyone can get a person to open a link."""
        return page("link.html", viewer, offer=await linking.offered(viewer, code), code=code)

    @router.post("/link")
    async def confirm(viewer: SignedIn, code: Text = "") -> Response:
        await linking.confirm(viewer, code)
        return see(ACCOUNTS)

    @router.get(TEAM)
    async def team(viewer: Admin) -> Response:
        return await team_page(viewer)

    @router.post(TEAM)
    async def map_person(viewer: Admin, identity: Text = "", login: Text = "") -> Response:
        try:
            await linking.assign(viewer, Identity(identity.strip()), login)
        except UsageError as error:
            return await team_page(viewer, 400, identity=identity, login=login, error=str(error))
        return see(TEAM)

    @router.post(f"{TEAM}/unlink")
    async def unmap(viewer: Admin, identity: Text = "") -> Response:
        await linking.assign(viewer, Identity(identity.strip()), None)
        return see(TEAM)

    @router.post(f"{TEAM}/revoke")
    async def sign_out(viewer: Admin, person: Text = "") -> Response:
        if not (person.isprintable() and await people.account(Identity(person))):
            raise NotFound("Nobody of that name has signed in. Reload the page.")
        await service.store.audit.record(viewer.id, f"Revoked the sessions and tokens of {person}")
        await people.tokens.revoke(Identity(person))
        return see(TEAM)

    return router


def _day(seconds: float) -> str:
    at = datetime.fromtimestamp(seconds, UTC)
    return f"{at:%b} {at.day}, {at.year}"
