"""What differs when Claude's Messages API is reached through Bedrock or Vertex AI."""

import json
from collections.abc import AsyncIterator
from typing import Any

import httpx2
from anthropic import APIRequest, AsyncAPIResponse, AsyncCallNext, Middleware

from pullwright.core.settings import Settings
from pullwright.models.chats.claude import ClaudeChat
from pullwright.models.model import Model, ModelName
from pullwright.models.providers import anthropic


def resold(name: ModelName, plain: ModelName, client: object, settings: Settings) -> Model:
    """`plain` has Anthropic's own name for the model. `client` is the cloud's, with `Resold` as middleware."""
    # With no `client`, a synchronous call would go to Anthropic.
    chat = ClaudeChat(client=client, async_client=client, **anthropic.options(plain, settings))
    return anthropic.finished(name, chat, settings)


class Resold(Middleware):
    """LangChain knows what a model can do by Anthropic's name for it, so the cloud's name is put in only here."""

    def __init__(self, model: str, version: str) -> None:
        """`version` names the version of the API that LangChain reads. The SDK would ask for its newest."""
        self._fields = {"model": model, "anthropic_version": version}

    async def handle_async(self, request: APIRequest, call_next: AsyncCallNext) -> AsyncAPIResponse[Any]:
        assert isinstance(request.json, dict)
        body: dict[str, Any] = request.json | self._fields
        if mark := body.pop("cache_control", None):  # Both clouds refuse it there, and take it on a block.
            body["messages"] = [*body["messages"][:-1], _marked(body["messages"][-1], mark)]
        # Uncompressed, so that the stream can be read as it passes.
        response = await call_next(request.copy(body=body, headers={**request.headers, "accept-encoding": "identity"}))
        raw = response.http_response
        if body.get("stream") and raw.is_success and isinstance(raw.stream, httpx2.AsyncByteStream):
            raw.stream = _WholeUsage(raw.stream)
        return response


def _marked(message: dict[str, Any], mark: object) -> dict[str, Any]:
    content = message["content"]
    *earlier, last = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return {**message, "content": [*earlier, {**last, "cache_control": mark}]}


class _WholeUsage(httpx2.AsyncByteStream):
    """The clouds may count the input only in a stream's first event, and LangChain reads only the last count."""

    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream
        self._usage: dict[str, Any] = {}

    async def __aiter__(self) -> AsyncIterator[bytes]:
        rest = b""
        async for chunk in self._stream:
            *lines, rest = (rest + chunk).split(b"\n")
            yield b"".join(self._completed(line) + b"\n" for line in lines)
        yield rest

    def _completed(self, line: bytes) -> bytes:
        if not line.startswith(b"data:") or b'"usage"' not in line:
            return line
        event = json.loads(line.removeprefix(b"data:"))
        if event.get("type") == "message_start":
            self._usage = event["message"]["usage"]
        elif event.get("type") == "message_delta":
            event["usage"] = self._usage | {name: value for name, value in event["usage"].items() if value}
            return b"data: " + json.dumps(event).encode()
        return line

    async def aclose(self) -> None:
        await self._stream.aclose()
