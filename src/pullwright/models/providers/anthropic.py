"""Claude, from Anthropic's own API."""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING, Any

from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.models.model import Model, ModelName, Provider, common_options
from pullwright.models.parameters import check_effort, check_temperature, streaming_options

if TYPE_CHECKING:
    from pullwright.models.chats.claude import ClaudeChat

OUTPUT_TOKENS = 32_000  # Its API demands a figure.


def check(name: ModelName, settings: Settings) -> None:
    if not settings.anthropic_api_key:
        raise UsageError(f"{name} needs a key. Set ANTHROPIC_API_KEY.")
    if settings.effort == "minimal":
        raise UsageError(f"{name} has no effort 'minimal'. Set PULLWRIGHT_EFFORT to low, medium or high.")


def options(name: ModelName, settings: Settings) -> dict[str, Any]:
    """For a `ClaudeChat`, wherever Claude is bought."""
    chosen = {"max_tokens": OUTPUT_TOKENS} | common_options(name, settings) | streaming_options(settings)
    chosen["stream_chunk_timeout"] = None  # Pings renew LangChain's own limit.
    # From Claude 5 on, thinking is on by default but its text is withheld, notes between tool calls included.
    if (generation := re.search(r"claude-[a-z]+-(\d+)", name.model)) and int(generation[1]) >= 5:
        chosen["thinking"] = {"type": "adaptive", "display": "summarized"}
    return chosen


def finished(name: ModelName, chat: ClaudeChat, settings: Settings) -> Model:
    """Raises `UsageError` for a setting that the model refuses."""
    profile = chat.profile or {}
    older = "reasoning_output" in profile and not chat.thinking  # Of these, one that lists no effort takes none.
    check_effort(name, settings.effort, profile.get("reasoning_effort_levels", () if older else None))
    fixed = bool(chat.thinking) or not profile.get("temperature", True)
    check_temperature(name, settings.temperature, fixed=fixed, highest=1)
    if (settings.max_output_tokens or 0) > (most := profile.get("max_output_tokens", math.inf)):
        raise UsageError(f"{name} writes at most {most:,} tokens. Lower PULLWRIGHT_MAX_OUTPUT_TOKENS.")
    return Model(name, chat, "messages")


def build(name: ModelName, settings: Settings) -> Model:
    from pullwright.models.chats.claude import ClaudeChat

    address = {"base_url": settings.anthropic_base_url} if settings.anthropic_base_url else {}
    return finished(name, ClaudeChat(api_key=settings.anthropic_api_key, **address | options(name, settings)), settings)


PROVIDER = Provider("anthropic", "ANTHROPIC_API_KEY", check, build, default="claude-sonnet-5-5")
