"""OpenRouter, which sells many makers' models through Chat Completions and reports what each call cost."""

import re
from typing import Any

from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.models.model import Model, ModelName, Provider, common_options
from pullwright.models.providers.cloud_values import check_values

_SEES_IMAGES = re.compile(r"~?(?:anthropic/|google/gemini-|openai/gpt-(?:4o|4\.|[5-9]))")


def check(name: ModelName, settings: Settings) -> None:
    check_values(name, settings, "openrouter_base_url", "openrouter_api_key")
    if not settings.openrouter_api_key:
        raise UsageError(f"{name} needs a key. Set OPENROUTER_API_KEY.")
    if "/" not in name.model:
        raise UsageError(f"{name} must name the model's maker too, as in openrouter:anthropic/claude-sonnet-5.5.")


def build(name: ModelName, settings: Settings) -> Model:
    from pullwright.models.providers.compatible.chat import CompletionsChat

    options = common_options(name, settings)
    extra: dict[str, Any] = {}
    if effort := options.pop("reasoning_effort", None):
        extra["reasoning"] = {"effort": effort}
    if name.model.lstrip("~").startswith("anthropic/"):  # The other large makers cache without being asked.
        extra["cache_control"] = {"type": "ephemeral"}
    chat = CompletionsChat(
        base_url=settings.openrouter_base_url,
        api_key=settings.openrouter_api_key,
        extra_body=extra,
        profile={"image_inputs": bool(_SEES_IMAGES.match(name.model))},
        **options,
    )
    return Model(name, chat, "completions")


PROVIDER = Provider("openrouter", "OPENROUTER_API_KEY", check, build)
