"""Saves the work while the model thinks, so that little goes with a sandbox that is lost."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse

from pullwright.agent.middleware.model_calls import Handler

_HARMLESS = ("ls", "read_file", "glob", "grep", "write_todos", "fetch_url", "web_search")


class Saving(AgentMiddleware[Any, Any]):
    def __init__(self, save: Callable[[], Awaitable[None]], seconds: float) -> None:
        """`seconds` is the least time between two saves."""
        self._save, self._seconds = save, seconds
        self._saved, self._changed = time.monotonic(), False

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]:
        if not self._changed or time.monotonic() - self._saved < self._seconds:
            response = await handler(request)
        else:
            saving = asyncio.ensure_future(self._save())
            try:
                response = await handler(request)
                await saving
            finally:
                saving.cancel()
                await asyncio.gather(saving, return_exceptions=True)
            self._saved, self._changed = time.monotonic(), False
        calls = getattr(response.result[-1], "tool_calls", ())
        self._changed |= any(call["name"] not in _HARMLESS for call in calls)
        return response
