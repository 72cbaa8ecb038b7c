"""OpenAI's Responses API."""

from tests.fakes.models.common import as_text, new_id
from tests.fakes.server import Response


def refusal(request):
    return None


def answer(reply, request):
    from openai.types.responses import Response as Schema

    output = [{"type": "reasoning", "id": f"rs_{new_id()}", "summary": [], "encrypted_content": "sealed-reasoning"}]
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        output.append(
            {"type": "message", "id": new_id(), "role": "assistant", "status": "completed", "content": content}
        )
    for name, arguments in reply.calls:
        output.append(
            {
                "type": "function_call",
                "id": new_id(),
                "call_id": new_id(),
                "name": name,
                "arguments": as_text(arguments),
            }
        )
    body = {
        "id": f"resp_{new_id()}",
        "object": "response",
        "created_at": 1,
        "model": request.json["model"],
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
