"""Work that the default stack repeats at every step, done once or not at all."""

import functools
import itertools
from collections.abc import Sequence
from contextvars import Context
from typing import Any

import langsmith
from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AnyMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langsmith.utils import tracing_is_enabled

from pullwright.agent.middleware.model_calls import Handler


def trace_without_threads() -> None:
    """LangChain traces every middleware call, and LangSmith changes threads to set that up even when tracing is off."""

    async def inline(default: Any, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if tracing_is_enabled():
            return await default(context, function, *args, **kwargs)
        return context.run(function, *args, **kwargs)

    langsmith.set_runtime_overrides(aio_to_thread=inline)


class ConvertOnce(AgentMiddleware[Any, Any]):
    """Hands a provider's adapter the tools' schemas, and Anthropic's the tools' results, in their finished form."""

    def __init__(self) -> None:
        self._schemas: dict[str, dict[str, Any]] = {}
        self._results: dict[str, tuple[ToolMessage, HumanMessage]] = {}

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]:
        if len(self._results) > len(request.messages):  # The conversation has been compacted.
            self._results.clear()
        anthropic = type(request.model).__name__ == "ChatAnthropic"
        messages = list(map(self._result, request.messages)) if anthropic else request.messages
        return await handler(request.override(tools=list(map(self._schema, request.tools)), messages=messages))

    def _result(self, message: AnyMessage) -> AnyMessage:
        # The adapter must still see images, and the ids of calls that another provider made.
        plain = isinstance(message.content, str)
        if not (isinstance(message, ToolMessage) and plain and message.tool_call_id.startswith("toolu_")):
            return message
        call = message.tool_call_id
        if call not in self._results or self._results[call][0] is not message:
            block = {"type": "tool_result", "tool_use_id": call, "content": message.content}
            self._results[call] = message, HumanMessage([{**block, "is_error": message.status == "error"}])
        return self._results[call][1]

    def _schema(self, tool: BaseTool | dict[str, Any]) -> dict[str, Any]:
        if not isinstance(tool, BaseTool):
            return tool
        if tool.name not in self._schemas:
            self._schemas[tool.name] = convert_to_openai_tool(tool)
        return self._schemas[tool.name]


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
