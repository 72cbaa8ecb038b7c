"""What is decided before any route runs: the host, who asks, the CSRF token, and how large a body may be.

A route needs a login unless it is listed here.
"""

import hmac
from collections.abc import Awaitable, Callable

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pullwright.core.access.people import SignedOut
from pullwright.core.errors import NotAllowed, PullwrightError, UsageError
from pullwright.core.settings import Settings
from pullwright.forges.registry import FORGES
from pullwright.identity.access import Viewer
from pullwright.identity.logins import Logins
from pullwright.web.refusals import API, for_machines, refusal
from pullwright.web.site import HEADERS, Cookie, is_our_host

LARGEST_WEBHOOK = 5 << 20
LARGEST_FROM_A_FORGE = 25 << 20  # the largest that GitHub sends
LARGEST_REQUEST = 1 << 20
PUBLIC = ("/login", "/login/once", "/dashboard/api/auth/login", "/dashboard/api/auth/callback", "/favicon.ico")
STATIC = "/static/"

Identify = Callable[[], Awaitable[Viewer]]


class _Revoked(Exception):
    pass


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings, logins: Logins) -> None:
        self._app, self._settings, self._logins, self._session = app, settings, logins, Cookie("session", settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        limit = LARGEST_WEBHOOK if scope["path"].startswith("/webhooks/") else LARGEST_REQUEST
        limit = LARGEST_FROM_A_FORGE if any(scope["path"] == f"/webhooks/{each.name}" for each in FORGES) else limit
        request, send = Request(scope, _within(limit, receive)), _with_headers(send)
        receive = request.receive
        try:
            if identify := self._way_in(request):
                request.state.viewer = viewer = await self._viewer(request, identify)
                send = _while_allowed(send, viewer, identify)
            if int(request.headers.get("content-length", 0)) > limit:
                raise _too_large(limit)
            if identify and viewer.csrf and request.method not in ("GET", "HEAD"):
                receive = await _check_csrf(request, viewer)
        except (PullwrightError, HTTPException, ClientDisconnect) as error:
            return await refusal(request, error)(scope, receive, send)
        try:
            await self._app(scope, receive, send)
        except* _Revoked:
            pass

    def _way_in(self, request: Request) -> Identify | None:
        """A signature or a bearer token is sent on purpose, so for those the host does not matter."""
        path, secret = request.scope["path"], self._session.read(request)
        if for_machines(path) and not path.startswith(API):
            return None
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        bearer = token.strip() if scheme.lower() == "bearer" else ""  # Another scheme may be for a proxy before us.
        if path.startswith(API) and (bearer or not secret):
            return lambda: self._logins.by_token(bearer)
        if not is_our_host(request.headers.get("host", ""), self._settings, (request.scope.get("server") or [None])[0]):
            raise UsageError("The dashboard is not served under this host name. Set DASHBOARD_BASE_URL to its address.")
        if request.method in ("GET", "HEAD") and (path in PUBLIC or path.startswith(STATIC)):
            return None
        return lambda: self._logins.by_session(secret)

    async def _viewer(self, request: Request, identify: Identify) -> Viewer:
        try:
            return await identify()
        except SignedOut as error:
            closed = "" if self._settings.api_token else " The operator's is PULLWRIGHT_API_TOKEN, which is not set."
            advice = f"Send an API token, as `Authorization: Bearer …`, or sign in.{closed}"
            raise SignedOut(
                str(error) or (advice if request.scope["path"].startswith(API) else "Sign in again.")
            ) from None


async def _check_csrf(request: Request, viewer: Viewer) -> Receive:
    """Returns what gives the route the body that has been read here."""
    unread: list[Message] = [{"type": "http.request", "body": await request.body()}]
    if not (given := request.headers.get("x-csrf-token")):
        async with request.form() as form:
            given = str(form.get("csrf", ""))
    if not hmac.compare_digest(given.encode(errors="replace"), viewer.csrf.encode()):
        raise NotAllowed("The form is from another site, or from an earlier session. Reload the page, and try again.")

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    return receive


def _while_allowed(send: Send, viewer: Viewer, identify: Identify) -> Send:
    """Before each part of a stream, the session and every repository that the route has asked about must hold."""

    async def still_allowed() -> bool:
        try:
            now, shown = await identify(), list(viewer.shown)
            as_trusted = now.is_admin >= viewer.is_admin and now.may_observe >= viewer.may_observe
            return as_trusted and await now.readable(shown) in (None, shown)
        except PullwrightError:
            return False

    async def checked(message: Message) -> None:
        if message.get("more_body") and not await still_allowed():
            await send({"type": "http.response.body"})
            raise _Revoked
        await send(message)

    return checked


def _with_headers(send: Send) -> Send:
    async def adding(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            headers.update(HEADERS)
            headers.setdefault("cache-control", "no-cache" if "etag" in headers else "no-store")
        await send(message)

    return adding


def _within(limit: int, receive: Receive) -> Receive:
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        if (size := size + len(message.get("body", b""))) > limit:
            raise _too_large(limit)
        return message

    return counting


def _too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"The body is larger than {limit >> 20} MB.")
