"""OpenRouter's front door. Its rules for reasoning are in `completions_rules`."""

import json
from dataclasses import replace

from tests.fakes.model import FakeModel
from tests.fakes.server import Response

API_KEY = "sk-or-v1-" + "0123456789abcdef" * 4
WINDOW = 1_000_000


def _error(code, message):
    """openrouter.ai/docs/api/reference/errors-and-debugging"""
    return Response({"error": {"code": code, "message": message}}, code)


class FakeOpenRouter(FakeModel):
    models = ("anthropic/claude-sonnet-5.5", "google/gemini-3.1-pro-preview")

    @property
    def variables(self):
        return {"OPENROUTER_API_KEY": API_KEY, "OPENROUTER_BASE_URL": f"{self.url}/api/v1"}

    def answer(self, request):
        if request.method == "GET":
            self.requests[:] = [each for each in self.requests if each.method != "GET"]
            listed = {"data": [{"id": each, "context_length": WINDOW} for each in self.models]}
            return Response(listed) if request.path == "/api/v1/models" else _error(404, "Not Found")
        if request.headers.get("authorization") != f"Bearer {API_KEY}":
            return _error(401, "User not found.")
        if request.path != "/api/v1/chat/completions":
            return _error(404, "Not Found")
        if (model := request.json["model"]) not in self.models:
            return _error(400, f"{model} is not a valid model ID")
        response = super().answer(request)
        # Claude's cache must be asked for (openrouter.ai/docs/guides/best-practices/prompt-caching).
        caches = not model.startswith("anthropic/") or b'"cache_control"' in request.body
        if response.status != 200 or not caches or len(self.requests) == 1:
            return response
        details = json.dumps({"prompt_tokens_details": {"cached_tokens": 400}})[1:-1]
        return replace(response, body=response.body.replace('"usage": {', f'"usage": {{{details}, '))
