"""OpenAI's Responses API, at OpenAI or at OPENAI_BASE_URL."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.models.model import Model, ModelName, Provider, common_options
from pullwright.models.parameters import check_effort, check_temperature, streaming_options
from pullwright.models.providers import compatible

if TYPE_CHECKING:
    from pullwright.models.chats.responses import ResponsesChat


def check(name: ModelName, settings: Settings) -> None:
    if not (settings.openai_api_key or settings.openai_base_url):
        raise UsageError(f"{name} needs a key. Set OPENAI_API_KEY.")


def options(name: ModelName, settings: Settings) -> dict[str, Any]:
    """For a `ResponsesChat`, wherever the model is bought."""
    return {
        **common_options(name, settings),
        **streaming_options(settings),
        "stream_chunk_timeout": None,  # LangChain's own limit would cut thinking short after two minutes.
        "use_responses_api": True,
        # OpenAI would keep the conversation for 30 days. Unstored, the reasoning must travel with it.
        "store": False,
        "include": ["reasoning.encrypted_content"],
    }


def finished(name: ModelName, chat: ResponsesChat, settings: Settings) -> Model:
    """Asks for summaries of its reasoning. Raises `UsageError` for a setting that the model refuses."""
    profile = chat.profile or {}
    reasons = profile.get("reasoning_output")
    check_effort(name, settings.effort, profile.get("reasoning_effort_levels", () if reasons is False else None))
    # A model that can do without reasoning takes a temperature only then.
    reasoning = bool(reasons) and (settings.effort or profile.get("reasoning_effort_default", "none")) != "none"
    check_temperature(name, chat.temperature, fixed=reasoning or not profile.get("temperature", True))
    if reasons:
        chat.reasoning = {"summary": "auto"} | ({"effort": settings.effort} if settings.effort else {})
        chat.reasoning_effort = None
    elif reasons is False:
        chat.include = None
    return Model(name, chat, "responses")


def build(name: ModelName, settings: Settings) -> Model:
    from pullwright.models.chats.responses import ResponsesChat

    key = settings.openai_api_key or compatible.NO_KEY
    chat = ResponsesChat(base_url=settings.openai_base_url, api_key=key, **options(name, settings))
    model = finished(name, chat, settings)
    return replace(model, older_api=compatible.build(name, settings)) if settings.openai_base_url else model


PROVIDER = Provider("openai", "OPENAI_API_KEY", check, build, default="gpt-6.2-sol")
