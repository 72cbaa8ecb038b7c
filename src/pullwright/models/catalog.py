"""Reads `provider:model`, and builds that model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.models.model import Model, ModelName, Protocol
from pullwright.models.providers import PROVIDERS

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

DEFAULTS = {each.name: each.default for each in PROVIDERS.values() if each.default}
_ALIASES = {alias: each.name for each in PROVIDERS.values() for alias in each.aliases}
# A plug-in's model is known by the package that its class comes from.
_LIBRARIES: dict[str, tuple[str, Protocol]] = {
    "langchain_anthropic": ("anthropic", "messages"),
    "langchain_google_genai": ("google", "gemini"),
    "langchain_openai": ("openai", "completions"),
}


def choose_models(settings: Settings, asked: str | None = None) -> list[ModelName]:
    """The model, then any fallback. Raises `UsageError` unless each can be called."""
    if not (named := asked or settings.model):
        provider = next((each for each in DEFAULTS if getattr(settings, f"{each}_api_key")), None)
        if not provider:
            raise UsageError(
                "No model key is set. Set ANTHROPIC_API_KEY, OPENAI_API_KEY or GOOGLE_API_KEY, or name a local model, "
                "as in PULLWRIGHT_MODEL=ollama:qwen3-coder, or one of bedrock:, vertex:, azure: or openrouter:. "
                "`pullwright demo` needs no key."
            )
        named = f"{provider}:{DEFAULTS[provider]}"
    return [_parse(each, settings) for each in (named, settings.fallback_model) if each]


def read_name(text: str) -> ModelName:
    """With its provider's own name in place of an alias. Nothing is checked."""
    provider, _, model = text.strip().partition(":")
    return ModelName(_ALIASES.get(provider.lower(), provider.lower()), model)


def _parse(text: str, settings: Settings) -> ModelName:
    name = read_name(text)
    if name.provider not in (known := (*PROVIDERS, "plugin")) or not name.model:
        raise UsageError(f"The model '{text}' must be provider:model, with one of: {', '.join(known)}.")
    if name.provider in PROVIDERS:
        PROVIDERS[name.provider].check(name, settings)
    elif name.model not in settings.plugins.models:
        raise UsageError(
            f"No plug-in gives the model '{name.model}'. They give: {', '.join(settings.plugins.models) or 'none'}."
        )
    return name


def credentials_of(name: ModelName) -> str:
    """What to check when the model's provider refuses us."""
    if name.own_key:
        return "your own key, in the dashboard's settings"
    return PROVIDERS[name.provider].credentials if name.provider in PROVIDERS else "the plug-in's key"


def build_model(name: ModelName, settings: Settings, ready: Mapping[str, BaseChatModel]) -> Model:
    if name.provider != "plugin":
        return PROVIDERS[name.provider].build(name, settings)
    chat = ready[name.model]
    packages = [each.__module__.partition(".")[0] for each in type(chat).__mro__]
    provider, protocol = next((_LIBRARIES[each] for each in packages if each in _LIBRARIES), ("", "completions"))
    if getattr(chat, "use_responses_api", False):
        protocol = "responses"
    model = getattr(chat, "model_name", None) or getattr(chat, "model", None)
    # Under its maker's name, it has a price.
    own = ModelName(provider, model.removeprefix("models/")) if provider and isinstance(model, str) else name
    return Model(own, chat, protocol)
