"""A fake model whose server also answers questions about itself, each kind of server in its own way."""

from tests.fakes.model import FakeModel
from tests.fakes.server import Response


class LocalServer(FakeModel):
    def __init__(self):
        super().__init__()
        self.pages = {}  # by path: a body, or a function that gives a `Response`
        self.questions = []

    def as_llama_cpp(self, window, template_shows_calls=True):
        """As b9222 was seen to answer."""
        caps = {"supports_tool_calls": template_shows_calls}
        self.pages["/props"] = {"default_generation_settings": {"n_ctx": window}, "chat_template_caps": caps}
        self.pages["/v1/models"] = {"data": [{"id": "small", "meta": {"n_ctx_train": 65536}}]}

    def as_vllm(self, window):
        """Its `ModelCard`."""
        cards = [{"id": "other", "max_model_len": 1234}, {"id": "small", "max_model_len": window}]
        self.pages["/v1/models"] = {"data": cards}

    def as_litellm(self, window, model="small", provider="hosted_vllm"):
        """docs.litellm.ai/docs/proxy/model_management."""
        group = {"model_group": model, "providers": [provider], "max_input_tokens": float(window)}
        self.pages["/model_group/info"] = {"data": [group]}

    def as_ollama(self, window):
        """Its server/routes.go. Only a loaded model is listed, and a request with no prompt loads one."""

        def load():
            self.pages["/api/ps"] = {"models": [{"name": "small:latest", "context_length": window}]}
            return Response({"done": True, "done_reason": "load"})

        self.pages |= {"/api/ps": {"models": []}, "/api/generate": load}

    def answer(self, request):
        if request.path.endswith("/completions"):
            return super().answer(request)
        self.requests.remove(request)
        self.questions.append(request.path)
        if (page := self.pages.get(request.path)) is None:
            return Response("404 page not found", 404)
        return page() if callable(page) else Response(page)
