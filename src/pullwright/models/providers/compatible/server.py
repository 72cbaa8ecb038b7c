"""What a server says of itself: above all the window that it gives the model, often far less than the model's own."""

import asyncio
import contextlib
import time
from typing import Any

from langchain_core.exceptions import ContextOverflowError
from openai import AsyncOpenAI, OpenAIError

from pullwright.core.errors import ModelError
from pullwright.models.providers.compatible.messages import Json
from pullwright.models.providers.compatible.tokens import estimate

PATIENCE = 5  # seconds for an answer
REMEMBERED = 300  # seconds
FOR_THE_PROMPT = 0.9  # of a window. The reply must fit as well.
# In the list of models of vLLM and SGLang; OpenRouter and Kimi; Mistral; Groq.
_WINDOW_FIELDS = ("max_model_len", "context_length", "max_context_length", "context_window")


class Server:
    def __init__(self, model: str) -> None:
        self._model, self._expires = model, 0.0
        self._cuts_prompts = False
        self.window: int | None = None
        self.forgets_calls = False  # Its chat template leaves the model's earlier tool calls out of the prompt.
        self.needs_cache_marks = False  # LiteLLM passes them on to Claude, which caches nothing without them.

    def expire(self) -> None:
        self._expires = 0.0

    async def refresh(self, client: AsyncOpenAI) -> None:
        """Nothing tells which kind of server it is, so it is asked each kind's question."""
        if time.monotonic() < self._expires:
            return
        root = str(client.base_url).rstrip("/").removesuffix("/v1")
        llama_cpp, listed, litellm, ollama = await asyncio.gather(
            _ask(client, f"{root}/props", model=self._model),
            _ask(client, "/models"),
            _ask(client, f"{root}/model_group/info"),
            _ask(client, f"{root}/api/ps"),
        )
        loaded = await self._loaded_by_ollama(client, root, ollama) if isinstance(ollama, dict) else None
        if group := _entry(litellm, "data", "model_group", self._model):
            self.needs_cache_marks = "claude" in self._model.lower() or group.get("providers") == ["anthropic"]
        windows = (
            loaded,
            _field(llama_cpp, "default_generation_settings", "n_ctx"),
            _field(group, "max_input_tokens"),
            *(_field(_entry(listed, "data", "id", self._model), name) for name in _WINDOW_FIELDS),
        )
        if window := next((int(each) for each in windows if isinstance(each, int | float) and 1 < each < 1e9), None):
            self.window, self._cuts_prompts = window, window == loaded
            self.forgets_calls = _field(llama_cpp, "chat_template_caps", "supports_tool_calls") is False
        self._expires = time.monotonic() + REMEMBERED

    def check_fit(self, body: Json) -> None:
        """Other servers refuse a prompt that is too long. Ollama drops its oldest messages, and says nothing."""
        if not (self._cuts_prompts and self.window):
            return
        room = self.window * FOR_THE_PROMPT
        if estimate([body.get("tools"), [each for each in body["messages"] if each["role"] == "system"]]) > room:
            raise ModelError(
                f"Ollama gives it a window of {self.window:,} tokens, too few for the instructions and tools; "
                "start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more"
            )
        if estimate([body.get("tools"), body["messages"]]) > room:
            raise ContextOverflowError(f"The prompt may not fit Ollama's context length of {self.window} tokens.")

    async def _loaded_by_ollama(self, client: AsyncOpenAI, root: str, running: Json) -> Any:
        """Ollama chooses the window when it loads a model, which a request with no prompt makes it do."""
        names = self._model, f"{self._model}:latest"
        if isinstance(running.get("models"), list) and not _entry(running, "models", "name", *names):
            with contextlib.suppress(OpenAIError, ValueError):  # The call itself will fail, and say why.
                await client.post(f"{root}/api/generate", body={"model": self._model, "stream": False}, cast_to=object)
            running = await _ask(client, f"{root}/api/ps")
        return _field(_entry(running, "models", "name", *names), "context_length")


async def _ask(client: AsyncOpenAI, url: str, **query: str) -> Any:
    try:
        async with asyncio.timeout(PATIENCE):
            return await client.get(url, cast_to=object, options={"params": query, "follow_redirects": False})
    except (OpenAIError, TimeoutError, ValueError):
        return None


def _field(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _entry(answer: Any, listing: str, key: str, *names: str) -> Any:
    entries, wanted = _field(answer, listing), [name.casefold() for name in names]
    if not isinstance(entries, list):
        return None
    return next((each for each in entries if str(_field(each, key)).casefold() in wanted), None)
