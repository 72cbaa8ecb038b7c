"""OpenAI's Responses API: its replies and its cache. Pages are below developers.openai.com/api/docs."""

from tests.fakes.models.caching import Prompt, use_of
from tests.fakes.models.common import as_text, canonical, conforming, first_refusal, new_id, pieces, sign, stream
from tests.fakes.models.responses_rules import RULES, error, items_of, reasons, version_of
from tests.fakes.server import Response

PING = b'event: keepalive\ndata: {"type": "keepalive", "sequence_number": 0}\n\n'


def refusal(request):
    return first_refusal(RULES, request)


def unverified(parameter):
    """What an organization that OpenAI has not verified gets for "reasoning.summary", and of some models for "stream".

    See help.openai.com/en/articles/10910291, and continuedev/continue#9067 for the words.
    """
    wish = "stream this model" if parameter == "stream" else "generate reasoning summaries"
    return Response(error(f"Your organization must be verified to {wish}.", parameter, "unsupported_value"), 400)


def rate_limited(wait):
    """An entry for a script. A stream that is over a rate limit begins with 200, and has the wait only in its words.

    See openai/openai-python#2699, and openai/codex#10062 for the words.
    """
    words = f"Rate limit reached on tokens per min (TPM): Limit 250000, Used 250000. Please try again in {wait}."
    refused = {"type": "tokens", "code": "rate_limit_exceeded", "message": words, "param": None}

    def refuse(request):
        if not request.json.get("stream"):
            return Response({"error": refused}, 429)
        begun = {"id": f"resp_{new_id()}", "object": "response", "status": "in_progress", "output": []}
        created = {"type": "response.created", "sequence_number": 0, "response": begun}
        return stream([created, {"type": "error", "sequence_number": 1, "error": refused}], b"")

    return refuse


def prompt(request):
    """guides/prompt-caching. From gpt-5.6 on, only a request's whole input is stored; before, each of its prefixes."""
    body = request.json
    start = [body.get("tools"), body.get("instructions"), body.get("reasoning", {}).get("effort")]
    blocks = [canonical(each) for each in (start, *items_of(body))]
    ends = [len(blocks) - 1] if version_of(body) >= (5, 6) else range(len(blocks))
    return Prompt(body["model"], blocks, ends, least_tokens=1024)


def _output(reply, body):
    """An item's id names the reasoning that it belongs to."""
    output, thought = [], new_id() if reasons(body) else ""
    if thought:
        shown = reply.thinking and body.get("reasoning", {}).get("summary")
        item = {"type": "reasoning", "id": f"rs_{thought}", "summary": []}
        item["summary"] += [{"type": "summary_text", "text": reply.thinking}] if shown else []
        if "reasoning.encrypted_content" in body.get("include", ()):
            item["encrypted_content"] = sign("openai", item["id"])
        output.append(item)
    content = [{"type": "output_text", "text": reply.text, "annotations": []}] if reply.text else []
    content += [{"type": "refusal", "refusal": "I can't help with that."}] if reply.declined else []
    if content:
        output.append(
            {
                "type": "message",
                "id": f"msg_{new_id()}{thought}",
                "role": "assistant",
                "status": "completed",
                "content": content,
            }
        )
    for name, arguments in reply.calls:
        ids = {"id": f"fc_{new_id()}{thought}", "call_id": f"call_{new_id()}"}
        output.append(
            {"type": "function_call", **ids, "name": name, "arguments": as_text(arguments), "status": "completed"}
        )
    return output


def _response(reply, request):
    total, read, written = use_of(request).tokens
    return {
        "id": f"resp_{new_id()}",
        "object": "response",
        "created_at": 1,
        "model": request.json["model"],
        "status": "incomplete" if reply.cut_at_limit else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if reply.cut_at_limit else None,
        "output": _output(reply, request.json),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": total,
            "input_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
            "output_tokens": 50,
            "output_tokens_details": {"reasoning_tokens": 20},
            "total_tokens": total + 50,
        },
    }


def _growing(kind, field, whole, **more):
    yield from ((f"{kind}.delta", {"delta": each, **more}) for each in pieces(whole))
    yield f"{kind}.done", {field: whole, **more}


def _item_events(item):
    """Each event's type, and its own fields."""
    if item["type"] == "function_call":
        yield "output_item.added", {"item": item | {"arguments": "", "status": "in_progress"}}
        yield from _growing("function_call_arguments", "arguments", item["arguments"], name=item["name"])
    elif item["type"] == "reasoning":
        yield "output_item.added", {"item": item | {"summary": []}}
        for at, part in enumerate(item["summary"]):
            yield "reasoning_summary_part.added", {"summary_index": at, "part": part | {"text": ""}}
            yield from _growing("reasoning_summary_text", "text", part["text"], summary_index=at)
            yield "reasoning_summary_part.done", {"summary_index": at, "part": part}
    else:
        yield "output_item.added", {"item": item | {"content": [], "status": "in_progress"}}
        for at, part in enumerate(item["content"]):
            field = "refusal" if part["type"] == "refusal" else "text"
            yield "content_part.added", {"content_index": at, "part": part | {field: ""}}
            yield from _growing(part["type"], field, part[field], content_index=at, logprobs=[])
            yield "content_part.done", {"content_index": at, "part": part}
    yield "output_item.done", {"item": item}


def answer(reply, request):
    """guides/streaming-responses"""
    from openai.types.responses import Response as Schema
    from openai.types.responses import ResponseStreamEvent

    response = _response(reply, request)
    if not request.json.get("stream"):
        return Response(conforming(response, Schema), cut=reply.breaks_off)
    begun = {"status": "in_progress", "incomplete_details": None, "output": [], "usage": None}
    sent = [("created", {"response": response | begun})]
    for at, item in enumerate(response["output"]):
        sent += [(kind, {"output_index": at, "item_id": item["id"], **fields}) for kind, fields in _item_events(item)]
    sent += [] if reply.breaks_off or reply.stalls else [(response["status"], {"response": response})]
    events = [{"type": f"response.{kind}", "sequence_number": at, **fields} for at, (kind, fields) in enumerate(sent)]
    return stream(conforming(events, list[ResponseStreamEvent]), PING if reply.stalls else b"")
