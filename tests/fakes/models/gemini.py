"""Google's Gemini API."""

import json

from tests.fakes.server import Response


def refusal(request):
    return None


def answer(reply, _):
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
