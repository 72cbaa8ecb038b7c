"""A scripted model that speaks each provider's protocol. Every reply is checked against the provider's own types."""

import json
import threading
import uuid
from dataclasses import dataclass, field

from tests.fakes.server import Response, Server


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)  # (name, arguments); arguments given as text are sent as they are
    cut_at_limit: bool = False
    breaks_off: bool = False

    def __add__(self, other):
        return Reply(self.text + other.text, self.calls + other.calls)


def say(text):
    return Reply(text)


def call(name, /, **arguments):
    return Reply(calls=[(name, arguments)])


def shell(command, **more):
    return call("execute", command=command, **more)


def submit(kind="fix", title="Make add() add", summary="It subtracted.", **more):
    return call("submit", kind=kind, title=title, summary=summary, **more)


def error(status, message="upstream-detail", **headers):
    body = {"type": "error", "error": {"type": "api_error", "code": status, "message": message}}
    return Response(body, status, {"retry-after": 0, **headers})


class Held:
    """A reply that the model gives only once it is released."""

    def __init__(self, reply):
        self._reply, self.asked, self._released = reply, threading.Event(), threading.Event()

    def __call__(self, _):
        self.asked.set()
        assert self._released.wait(120)
        return self._reply

    def wait(self):
        assert self.asked.wait(60)

    def release(self):
        self._released.set()


def _text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _id():
    return uuid.uuid4().hex[:12]


class FakeModel(Server):
    """Answers with the script's next entry: a `Reply`, a `Response`, or a function of the request that gives one."""

    def __init__(self):
        super().__init__()
        self.script = []
        self.otherwise = say("Done.")
        self.has_responses_api = True

    def play(self, *script):
        self.script = list(script)
        self.requests.clear()

    def heard(self, index=-1):
        """All that a request held after the model's last reply, as text."""
        messages = self.requests[index].json["messages"]
        content = messages[-1]["content"]
        blocks = [{"text": content}] if isinstance(content, str) else content
        parts = [block.get("text") or block.get("content") for block in blocks]
        return "\n".join(part if isinstance(part, str) else json.dumps(part) for part in parts)

    def conversation(self, index=-1):
        return json.dumps(self.requests[index].json["messages"], ensure_ascii=False)

    def tools(self):
        return {tool["name"] for tool in self.requests[-1].json["tools"]}

    def answer(self, request):
        if request.path.endswith("/responses") and not self.has_responses_api:
            return error(404)
        protocols = {"/messages": _anthropic, "/responses": _responses, "/completions": _chat, "Content": _gemini}
        protocol = next(each for ending, each in protocols.items() if request.path.endswith(ending))
        if protocol is _anthropic and (fault := _anthropic_would_refuse(request.json["messages"])):
            return error(400, fault)
        reply = self.script.pop(0) if self.script else self.otherwise
        reply = reply(request) if callable(reply) else reply
        for name, _ in reply.calls if isinstance(reply, Reply) else ():
            assert name == "invented" or f'"{name}"' in json.dumps(request.json["tools"]), f"{name} was not offered"
        return protocol(reply, request.json) if isinstance(reply, Reply) else reply


def _anthropic_would_refuse(messages):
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


def _anthropic(reply, request):
    from anthropic.types import RawMessageStreamEvent
    from pydantic import TypeAdapter

    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text})] if reply.text else []
    for name, arguments in reply.calls:
        start = {"type": "tool_use", "id": f"toolu_{_id()}", "name": name, "input": {}}
        blocks.append((start, {"type": "input_json_delta", "partial_json": _text(arguments)}))
    usage = {"input_tokens": 600, "cache_read_input_tokens": 400, "output_tokens": 50}
    message = {"id": f"msg_{_id()}", "type": "message", "role": "assistant", "model": request["model"], "usage": usage}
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


def _responses(reply, request):
    from openai.types.responses import Response as Schema

    output = [{"type": "reasoning", "id": f"rs_{_id()}", "summary": [], "encrypted_content": "sealed-reasoning"}]
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        output.append({"type": "message", "id": _id(), "role": "assistant", "status": "completed", "content": content})
    for name, arguments in reply.calls:
        output.append(
            {"type": "function_call", "id": _id(), "call_id": _id(), "name": name, "arguments": _text(arguments)}
        )
    body = {
        "id": f"resp_{_id()}",
        "object": "response",
        "created_at": 1,
        "model": request["model"],
        "status": "incomplete" if reply.cut_at_limit else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if reply.cut_at_limit else None,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": 1000,
            "input_tokens_details": {"cached_tokens": 400, "cache_write_tokens": 0},
            "output_tokens": 50,
            "output_tokens_details": {"reasoning_tokens": 20},
            "total_tokens": 1050,
        },
    }
    Schema.model_validate(body)
    return Response(body, cut=reply.breaks_off)


def _chat(reply, request):
    from openai.types.chat import ChatCompletion

    calls = [
        {"id": _id(), "type": "function", "function": {"name": name, "arguments": _text(arguments)}}
        for name, arguments in reply.calls
    ]
    message = {"role": "assistant", "content": reply.text, "tool_calls": calls or None}
    stop = "length" if reply.cut_at_limit else "tool_calls" if calls else "stop"
    body = {
        "id": _id(),
        "object": "chat.completion",
        "created": 1,
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": stop}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1050},
    }
    ChatCompletion.model_validate(body)
    return Response(body, cut=reply.breaks_off)


def _gemini(reply, _):
    from google.genai.types import GenerateContentResponse

    malformed = any(isinstance(arguments, str) for _, arguments in reply.calls)
    parts = [{"text": reply.text}] if reply.text else []
    for name, arguments in () if malformed else reply.calls:
        parts.append({"functionCall": {"name": name, "args": arguments}, "thoughtSignature": "c2lnbmVk"})
    stop = "MALFORMED_FUNCTION_CALL" if malformed else "MAX_TOKENS" if reply.cut_at_limit else "STOP"
    counts = {"promptTokenCount": 1000, "candidatesTokenCount": 30, "thoughtsTokenCount": 20, "totalTokenCount": 1050}
    body = {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": stop}],
        "usageMetadata": counts,
    }
    GenerateContentResponse.model_validate_json(json.dumps(body))
    return Response(body, cut=reply.breaks_off)
