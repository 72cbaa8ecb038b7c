"""Notices an agent that repeats itself: first a nudge, then a stop."""

import re
from collections.abc import Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage, ToolMessage

from pullwright.agent.middleware.model_calls import Handler, note
from pullwright.agent.prompts import render
from pullwright.core.errors import LimitReached
from pullwright.models.contents import NOTE

NUDGE_AT, STOP_AT = 3, 6
LONGEST_CYCLE = 3
_INCIDENTAL = re.compile(r"(?<!\d)\d++(?:\.\d+| ?m?s\b)|\d\d:\d\d:\d\d|0x[0-9a-f]+|command-[0-9a-f]+")


def repeats(messages: Sequence[AnyMessage]) -> int:
    """How often the latest steps, each a reply's calls with their results, have come round in this turn."""
    calls: list[list[tuple[str, Any]]] = []
    results: list[list[ToolMessage]] = [[]]
    for message in reversed(messages):
        if isinstance(message, ToolMessage):
            results[-1].append(message)
        elif isinstance(message, AIMessage):
            calls.append([(call["name"], call["args"]) for call in message.tool_calls])
            results.append([])
        elif not (message.id or "").startswith(NOTE):
            break
        if len(calls) == STOP_AT * LONGEST_CYCLE:
            break

    def seen(step: int) -> list[str]:
        return [_INCIDENTAL.sub("", result.text) for result in results[step]]

    def rounds(length: int) -> int:
        step = length
        while step < len(calls) and calls[step] == calls[step - length] and seen(step) == seen(step - length):
            step += 1
        return step // length

    return max(map(rounds, range(1, LONGEST_CYCLE + 1)))


class LoopDetector(AgentMiddleware[Any, Any]):
    async def awrap_model_call(self, request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]:
        times = repeats(request.messages)
        if times >= STOP_AT:
            raise LimitReached(f"The agent was stopped in a loop: it repeated the same calls {times} times.")
        if times < NUDGE_AT:
            return await handler(request)
        nudge = note(render("loop", times=times))
        response = await handler(request.override(messages=[*request.messages, nudge]))
        return ModelResponse(result=[nudge, *response.result])
