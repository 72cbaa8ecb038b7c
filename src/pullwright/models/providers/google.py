"""Gemini, from Google's API for developers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.models.model import Model, ModelName, Provider, common_options
from pullwright.models.parameters import check_effort, streaming_options

if TYPE_CHECKING:
    from pullwright.models.chats.gemini import GeminiChat


def check(name: ModelName, settings: Settings) -> None:
    if not settings.google_api_key:
        raise UsageError(f"{name} needs a key. Set GOOGLE_API_KEY.")
    if settings.effort in ("xhigh", "max"):
        raise UsageError(f"{name} has no effort '{settings.effort}'. Set PULLWRIGHT_EFFORT to low, medium or high.")


def options(name: ModelName, settings: Settings) -> dict[str, Any]:
    """For a `GeminiChat`, wherever Gemini is bought."""
    return {
        **common_options(name, settings),
        **streaming_options(settings),
        "max_retries": 1,  # It counts attempts, not retries.
        "timeout": None,  # Its client's would limit the whole reply, and not a silence.
    }


def finished(name: ModelName, chat: GeminiChat, settings: Settings) -> Model:
    """Asks for summaries of its thoughts. Raises `UsageError` for a setting that the model refuses."""
    profile = chat.profile or {}
    thinks = profile.get("reasoning_output")
    check_effort(name, settings.effort, profile.get("reasoning_effort_levels", () if thinks is False else None))
    chat.include_thoughts = thinks or None
    return Model(name, chat, "gemini")


def build(name: ModelName, settings: Settings) -> Model:
    from pullwright.models.chats.gemini import GeminiChat

    chat = GeminiChat(api_key=settings.google_api_key, base_url=settings.google_base_url, **options(name, settings))
    return finished(name, chat, settings)


PROVIDER = Provider(
    "google",
    "GOOGLE_API_KEY",
    check,
    build,
    default="gemini-3.1-pro-preview",
    aliases=("google_genai", "google-genai", "gemini"),
)
