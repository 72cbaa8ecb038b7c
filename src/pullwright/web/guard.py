"""What is decided before a request's body is read: who may call the API, and how large a body may be."""

import hmac

from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LARGEST_WEBHOOK = 5 << 20
LARGEST_REQUEST = 1 << 20


class Guard:
    def __init__(self, app: ASGIApp, token: SecretStr | None) -> None:
        self._app, self._token = app, token.get_secret_value().encode() if token else b""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, path = Headers(scope=scope), scope["path"]
        if path.startswith("/api/") and (refusal := self._refusal(headers.get("authorization", ""))):
            return await JSONResponse({"detail": refusal}, 401, {"www-authenticate": "Bearer"})(scope, receive, send)
        limit = LARGEST_WEBHOOK if path.startswith("/webhooks/") else LARGEST_REQUEST
        too_large, size = f"The body is larger than {limit >> 20} MB.", 0
        if int(headers.get("content-length", 0)) > limit:
            return await JSONResponse({"detail": too_large}, 413)(scope, receive, send)

        async def receive_within_limit() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > limit:
                raise HTTPException(413, too_large)
            return message

        return await self._app(scope, receive_within_limit, send)

    def _refusal(self, authorization: str) -> str | None:
        if not self._token:
            return "The API is closed. The operator opens it by setting PULLWRIGHT_API_TOKEN."
        scheme, _, given = authorization.partition(" ")
        if scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), self._token):
            return None
        return "Send the API token, as `Authorization: Bearer …`."
