"""Signing in, with a forge or the one-time link, and signing out."""

import base64
import hashlib
import hmac
import secrets
from urllib.parse import quote, unquote, urlencode

from fastapi import APIRouter, Request, Response

from pullwright.core.errors import NotAllowed, NotFound, PullwrightError, UsageError
from pullwright.core.text.plain import one_line
from pullwright.forges.base import Forge
from pullwright.forges.login import CALLBACK
from pullwright.forges.registry import Forges
from pullwright.identity.logins import SESSION_SECONDS, Logins
from pullwright.service.service import Service
from pullwright.web.pages.rendering import page, see
from pullwright.web.refusals import status_of
from pullwright.web.site import Cookie, on_site
from pullwright.web.viewer import SignedIn

BEGIN = "/dashboard/api/auth/login"
FLOW_SECONDS = 600


def login_routes(service: Service, logins: Logins) -> APIRouter:
    router, settings, forges = APIRouter(), service.settings, service.forges
    session, flow = Cookie("session", settings), Cookie("flow", settings)

    def login_page(target: str, error: PullwrightError | None = None) -> Response:
        # At the address that the forge sends people back to, since that is where the flow's cookie must be.
        begin = f"{settings.dashboard_origin}{BEGIN}?{urlencode({'next': on_site(target)})}"
        ways = {each.title: f"{begin}&forge={each.name}" if n else begin for n, each in enumerate(forges.with_login)}
        status = status_of(error) if error else 200
        return page("login.html", None, status=status, ways=ways, forge=forges.default, error=str(error or ""))

    def callback(request: Request) -> str:
        return (settings.dashboard_origin or f"{request.url.scheme}://{request.url.netloc}") + CALLBACK

    async def entered(request: Request, secret: str, target: str) -> Response:
        await service.store.people.tokens.spend("session", session.read(request))
        session.set(response := see(on_site(target)), secret, SESSION_SECONDS)
        return response

    @router.get("/login")
    async def login(next: str = "/") -> Response:
        return login_page(next)

    @router.get("/login/once")
    async def login_once(request: Request, code: str = "", next: str = "/") -> Response:
        try:
            return await entered(request, await logins.enter_once(code, _browser(request)), next)
        except NotAllowed as error:
            return login_page(next, error)

    @router.get(BEGIN)
    async def begin(request: Request, next: str = "/", forge: str = "") -> Response:
        if not (chosen := _with_login(forges, forge)):
            wanted = forges.get(forge) or forges.default
            raise NotFound(f"Signing in with {wanted.title} needs {wanted.login.needs}.")
        verifier = secrets.token_hex(32)
        challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
        response = see(chosen.login.authorize_url(callback(request), _state(chosen, verifier), challenge))
        flow.set(response, f"{chosen.name}.{verifier}.{quote(on_site(next), safe='')}", FLOW_SECONDS)
        return response

    @router.get(CALLBACK)
    async def come_back(request: Request, code: str = "", state: str = "") -> Response:
        name, _, rest = unquote(flow.read(request)).partition(".")
        forge, (verifier, _, target) = _with_login(forges, name), rest.partition(".")
        if not (forge and verifier and hmac.compare_digest(state.encode(), _state(forge, verifier).encode())):
            return login_page("/", UsageError("That sign-in did not begin in this browser, or is too old. Try again."))
        try:
            if not code:
                raise NotAllowed(f"{forge.title} did not sign you in. Try again, and authorize the app there.")
            secret = await logins.enter_by_oauth(forge, code, callback(request), verifier, _browser(request))
            response = await entered(request, secret, target)
        except PullwrightError as error:
            response = login_page(target, error)
        flow.clear(response)
        return response

    @router.post("/logout")
    async def logout(viewer: SignedIn) -> Response:
        await service.store.people.tokens.revoke(viewer.id, id=viewer.token_id)
        session.clear(response := see("/login"))
        return response

    return router


def _with_login(forges: Forges, name: str) -> Forge | None:
    """With no name, the first."""
    return next((each for each in forges.with_login if name in ("", each.name)), None)


def _state(forge: Forge, verifier: str) -> str:
    """It ties the forge's answer to the browser that holds the cookie, and gives the verifier away to nobody."""
    return hashlib.sha256(f"state {forge.name} {verifier}".encode()).hexdigest()


def _browser(request: Request) -> str:
    """By which a person tells their sessions apart."""
    agent = request.headers.get("user-agent", "")
    browsers = (("Edg/", "Edge"), ("Firefox/", "Firefox"), ("Chrome/", "Chrome"), ("Safari/", "Safari"))
    name = next((name for mark, name in browsers if mark in agent), one_line(agent, 40) or "A browser")
    system = next((each for each in ("Android", "iPhone", "iPad", "Windows", "Mac", "Linux") if each in agent), None)
    return f"{name} on {system}" if system else name
