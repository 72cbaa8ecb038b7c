"""Work that the default stack repeats at every step, done once or not at all."""

import functools
import itertools
import json
from collections.abc import Sequence
from contextvars import Context
from typing import Any
from weakref import WeakKeyDictionary

import langsmith
from deepagents.middleware import filesystem
from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langsmith.utils import tracing_is_enabled

from pullwright.agent.middleware.model_calls import Handler

# As JSON, by the class of a tool's arguments, then by its name and description.
_SCHEMAS: WeakKeyDictionary[type, dict[tuple[str, str], str]] = WeakKeyDictionary()


def trace_without_threads() -> None:
    """LangChain traces every middleware call, and LangSmith changes threads to set that up even when tracing is off."""

    async def inline(default: Any, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if tracing_is_enabled():
            return await default(context, function, *args, **kwargs)
        return context.run(function, *args, **kwargs)

    langsmith.set_runtime_overrides(aio_to_thread=inline)


class ConvertOnce(AgentMiddleware[Any, Any]):
    """Hands a provider's adapter the tools' schemas in their finished form."""

    def __init__(self) -> None:
        self._schemas: dict[str, dict[str, Any]] = {}

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]:
        return await handler(request.override(tools=list(map(self._schema, request.tools))))

    def _schema(self, tool: BaseTool | dict[str, Any]) -> dict[str, Any]:
        if not isinstance(tool, BaseTool):
            return tool
        if tool.name not in self._schemas:
            self._schemas[tool.name] = _converted(tool)
        return self._schemas[tool.name]


def _converted(tool: BaseTool) -> dict[str, Any]:
    """Each run has its own tools, but most are described as the last run's were."""
    if type(tool) is not StructuredTool or not isinstance(tool.args_schema, type):
        return convert_to_openai_tool(tool)
    known = _SCHEMAS.setdefault(tool.args_schema, {})
    if (key := (tool.name, tool.description)) not in known:
        known[key] = json.dumps(convert_to_openai_tool(tool))
    return dict(json.loads(known[key]))


class FilesystemMiddleware(filesystem.FilesystemMiddleware):
    """Without its hook on model calls, which reads the whole conversation for videos and offloaded files.

    We have neither. The name makes it take the default's place.
    """

    wrap_model_call = AgentMiddleware.wrap_model_call  # type: ignore[assignment]
    awrap_model_call = AgentMiddleware.awrap_model_call  # type: ignore[assignment]


def without(default: str) -> AgentMiddleware[Any, Any]:
    """Takes the place of one of Deep Agents' defaults, by its name, and does nothing."""
    replacement: AgentMiddleware[Any, Any] = type(default, (AgentMiddleware,), {})()
    return replacement


def fused(stack: Sequence[AgentMiddleware[Any, Any]]) -> list[AgentMiddleware[Any, Any]]:
    """LangChain traces each middleware at each step. Neighbours of ours that only wrap model calls become one."""

    def fusible(each: AgentMiddleware[Any, Any]) -> bool:
        hooks = {name for name in vars(type(each)) if hasattr(AgentMiddleware, name) and not name.startswith("_")}
        return type(each).__module__.startswith("pullwright.") and hooks == {"awrap_model_call"}

    groups = [(ours, list(group)) for ours, group in itertools.groupby(stack, fusible)]
    return [each for ours, group in groups for each in ([_Fused(group)] if ours else group)]


class _Fused(AgentMiddleware[Any, Any]):
    def __init__(self, parts: Sequence[AgentMiddleware[Any, Any]]) -> None:
        self._parts = parts

    @property
    def name(self) -> str:
        return "+".join(each.name for each in self._parts)

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Any) -> ModelResponse[Any]:
        for part in reversed(self._parts):
            handler = functools.partial(part.awrap_model_call, handler=handler)
        response: ModelResponse[Any] = await handler(request)
        return response
