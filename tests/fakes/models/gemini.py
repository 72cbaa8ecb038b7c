"""Google's Gemini API: its replies and its cache. Pages are below ai.google.dev/gemini-api/docs."""

import json

from tests.fakes.models.caching import Prompt
from tests.fakes.models.common import canonical, first_refusal, new_id, pieces, sign, stream
from tests.fakes.models.gemini_rules import RULES, ids_match, model_of, parsed, version_of
from tests.fakes.server import Response


def refusal(request):
    if (refused := first_refusal(RULES, request)) or ids_match(request):
        return refused
    return _send([{"text": ""}], "STOP", request)


def blocked():
    """safety-settings#safety-feedback: the answer to a prompt that is itself blocked."""
    return stream([{"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}], b"")


def prompt(request):
    """caching#implicit-caching. Any prefix may be found again, though Google does not promise it."""
    body = request.json
    blocks = [canonical(each) for each in ([body.get("systemInstruction"), body.get("tools")], *body["contents"])]
    return Prompt(model_of(request), blocks, range(len(blocks)), 4096 if version_of(request) >= (3, 0) else 2048)


def _parts(reply, request):
    """thought-signatures: the first call is signed, or else the last part, which in a stream has no text."""
    thinking = (config := parsed(request).generation_config) and config.thinking_config
    thoughts = pieces(reply.thinking) if thinking and thinking.include_thoughts else []
    parts = [{"text": each, "thought": True} for each in thoughts] + [{"text": each} for each in pieces(reply.text)]
    calls = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in reply.calls]
    for call in calls if version_of(request) >= (3, 0) else ():
        call["functionCall"]["id"] = new_id()
    signed = calls or [{"text": ""}]
    signed[0]["thoughtSignature"] = sign("google", signed[0].get("functionCall", {}).get("id", ""))
    return parts + signed


def _chunk(parts, stop, request):
    from google.genai.types import GenerateContentResponse

    total, read, _ = request.notes["cache"].tokens if "cache" in request.notes else (1000, 0, 0)
    counts = {"promptTokenCount": total, "totalTokenCount": total} | ({"cachedContentTokenCount": read} if read else {})
    counts |= {"candidatesTokenCount": 30, "thoughtsTokenCount": 20, "totalTokenCount": total + 50} if stop else {}
    candidate = {"content": {"role": "model", "parts": parts}} | ({"finishReason": stop} if stop else {})
    chunk = {"candidates": [candidate], "usageMetadata": counts, "modelVersion": model_of(request)}
    GenerateContentResponse.model_validate_json(json.dumps(chunk))
    return chunk


def _send(parts, stop, request, stalls=False):
    """Without `stop`, the reply is unfinished."""
    if not request.path.endswith(":streamGenerateContent"):
        return Response(_chunk(parts, stop, request), cut=not stop)
    chunks = [_chunk([part], stop if part is parts[-1] else None, request) for part in parts]
    return stream(chunks, b"\r\n" if stalls else b"")


def answer(reply, request):
    if any(isinstance(arguments, str) for _, arguments in reply.calls):
        return _send([{"text": ""}], "MALFORMED_FUNCTION_CALL", request)
    stop = "SAFETY" if reply.declined else "MAX_TOKENS" if reply.cut_at_limit else "STOP"
    return _send(_parts(reply, request), None if reply.breaks_off or reply.stalls else stop, request, reply.stalls)
