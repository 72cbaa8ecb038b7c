"""Anthropic's Messages API: its replies and its cache. Pages are below platform.claude.com/docs/en."""

from tests.fakes.models.anthropic_rules import RULES, Claude, Conversation
from tests.fakes.models.caching import Prompt, use_of
from tests.fakes.models.common import as_text, canonical, conforming, first_refusal, new_id, pieces, stream
from tests.fakes.server import Response

PING = b'event: ping\ndata: {"type": "ping"}\n\n'


def refusal(request):
    return first_refusal(RULES, request)


def prompt(request):
    """build-with-claude/prompt-caching"""
    body, blocks = request.json, Conversation.of(request).blocks
    ends = [at for at, block in enumerate(blocks) if block.marks]
    ends += [len(blocks) - 1] if body.get("cache_control") else []
    # A change to any of these spoils the messages, and not the tools or the system prompt.
    mode = body.get("thinking", {}).get("type", "adaptive" if Claude.of(body).thinks else None)
    images = any(part["type"] == "image" for block in blocks for _, part in block.parts)
    settings = canonical([mode, body.get("output_config", {}).get("effort"), body.get("tool_choice"), images])
    first = next(block for block in blocks if block.message is not None)
    texts = [settings + block.text if block is first else block.text for block in blocks]
    return Prompt(body["model"], texts, ends, Claude.of(body).least_cached_tokens, look_back=20)


def _content(reply, request):
    body, content = request.json, []
    claude, asked = Claude.of(body), body.get("thinking", {})
    if asked.get("type", "adaptive" if claude.thinks else "disabled") != "disabled":
        # build-with-claude/thinking#controlling-thinking-display
        omitted = asked.get("display", "omitted" if claude.version >= (4, 7) else "summarized") == "omitted"
        text = "" if omitted and asked.get("type") != "between_tools" else reply.thinking
        content.append({"type": "thinking", "thinking": text, "signature": Conversation.of(request).signature(text)})
    content += [{"type": "text", "text": reply.text}] if reply.text else []
    calls = ({"id": f"toolu_{new_id()}", "name": name, "input": arguments} for name, arguments in reply.calls)
    return content + [{"type": "tool_use", **call} for call in calls]


def _message(reply, request):
    total, read, written = use_of(request).tokens
    stop = "max_tokens" if reply.cut_at_limit else "tool_use" if reply.calls else "end_turn"
    return {
        "id": f"msg_{new_id()}",
        "type": "message",
        "role": "assistant",
        "model": request.json["model"],
        "content": _content(reply, request),
        # build-with-claude/refusals-and-fallback
        "stop_reason": "refusal" if reply.declined else stop,
        "stop_details": {"type": "refusal", "category": "cyber", "explanation": None} if reply.declined else None,
        "usage": {
            "input_tokens": total - read - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
            "output_tokens": 50,
        },
    }


def _streamed(block):
    """How it starts, and its deltas."""
    if block["type"] == "tool_use":
        deltas = [{"type": "input_json_delta", "partial_json": each} for each in pieces(as_text(block["input"]))]
        return block | {"input": {}}, deltas
    if block["type"] == "text":
        return block | {"text": ""}, [{"type": "text_delta", "text": each} for each in pieces(block["text"])]
    deltas = [{"type": "thinking_delta", "thinking": each} for each in pieces(block["thinking"])]
    deltas.append({"type": "signature_delta", "signature": block["signature"]})
    return block | {"thinking": "", "signature": ""}, deltas


def events(reply, request):
    """build-with-claude/streaming"""
    from anthropic.types import RawMessageStreamEvent

    message = _message(reply, request)
    ending = {name: message.pop(name) for name in ("stop_reason", "stop_details")}
    sent = [{"type": "message_start", "message": message | {"content": []}}]
    for index, (start, deltas) in enumerate(map(_streamed, message["content"])):
        sent += [
            {"type": "content_block_start", "index": index, "content_block": start},
            *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
            {"type": "content_block_stop", "index": index},
        ]
    if not (reply.breaks_off or reply.stalls):
        sent += [{"type": "message_delta", "delta": ending, "usage": message["usage"]}, {"type": "message_stop"}]
    return conforming(sent, list[RawMessageStreamEvent])


def overloaded(reply=None, after=0):
    """An entry for a script: so many of a reply's events, then an error. build-with-claude/streaming#error-events"""
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    return lambda request: stream([*(events(reply, request)[:after] if reply else ()), error], b"")


def answer(reply, request):
    from anthropic.types import Message

    if request.json.get("stream"):
        return stream(events(reply, request), PING if reply.stalls else b"")
    return Response(conforming(_message(reply, request), Message), cut=reply.breaks_off)
