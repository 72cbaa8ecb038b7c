"""Puts a streamed reply together."""

import json
import secrets
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, ToolCall, UsageMetadata
from langchain_core.messages.tool import invalid_tool_call, tool_call

from pullwright.models.providers.compatible.messages import (
    CALL_EXTRAS,
    REASONING_BLOCKS,
    REASONING_TEXTS,
    TAGGED,
    Json,
)
from pullwright.models.written.calls import UNCLEAR, UnclearCall, read_calls
from pullwright.models.written.thinking import split_thinking

_BROKEN = ("error", "abort", "insufficient_system_resource")  # finish reasons of OpenRouter, vLLM and DeepSeek
_BLOCK_TEXTS = ("text", "summary", "thinking")


@dataclass(frozen=True)
class Piece:
    text: str
    thought: str
    arguments: str  # of tool calls


@dataclass
class _Call:
    index: int | None = None
    id: str = ""
    name: str = ""
    arguments: str = ""
    extra: Json | None = None


class Reply:
    def __init__(self) -> None:
        self._text: list[str] = []
        self._calls: list[_Call] = []
        self._reasoning: Json = {}
        self._usage: Json = {}
        self._model = self._finish = ""
        self._refused = False

    @property
    def is_whole(self) -> bool:
        return bool(self._finish) and self._finish not in _BROKEN

    def add(self, chunk: Json) -> Piece | None:
        """Gives None for a chunk that brings the reply no further."""
        choice = (chunk.get("choices") or [{}])[0]
        delta = choice.get("delta") or choice.get("message") or {}
        self._usage = chunk.get("usage") or self._usage
        self._model = chunk.get("model") or self._model
        self._finish = choice.get("finish_reason") or self._finish
        self._refused |= bool(delta.get("refusal"))
        self._text.append(text := _text_of(delta.get("content")) + (delta.get("refusal") or ""))
        self._add_reasoning(delta)
        fragments = enumerate(delta.get("tool_calls") or ())
        arguments = "".join(self._add_call(fragment, is_first=not position) for position, fragment in fragments)
        if not any(value for name, value in delta.items() if name != "role"):
            return None
        thought = next((_text_of(delta[name]) for name in REASONING_TEXTS if delta.get(name)), "")
        return Piece(text, thought, arguments)

    def message(self, request: Json) -> AIMessage:
        text, thought = split_thinking("".join(self._text))
        calls, invalid = self._calls, []
        if request.get("tools") and not calls:
            try:
                text, written = read_calls(text, request["tools"])
                calls = [_Call(name=name, arguments=json.dumps(arguments)) for name, arguments in written]
            except UnclearCall:
                invalid.append(invalid_tool_call(args=text, error=UNCLEAR))
        _mend_ids(calls, request["messages"])
        valid: list[ToolCall] = []
        for call in calls:
            if call.name and (arguments := _object_in(call.arguments.strip() or "{}")) is not None:
                valid.append(tool_call(name=call.name, args=arguments, id=call.id))
            else:
                invalid.append(invalid_tool_call(name=call.name, args=call.arguments, id=call.id))
        kept: Json = self._reasoning | ({TAGGED: thought} if thought.strip() else {})
        for block in kept.get("thinking_blocks", ()):
            block.pop("index", None)  # LiteLLM numbers them only in a stream. Anthropic knows no such field.
        if any(call.extra for call in calls):
            kept[CALL_EXTRAS] = [call.extra for call in calls]
        return AIMessage(
            text,
            tool_calls=valid,
            invalid_tool_calls=invalid,
            additional_kwargs=kept,
            usage_metadata=self._counts(),
            response_metadata=self._details(),
        )

    def _add_reasoning(self, delta: Json) -> None:
        for name in REASONING_TEXTS:
            if isinstance(delta.get(name), str):
                self._reasoning[name] = self._reasoning.get(name, "") + delta[name]
        for name in REASONING_BLOCKS:
            for fragment in delta.get(name) or ():
                _add_block(self._reasoning.setdefault(name, []), fragment)
        if delta.get("extra_content"):
            self._reasoning["extra_content"] = delta["extra_content"]

    def _add_call(self, fragment: Json, *, is_first: bool) -> str:
        """Returns what it adds to the arguments.

        Gemini gives all calls one index, or none, and some servers repeat the id and the name in every fragment.
        """
        function, index = fragment.get("function") or {}, fragment.get("index")
        name, arguments = function.get("name") or "", function.get("arguments") or ""
        call = next((each for each in reversed(self._calls) if index is None or each.index == index), None)
        if call and name and call.name:
            has_another_id = fragment.get("id") and call.id and fragment["id"] != call.id
            if has_another_id or not is_first or (arguments and _object_in(call.arguments) is not None):
                call = None
        if not call:
            self._calls.append(call := _Call(index))
        call.id, call.name = call.id or str(fragment.get("id") or ""), call.name or name
        added = arguments if isinstance(arguments, str) else json.dumps(arguments)
        call.arguments += added
        call.extra = fragment.get("extra_content") or call.extra
        return added

    def _counts(self) -> UsageMetadata | None:
        if (usage := self._usage).get("prompt_tokens") is None:
            return None
        read, cache = usage["prompt_tokens"], usage.get("prompt_tokens_details") or {}
        # Gemini counts its reasoning only in the total.
        written = max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - read)
        return UsageMetadata(
            input_tokens=read,
            output_tokens=written,
            total_tokens=read + written,
            input_token_details={
                "cache_read": cache.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0,
                "cache_creation": cache.get("cache_write_tokens") or usage.get("cache_creation_input_tokens") or 0,
            },
        )

    def _details(self) -> Json:
        finish = "refusal" if self._refused else "length" if self._finish == "model_length" else self._finish
        details: Json = {"finish_reason": finish, "model_name": self._model}
        if isinstance(cost := self._usage.get("cost"), int | float):
            # With the customer's own key at the vendor, OpenRouter's cost is only its fee.
            vendors = (self._usage.get("cost_details") or {}) if self._usage.get("is_byok") else {}
            details["cost"] = float(cost + (vendors.get("upstream_inference_cost") or 0))
        return details


def _mend_ids(calls: list[_Call], earlier: list[Json]) -> None:
    """Some servers give a call no id, or the same one every time."""
    taken = {call["id"] for message in earlier for call in message.get("tool_calls", ())}
    for call in calls:
        if not call.id or call.id in taken:
            call.id = secrets.token_hex(5)[:9]  # Mistral takes no other length.
        taken.add(call.id)


def _text_of(content: Any) -> str:
    """Mistral's reasoning models send a list of parts."""
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content if part.get("type") == "text")
    return content if isinstance(content, str) else ""


def _add_block(blocks: list[Json], fragment: Json) -> None:
    """A signature covers a whole block, which arrives in fragments and ends with it."""
    last = blocks[-1] if blocks else {}
    is_open = last and not (last.get("signature") or last.get("data"))
    if not is_open or any(last.get(key) != fragment.get(key) for key in ("type", "index")):
        blocks.append(dict(fragment))
        return
    for key, value in fragment.items():
        if key in _BLOCK_TEXTS and value:
            last[key] = (last.get(key) or "") + value
        elif value:
            last[key] = value


def _object_in(text: str) -> Json | None:
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
