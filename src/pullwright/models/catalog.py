"""Builds a chat model from `provider:model`. A provider's library is imported only when it is used."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import SecretStr

from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

DEFAULTS = {"anthropic": "claude-sonnet-5-5", "openai": "gpt-6.2-sol", "google": "gemini-3.1-pro-preview"}
PROVIDERS = (*DEFAULTS, "openai-compatible", "ollama", "vllm", "plugin")
_ALIASES = {"google_genai": "google", "google-genai": "google", "gemini": "google"}
_ANTHROPIC_OUTPUT_TOKENS = 32_000  # Its API demands a figure.
_NO_KEY = SecretStr("none")  # for servers that ask for none


@dataclass(frozen=True)
class ModelName:
    provider: str
    model: str
    own_key: bool = False  # It is called with the key of the person who started the run.

    def __str__(self) -> str:
        return f"{self.provider}:{self.model}"

    @property
    def key_variable(self) -> str:
        if self.own_key:
            return "your own key, in the dashboard's settings"
        return f"{self.provider.upper() if self.provider in DEFAULTS else 'OPENAI'}_API_KEY"


@dataclass(frozen=True)
class Model:
    name: ModelName
    chat: BaseChatModel
    # The same model through Chat Completions, for a server at OPENAI_BASE_URL that has no Responses API.
    older_api: Model | None = None

    @property
    def sees_images(self) -> bool:
        """Of a model that the libraries do not know yet, this goes by its provider."""
        return bool((self.chat.profile or {}).get("image_inputs", self.name.provider in ("anthropic", "google")))


def choose_models(settings: Settings, asked: str | None = None) -> list[ModelName]:
    """The model, then any fallback. Raises `UsageError` unless each can be called."""
    if not (named := asked or settings.model):
        provider = next((each for each in DEFAULTS if getattr(settings, f"{each}_api_key")), None)
        if not provider:
            raise UsageError(
                "No model key is set. Set ANTHROPIC_API_KEY, OPENAI_API_KEY or GOOGLE_API_KEY, or name a local model, "
                "as in PULLWRIGHT_MODEL=ollama:qwen3-coder. `pullwright demo` needs no key."
            )
        named = f"{provider}:{DEFAULTS[provider]}"
    return [_parse(each, settings) for each in (named, settings.fallback_model) if each]


def _parse(text: str, settings: Settings) -> ModelName:
    provider, _, model = text.strip().partition(":")
    name = ModelName(_ALIASES.get(provider.lower(), provider.lower()), model)
    if name.provider not in PROVIDERS or not model:
        raise UsageError(f"The model '{text}' must be provider:model, with one of: {', '.join(PROVIDERS)}.")
    if name.provider == "plugin" and model not in settings.plugins.models:
        raise UsageError(
            f"No plug-in gives the model '{model}'. They give: {', '.join(settings.plugins.models) or 'none'}."
        )
    if name.provider in ("openai-compatible", "vllm") and not settings.openai_base_url:
        raise UsageError(f"{name} needs the server's address. Set OPENAI_BASE_URL, as in http://localhost:8000/v1.")
    own_server = name.provider == "openai" and settings.openai_base_url
    if name.provider in DEFAULTS and not own_server and not getattr(settings, f"{name.provider}_api_key"):
        raise UsageError(f"{name} needs a key. Set {name.key_variable}.")
    if settings.effort in {"anthropic": ["minimal"], "google": ["xhigh", "max"]}.get(name.provider, []):
        raise UsageError(f"{name} has no effort '{settings.effort}'. Set PULLWRIGHT_EFFORT to low, medium or high.")
    return name


def build_model(name: ModelName, settings: Settings, ready: Mapping[str, BaseChatModel]) -> Model:
    if name.provider == "plugin":  # By the name that it gives LangSmith, if we can price that.
        about = ready[name.model]._get_ls_params()
        provider = _ALIASES.get(provider := about.get("ls_provider", ""), provider)
        own = ModelName(provider, about.get("ls_model_name") or name.model)
        return Model(own if provider in DEFAULTS else name, ready[name.model])
    given = {
        "model": name.model,
        "temperature": settings.temperature,
        "max_tokens": settings.max_output_tokens,
        "reasoning_effort": settings.effort,
        "timeout": settings.model_timeout,
        "max_retries": 0,  # Retries are ours, so that they are bounded, visible and the same for every provider.
    }
    options: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    if name.provider == "anthropic":
        from pullwright.models.claude import Claude

        options.setdefault("max_tokens", _ANTHROPIC_OUTPUT_TOKENS)
        # The client's own timeout ends a silent stream too. LangChain's would make a task for each event.
        options |= {"streaming": True, "require_finish_signal": True, "stream_chunk_timeout": None}
        options |= {"base_url": settings.anthropic_base_url} if settings.anthropic_base_url else {}
        return Model(name, Claude(api_key=settings.anthropic_api_key, **options))
    if name.provider == "google":
        from langchain_google_genai import ChatGoogleGenerativeAI

        options |= {"max_retries": 1, "base_url": settings.google_base_url}  # It counts attempts, not retries.
        return Model(name, ChatGoogleGenerativeAI(api_key=settings.google_api_key, **options))

    from langchain_openai import ChatOpenAI

    if name.provider == "ollama":
        options |= {"base_url": settings.ollama_base_url, "api_key": _NO_KEY}
    else:
        options |= {"base_url": settings.openai_base_url, "api_key": settings.openai_api_key or _NO_KEY}
    completions = None
    if options["base_url"]:
        # LangChain would send `max_completion_tokens`, which Ollama ignores.
        limit = (
            {"max_tokens": None, "extra_body": {"max_tokens": options["max_tokens"]}} if "max_tokens" in options else {}
        )
        completions = Model(name, ChatOpenAI(use_responses_api=False, **(options | limit)))
        if name.provider != "openai":
            return completions
    # OpenAI would keep the conversation for 30 days. Unstored, the reasoning must travel with it.
    chat = ChatOpenAI(use_responses_api=True, store=False, include=["reasoning.encrypted_content"], **options)
    return Model(name, chat, older_api=completions)
