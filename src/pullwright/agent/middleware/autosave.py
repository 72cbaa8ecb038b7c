"""Saves the work as the agent goes, so that little is lost with a sandbox, and nothing with a worker."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import ToolMessage

from pullwright.agent.middleware.model_calls import Handler
from pullwright.agent.middleware.tool_calls import Outcome, ToolHandler

_HARMLESS = ("ls", "read_file", "glob", "grep", "write_todos", "fetch_url", "web_search")


class SavingEachStep(AgentMiddleware[Any, Any]):
    """A result joins the conversation only once the files that it tells of are saved, or with why they are not."""

    def __init__(self, save: Callable[[], Awaitable[str]]) -> None:
        self._save = save

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> Outcome:
        outcome = await handler(request)
        failure = request.tool_call["name"] not in _HARMLESS and await self._save()
        if failure and isinstance(outcome, ToolMessage):
            said = outcome.content
            outcome.content = (
                f"{said}\n[{failure}]" if isinstance(said, str) else [*said, {"type": "text", "text": failure}]
            )
        return outcome


class Saving(AgentMiddleware[Any, Any]):
    """Saves while the model thinks."""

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
