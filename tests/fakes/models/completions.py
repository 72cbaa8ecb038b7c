"""Chat Completions. The model's name chooses whose server it is: see `completions_rules.vendor_of`."""

import json

from tests.fakes.models.common import as_text, new_id
from tests.fakes.models.completions_rules import fault, signature, vendor_of
from tests.fakes.server import Response

THOUGHT = "Let me think."  # of a model that always thinks
USAGE = {"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1050}
COST = 0.0123  # what OpenRouter says of each call
_ALWAYS_THINK = ("deepseek", "kimi", "gemini", "openrouter", "litellm")


def refusal(request):
    if not (found := fault(request.json)):
        return None
    status, message = found
    return Response({"error": {"message": message, "type": "invalid_request_error"}}, status)


def answer(reply, request):
    from openai.types.chat import ChatCompletion

    asked, vendor = request.json, vendor_of(request.json["model"])
    message = _message(reply, vendor, asked["model"])
    finish = "tool_calls" if reply.calls and vendor != "gemini" else "stop"
    finish = "content_filter" if reply.declined else "length" if reply.cut_at_limit else finish
    usage = USAGE | ({"cost": COST} if vendor == "openrouter" else {})
    head = {"id": new_id(), "created": 1, "model": asked["model"]}
    choice = {"index": 0, "message": message, "finish_reason": finish}
    whole = head | {"object": "chat.completion", "choices": [choice], "usage": usage}
    ChatCompletion.model_validate(whole)
    if not asked.get("stream"):
        return Response(whole, cut=reply.breaks_off)

    head["object"] = "chat.completion.chunk"
    chunks = [head | {"choices": [{"index": 0, "delta": delta}]} for delta in _deltas(message, vendor)]
    if reply.stalls:
        return stream(chunks, done=False, keep_alive=b": keep-alive\n\n")
    chunks.append(head | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
    if vendor in ("mistral", "openrouter"):  # They need not be asked.
        chunks[-1]["usage"] = usage
    elif asked.get("stream_options", {}).get("include_usage"):
        chunks.append(head | {"choices": [], "usage": usage})
    return stream(chunks, cut=reply.breaks_off)


def stream(chunks, done=True, **how):
    events = [*map(json.dumps, chunks), *["[DONE]"] * done]
    return Response("".join(f"data: {each}\n\n" for each in events), 200, {"content-type": "text/event-stream"}, **how)


def _message(reply, vendor, model):
    calls = [
        {"id": new_id()[:9], "type": "function", "function": {"name": name, "arguments": as_text(arguments)}}
        for name, arguments in reply.calls
    ]
    message = {"role": "assistant", "content": reply.text, "tool_calls": calls or None}
    thought = reply.thinking or (THOUGHT if vendor in _ALWAYS_THINK else "")
    if not thought:
        return message
    signed = {"signature": signature(model, thought), "index": 0}
    if vendor == "gemini" and calls:
        calls[0]["extra_content"] = {"google": {"thought_signature": signature(model, calls[0]["function"]["name"])}}
    return message | {
        "deepseek": {"reasoning_content": thought},
        "kimi": {"reasoning_content": thought},
        "llama.cpp": {"reasoning_content": thought},
        "ollama": {"reasoning": thought},
        "vllm": {"reasoning": thought},
        "openrouter": {
            "reasoning": thought,
            "reasoning_details": [{"type": "reasoning.text", "text": thought, **signed}],
        },
        "litellm": {
            "reasoning_content": thought,
            "thinking_blocks": [{"type": "thinking", "thinking": thought, "signature": signed["signature"]}],
        },
    }.get(vendor, {})


def _halves(text):
    return filter(None, (text[: len(text) // 2], text[len(text) // 2 :]))


def _deltas(message, vendor):
    yield {"role": "assistant", "content": ""}
    for name in ("reasoning_content", "reasoning"):
        yield from ({name: half} for half in _halves(message.get(name, "")))
    # A block comes in fragments, and its signature last (agno-agi/agno#8794; LiteLLM's anthropic/chat/handler.py).
    for name, text in (("reasoning_details", "text"), ("thinking_blocks", "thinking")):
        for block in message.get(name, ()):
            head = {"type": block["type"], "index": 0}
            yield from ({name: [head | {text: half}]} for half in _halves(block[text]))
            yield {name: [head | {"signature": block["signature"]}]}
    yield from ({"content": half} for half in _halves(message["content"]))
    for index, call in enumerate(message["tool_calls"] or ()):
        if vendor == "gemini":  # Each is whole, and has the same index (NousResearch/hermes-agent#62937).
            yield {"tool_calls": [call | {"index": 0}]}
            continue
        yield {"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]}
        for half in _halves(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": half}}]}
