"""Chat Completions."""

from tests.fakes.models.common import as_text, new_id
from tests.fakes.server import Response


def answer(reply, request):
    from openai.types.chat import ChatCompletion

    calls = [
        {"id": new_id(), "type": "function", "function": {"name": name, "arguments": as_text(arguments)}}
        for name, arguments in reply.calls
    ]
    message = {"role": "assistant", "content": reply.text, "tool_calls": calls or None}
    stop = "length" if reply.cut_at_limit else "tool_calls" if calls else "stop"
    body = {
        "id": new_id(),
        "object": "chat.completion",
        "created": 1,
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": stop}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1050},
    }
    ChatCompletion.model_validate(body)
    return Response(body, cut=reply.breaks_off)
