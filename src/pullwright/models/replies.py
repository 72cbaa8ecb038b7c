"""Whether a reply can be acted on."""

import json
import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage

from pullwright.models.written.calls import UNCLEAR, UnannouncedCall, UnclearCall, read_calls
from pullwright.models.written.thinking import split_thinking

_CUT = ("max_tokens", "length", "max_output_tokens", "model_context_window_exceeded")
_DECLINED = ("refusal", "content_filter", "safety", "image_safety", "prohibited_content", "blocklist", "spii")


def is_declined(reply: AIMessage) -> bool:
    """By the provider's safeguards. Its tool calls must not run, and the same model would decline again."""
    blocked = (reply.response_metadata.get("prompt_feedback") or {}).get("block_reason")
    refuses = any(isinstance(each, dict) and each.get("type") == "refusal" for each in reply.content)
    return bool(_stop(reply) in _DECLINED or blocked or refuses or reply.additional_kwargs.get("refusal"))


def flaw(reply: AIMessage, limit: int | None = None, tools: Sequence[Any] = ()) -> str | None:
    """Why to ask again. Some servers' Responses API calls a reply complete that `limit` has cut."""
    stop = _stop(reply)
    used = reply.usage_metadata["output_tokens"] if reply.usage_metadata else 0
    if stop in _CUT or (stop == "completed" and limit and used >= limit):
        return "was cut off at the output token limit"
    if written := [call["error"] for call in reply.invalid_tool_calls if not call["name"] and call["error"]]:
        return written[0]  # Our adapter's words, on a call that the model wrote as text.
    if reply.invalid_tool_calls or stop == "malformed_function_call" or _mended_json(reply):
        return "held a tool call that was malformed, or whose arguments were not valid JSON"
    if any(_too_large(call["args"]) for call in reply.tool_calls):
        return "held a tool call with an integer of over 64 bits; give it as a string"
    if stop == "recitation":
        return "was withheld by the provider, for reciting a published text"
    if tools and _writes_a_call(reply, tools):
        return UNCLEAR
    return None if reply.tool_calls or split_thinking(reply.text)[0].strip() else "was empty"


def _writes_a_call(reply: AIMessage, tools: Sequence[Any]) -> bool:
    """A local model may do so behind any API. Only our own adapter for Chat Completions runs such a call."""
    try:
        return not reply.tool_calls and bool(read_calls(split_thinking(reply.text)[0], tools)[1])
    except UnannouncedCall:  # One that names none of our tools is an example.
        names = {each["function"]["name"] for each in tools if "function" in each}
        return not names.isdisjoint(re.findall(r"""["'=>\]](?:\w+\.)?([\w-]+)""", reply.text))
    except UnclearCall:
        return True


def _stop(reply: AIMessage) -> str:
    details = reply.response_metadata
    stop = (details.get("incomplete_details") or {}).get("reason") or details.get("stop_reason")
    return str(stop or details.get("finish_reason") or "").lower()


def _too_large(value: object) -> bool:
    """For a checkpoint, which could then not be saved."""
    if isinstance(value, dict | list):
        return any(map(_too_large, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int) and not -(2**63) <= value < 2**64


def _mended_json(reply: AIMessage) -> bool:
    """LangChain closes the brackets of streamed arguments that break off, which would run half a command."""
    for block in reply.content:
        # As they were written, in the Messages API and in the Responses API.
        written = (block.get("partial_json") or block.get("arguments")) if isinstance(block, dict) else None
        if written and isinstance(written, str):
            try:
                json.loads(written, strict=False)
            except ValueError:
                return True
    return False
