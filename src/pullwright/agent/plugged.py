"""The operator's own tools and middleware. They run in our process, not in the sandbox."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import ToolMessage

from pullwright.agent.kit import Extension, Kit
from pullwright.agent.middleware.tool_calls import Outcome
from pullwright.core.errors import PullwrightError


def plugged_tools(kit: Kit) -> Extension:
    tools = list(kit.plugins.tools.values())
    return Extension(tools, [_Redacting(kit, {each.name for each in tools})] if tools else [])


def plugged_middleware(kit: Kit) -> Extension:
    theirs, stops = [_also_async(make()) for make in kit.plugins.middleware.values()], list[Exception]()
    return Extension(middleware=[_Raising(stops), *theirs, _Noting(stops)] if theirs else [], for_subagents=True)


class _Noting(AgentMiddleware[Any, Any]):
    """Retrying middleware would turn a spent budget or a dead model into a reply. This notes what passes up to it."""

    def __init__(self, stops: list[Exception]) -> None:
        self._stops = stops

    async def awrap_model_call(self, request: Any, handler: Any) -> Any:
        return await self._wrap(request, handler)

    async def awrap_tool_call(self, request: Any, handler: Any) -> Any:
        return await self._wrap(request, handler)

    async def _wrap(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        if self._stops:
            raise self._stops[0]
        try:
            return await handler(request)
        except (PullwrightError, ContextOverflowError) as error:
            self._stops.append(error)
            raise


class _Raising(_Noting):
    """And this raises it again, outside."""

    async def _wrap(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        try:
            return await handler(request)
        finally:
            if self._stops:
                stop, self._stops[:] = self._stops[0], []
                raise stop


class _Redacting(AgentMiddleware[Any, Any]):
    """What the model reads, it can write into the sandbox."""

    def __init__(self, kit: Kit, names: set[str]) -> None:
        self._secrets, self._names = kit.secrets, names

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Outcome]]
    ) -> Outcome:
        outcome = await handler(request)
        if isinstance(outcome, ToolMessage) and request.tool_call["name"] in self._names:
            outcome.content = self._secrets.redact_all(outcome.content) or "(nothing)"
        return outcome


def _also_async(middleware: AgentMiddleware[Any, Any]) -> AgentMiddleware[Any, Any]:
    """Most examples of middleware have only the blocking hooks, which LangChain will not call from our loop."""

    def in_a_thread(hook: Callable[..., Any]) -> Callable[..., Awaitable[Any]]:
        async def wrap(request: Any, handler: Callable[[Any], Any]) -> Any:
            loop, begun = asyncio.get_running_loop(), []

            def blocking(changed: Any) -> Any:
                begun.append(asyncio.run_coroutine_threadsafe(handler(changed), loop))
                return begun[-1].result()

            # A thread of its own: it waits for work that needs the shared ones.
            threads = ThreadPoolExecutor(1)
            try:
                return await loop.run_in_executor(threads, contextvars.copy_context().run, hook, request, blocking)
            finally:
                threads.shutdown(wait=False)
                for each in begun:
                    each.cancel()

        return wrap

    def has(name: str) -> bool:
        return getattr(type(middleware), name) is not getattr(AgentMiddleware, name)

    for name in ("wrap_model_call", "wrap_tool_call"):
        if has(name) and not has(f"a{name}"):
            setattr(middleware, f"a{name}", in_a_thread(getattr(middleware, name)))
    return middleware
