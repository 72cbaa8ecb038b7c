"""Anthropic's adapter, which can be given the start of a conversation as the bytes that are sent.

The SDK would copy and encode the whole conversation, and each tool's schema, value by value at every step.
"""

import functools
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import anthropic
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import AnyMessage

_READY = "pullwright_ready"
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)  # as the SDK's


@dataclass
class _Ready:
    """The SDK passes on what it does not know."""

    start: Sequence[bytes]
    tools: Any


async def _join(request: anthropic.APIRequest, call_next: anthropic.AsyncCallNext) -> anthropic.AsyncAPIResponse[Any]:
    if isinstance(request.json, dict) and _READY in request.json:
        body = dict(request.json)
        ready = body.pop(_READY)
        messages = b",".join([*ready.start, *map(_encode, body.pop("messages"))])
        rest = _encode(body | {"tools": ready.tools} if ready.tools else body)
        content = b'%b,"messages":[%b]}' % (rest[:-1], messages)
        request.options = request.options.model_copy(update={"json_data": None, "content": content})
    return await call_next(request)


def _encode(value: Any) -> bytes:
    return _ENCODER.encode(value).encode()


class Claude(ChatAnthropic):
    def finished(self, messages: Sequence[AnyMessage]) -> list[bytes]:
        """For a call's option `finished`. They must end before a reply, where nothing merges with what follows."""
        return [_encode(each) for each in self._get_request_payload(list(messages))["messages"]]

    @functools.cached_property
    def _async_client(self) -> anthropic.AsyncAnthropic:
        return super()._async_client.with_middleware(_join)

    async def _acreate(self, payload: dict[str, Any]) -> Any:
        if "finished" in payload:
            payload = dict(payload)
            ready = _Ready(payload.pop("finished"), payload.pop("tools", None))
            payload["extra_body"] = {**payload.get("extra_body", {}), _READY: ready}
        return await super()._acreate(payload)
