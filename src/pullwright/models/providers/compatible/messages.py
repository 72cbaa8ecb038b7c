"""Writes a conversation as Chat Completions takes it."""

import json
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage, convert_to_openai_data_block

Json = dict[str, Any]

# A reply keeps its reasoning in `additional_kwargs`, under the name of the field that it came in and goes back in.
REASONING_TEXTS = ("reasoning_content", "reasoning")
REASONING_BLOCKS = ("reasoning_details", "thinking_blocks")
REASONING = (*REASONING_TEXTS, *REASONING_BLOCKS, "extra_content")
CALL_EXTRAS = "tool_call_extra_content"  # each call's `extra_content`, in their order
TAGGED = "think"  # what came between <think> tags in the text


def encode(messages: Sequence[BaseMessage], *, calls_as_text: bool = False) -> list[Json]:
    """`models/history.py` has already put them in a valid order."""
    return [_reply(each, calls_as_text) if isinstance(each, AIMessage) else _said(each) for each in messages]


def _said(message: BaseMessage) -> Json:
    content = _content(_parts(message))
    if isinstance(message, ToolMessage):
        return {"role": "tool", "tool_call_id": message.tool_call_id, "content": content}
    return {"role": "system" if message.type == "system" else "user", "content": content}


def _parts(message: BaseMessage) -> list[Json]:
    parts = []
    for block in [message.content] if isinstance(message.content, str) else message.content:
        if isinstance(block, str):
            parts.append({"type": "text", "text": block})
        elif block.get("type") == "text":
            parts.append({key: block[key] for key in ("type", "text", "cache_control") if key in block})
        elif block.get("type") == "image":
            parts.append(convert_to_openai_data_block(block))
        elif block.get("type") == "image_url":
            parts.append(block)
    return [part for part in parts if part.get("text") != ""]


def _content(parts: list[Json]) -> str | list[Json]:
    """Plain text is one string, since many chat templates leave out a list."""
    if all(part.keys() == {"type", "text"} for part in parts):
        return "\n\n".join(part["text"] for part in parts)
    return parts


def _reply(message: AIMessage, calls_as_text: bool) -> Json:
    kept = message.additional_kwargs
    texts = [f"<think>{kept[TAGGED]}</think>" if kept.get(TAGGED) else "", str(message.text)]
    if calls_as_text:
        texts += map(_as_text, message.tool_calls)
    encoded: Json = {"role": "assistant", "content": "\n".join(filter(None, texts))}
    # A reply from the Responses API may have a `reasoning` of another shape.
    encoded |= {name: kept[name] for name in REASONING_TEXTS if isinstance(kept.get(name), str)}
    encoded |= {name: kept[name] for name in (*REASONING_BLOCKS, "extra_content") if kept.get(name)}
    if message.tool_calls:
        encoded["content"] = encoded["content"] or None
        encoded["tool_calls"] = [_call(call) for call in message.tool_calls]
        for call, extra in zip(encoded["tool_calls"], kept.get(CALL_EXTRAS, ()), strict=False):
            if extra:
                call["extra_content"] = extra
    return encoded


def _call(call: ToolCall) -> Json:
    function = {"name": call["name"], "arguments": json.dumps(call["args"], ensure_ascii=False)}
    return {"id": call["id"], "type": "function", "function": function}


def _as_text(call: ToolCall) -> str:
    written = json.dumps({"name": call["name"], "arguments": call["args"]}, ensure_ascii=False)
    return f"<tool_call>\n{written}\n</tool_call>"
