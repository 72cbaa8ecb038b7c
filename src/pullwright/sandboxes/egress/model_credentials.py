"""A model's credential, lent to a sandbox: which requests get it, and what the API says that they used."""

import asyncio
import contextlib
import json
import re
from collections.abc import AsyncIterator
from typing import Any

import h11
import httpx

from pullwright.core.access.sandbox import ModelAccess, ModelCall
from pullwright.network.transport import Transport
from pullwright.network.way_out import WayOut
from pullwright.sandboxes.egress.addresses import Refused
from pullwright.sandboxes.egress.connections import Client
from pullwright.sandboxes.egress.masks import Mask

MOST_AT_ONCE = 8  # concurrent calls, which bounds how far a budget can be overshot
SILENCE = 600  # seconds
CHARACTERS_A_TOKEN = 3
_ROUTE = re.compile(r"/v1/messages(?P<free>/count_tokens)?(?:\?beta=true)?")
_FORWARDED = re.compile(rb"accept|user-agent|x-app|anthropic-(?:version|beta)|x-(?:stainless|claude-code)-[\w-]+")
_REACHES_OUT = ("web_", "mcp_", "code_execution")


class ModelRelay:
    def __init__(self, access: ModelAccess, way: WayOut, *, web: bool) -> None:
        """`web` is whether the sandbox may reach public addresses."""
        self._access, self._web = access, web
        sent = access.value.get_secret_value()
        self._mask = Mask(sent.removeprefix("Bearer "), sent)
        timeout = httpx.Timeout(SILENCE, connect=30)
        self._http = httpx.AsyncClient(transport=Transport(way), trust_env=False, timeout=timeout)
        self._room = asyncio.Semaphore(MOST_AT_ONCE)
        self._serving: set[asyncio.Task[Any]] = set()
        self._reports: list[asyncio.Task[None]] = []

    async def serve(self, client: Client, target: str, request: h11.Request, body: bytes) -> None:
        if request.method != b"POST" or not (route := _ROUTE.fullmatch(target)):
            raise Refused("Of the model's API, only POST /v1/messages and /v1/messages/count_tokens are served.")
        asked = json.loads(body)
        if not isinstance(asked, dict):
            raise ValueError("not an object")
        if not self._web and reaches_out(asked):
            raise Refused(
                "The model's API may not reach the web for the sandbox, unless PULLWRIGHT_EGRESS_MODE=public."
            )
        headers = [
            *(each for each in request.headers if _FORWARDED.fullmatch(each[0])),
            (b"content-type", b"application/json"),
            (b"accept-encoding", b"identity"),
            (self._access.header.encode(), self._access.value.get_secret_value().encode()),
        ]
        # The body is serialised again, so the server cannot parse it differently from us.
        content = json.dumps(asked, separators=(",", ":"))
        outgoing = self._http.build_request("POST", self._access.url + target, headers=headers, content=content)
        task = asyncio.current_task()
        assert task
        self._serving.add(task)
        task.add_done_callback(self._serving.discard)
        async with self._room:
            await self._call(client, outgoing, str(asked.get("model")), paid=not route["free"])

    async def _call(self, client: Client, outgoing: httpx.Request, model: str, *, paid: bool) -> None:
        watcher = self._access.watcher if paid else None
        if watcher and not await watcher.admit():
            raise Refused("The run has reached a limit, and pays for no more calls.")
        async with contextlib.aclosing(await self._http.send(outgoing, stream=True)) as response:
            tally = _Tally(model, streamed="event-stream" in response.headers.get("content-type", ""))

            def report() -> asyncio.Task[None] | None:
                nonlocal watcher
                if not watcher:
                    return None
                self._reports.append(asyncio.create_task(watcher.saw(tally.call(response.status_code))))
                watcher = None
                return self._reports[-1]

            async def body() -> AsyncIterator[bytes]:
                async for chunk in response.aiter_bytes():
                    tally.read(chunk)
                    if tally.finished and (counting := report()):  # before the sandbox can make its next call
                        await asyncio.wait([counting])
                    yield chunk

            try:
                if not tally.streamed:
                    tally.read(await response.aread())
                await self._mask.relay(client, response, body())
            finally:
                report()  # A call that is broken off is paid for too.

    async def end(self) -> None:
        for task in self._serving:
            task.cancel()
        await asyncio.gather(*self._serving, return_exceptions=True)
        await self._http.aclose()
        await asyncio.gather(*self._reports)


def reaches_out(asked: dict[str, Any]) -> bool:
    """Whether a request has the API's own servers fetch an address, which no list of ours would hold them to."""
    tools = [each for each in _items(asked.get("tools")) if str(each.get("type")).startswith(_REACHES_OUT)]
    blocks = _items(asked.get("messages")) + _items(asked.get("system"))
    while blocks:
        if (block := blocks.pop()).get("type") == "url":
            return True
        blocks += _items(block.get("content")) + _items(block.get("source"))
    return bool(tools or asked.get("mcp_servers"))


def _items(value: object) -> list[dict[str, Any]]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]


class _Tally:
    """Reads a reply's `usage` as it passes."""

    def __init__(self, model: str, *, streamed: bool) -> None:
        self._model, self.streamed, self.finished = model, streamed, False
        self._tokens: dict[str, int] = {}
        self._rest, self._written = b"", 0

    def read(self, chunk: bytes) -> None:
        """A reply that is no stream comes whole."""
        if not self.streamed:
            self._take(chunk)
            self.finished = True
            return
        *lines, self._rest = (self._rest + chunk).split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                self._take(line.removeprefix(b"data:"))

    def _take(self, data: bytes) -> None:
        with contextlib.suppress(ValueError, AttributeError):
            event = json.loads(data)
            message = event.get("message") or event
            self._model = str(message.get("model") or self._model)
            self._tokens |= {name: n for name, n in (message.get("usage") or {}).items() if isinstance(n, int)}
            self.finished |= event.get("type") == "message_stop"
            if event.get("type") == "content_block_delta":
                self._written += sum(len(str(part)) for name, part in event.get("delta").items() if name != "type")

    def call(self, status: int) -> ModelCall:
        """A stream reports its output tokens at the end, so those of an interrupted stream are estimated."""
        estimate = 0 if self.finished else self._written // CHARACTERS_A_TOKEN
        output = max(self._tokens.get("output_tokens", 0), estimate)
        return ModelCall(status, self._model, self._tokens | {"output_tokens": output})
