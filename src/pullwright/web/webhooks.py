"""Verifies a delivery, stores its trigger, and only then acknowledges it."""

import json
import logging
from typing import Any
from urllib.parse import parse_qs

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse

from pullwright.channels.absence import MISSHAPEN
from pullwright.channels.base import Channel
from pullwright.channels.registry import CHANNELS
from pullwright.core.text.documents import TOO_DEEP, is_too_deep
from pullwright.service.service import Service

log = logging.getLogger(__name__)


def webhooks(service: Service) -> APIRouter:
    router = APIRouter(prefix="/webhooks", include_in_schema=False)

    async def verified(name: str, request: Request) -> tuple[Channel, bytes]:
        channel = service.channels.get(name)
        if not channel or not channel.verify(request.headers, body := await request.body()):
            raise HTTPException(401, "The signature is wrong, missing or too old, or this channel has no secret.")
        return channel, body

    async def take(channel: Channel, request: Request, payload: dict[str, Any]) -> bool:
        try:
            said, signals = channel.parse(request.headers, payload), channel.signals(request.headers, payload)
        except MISSHAPEN as error:
            log.warning("A delivery from %s has a shape that we do not know (%s)", channel.name, type(error).__name__)
            return False
        for trigger in filter(None, [said, *signals]):
            await service.accept(trigger)
        return bool(said or signals)

    def take_buttons(name: str) -> None:
        @router.post(f"/{name}/interactivity")
        async def interactivity(request: Request) -> Response:
            channel, body = await verified(name, request)
            await take(channel, request, _payload(_form_field(body)))
            return Response()

    @router.post("/{name}")
    async def delivery(name: str, request: Request) -> Response:
        channel, body = await verified(name, request)
        payload = _payload(_form_field(body) if body.startswith(b"payload=") else body)  # A forge may send a form.
        if not channel.fresh(payload):
            raise HTTPException(401, "The delivery's time is missing, or outside the replay window.")
        if answer := channel.handshake(payload):
            return JSONResponse(answer)
        return JSONResponse({"status": "accepted" if await take(channel, request, payload) else "ignored"})

    for kind in CHANNELS.values():
        if kind.has_buttons:
            take_buttons(kind.name)
    return router


def _form_field(body: bytes) -> str:
    return parse_qs(body.decode(errors="replace")).get("payload", [""])[0]


def _payload(text: bytes | str) -> dict[str, Any]:
    try:
        payload = json.loads(text)
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict) or is_too_deep(payload):
        raise HTTPException(400, f"The body is not a JSON object, or {TOO_DEEP}.")
    return payload
