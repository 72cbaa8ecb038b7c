"""Anthropic's Messages API."""

import json

from tests.fakes.models.common import as_text, new_id
from tests.fakes.server import Response


def refusal(request):
    if message := _fault(request.json["messages"]):
        return Response({"type": "error", "error": {"type": "invalid_request_error", "message": message}}, 400)
    return None


def _fault(messages):
    asked = []
    for message in messages:
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        if not blocks or any(block["type"] == "text" and not block["text"].strip() for block in blocks):
            return "empty content"
        if sorted(asked) != sorted(block["tool_use_id"] for block in blocks if block["type"] == "tool_result"):
            return "each tool_use needs exactly one tool_result in the next message"
        asked = [block["id"] for block in blocks if block["type"] == "tool_use"]
    return "the conversation must end with a user message" if messages[-1]["role"] != "user" else None


def answer(reply, request):
    from anthropic.types import RawMessageStreamEvent
    from pydantic import TypeAdapter

    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text})] if reply.text else []
    for name, arguments in reply.calls:
        start = {"type": "tool_use", "id": f"toolu_{new_id()}", "name": name, "input": {}}
        blocks.append((start, {"type": "input_json_delta", "partial_json": as_text(arguments)}))
    usage = {"input_tokens": 600, "cache_read_input_tokens": 400, "output_tokens": 50}
    message = {
        "id": f"msg_{new_id()}",
        "type": "message",
        "role": "assistant",
        "model": request.json["model"],
        "usage": usage,
    }
    events = [{"type": "message_start", "message": {**message, "content": []}}]
    for index, (start, delta) in enumerate(blocks):
        events += [
            {"type": "content_block_start", "index": index, "content_block": start},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    stop = "max_tokens" if reply.cut_at_limit else "tool_use" if reply.calls else "end_turn"
    if not reply.breaks_off:
        events += [{"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}, {"type": "message_stop"}]
    TypeAdapter(list[RawMessageStreamEvent]).validate_python(events)
    stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Response(stream, headers={"content-type": "text/event-stream"})
