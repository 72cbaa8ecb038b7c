"""A model that is ready to be called, and what a provider must say to make one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from pullwright.core.settings import Settings

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

# The API that a model is called through, which decides what a conversation may hold.
Protocol = Literal["messages", "responses", "gemini", "completions"]


@dataclass(frozen=True)
class ModelName:
    provider: str
    model: str
    own_key: bool = False  # It is called with the key of the person who started the run.

    def __str__(self) -> str:
        return f"{self.provider}:{self.model}"


@dataclass(frozen=True)
class Model:
    name: ModelName
    chat: BaseChatModel
    protocol: Protocol = "completions"
    # The same model through Chat Completions, for a server at OPENAI_BASE_URL that has no Responses API.
    older_api: Model | None = None

    @property
    def sees_images(self) -> bool:
        """Of a model that the libraries do not know yet, this goes by its protocol."""
        return bool((self.chat.profile or {}).get("image_inputs", self.protocol in ("messages", "gemini")))


@dataclass(frozen=True)
class Provider:
    """Its library is imported only in `build`, since that takes seconds."""

    name: str
    credentials: str  # what to check when it refuses us
    check: Callable[[ModelName, Settings], None]  # raises `UsageError` unless the model can be called
    build: Callable[[ModelName, Settings], Model]
    default: str = ""  # the model that its key alone chooses
    aliases: tuple[str, ...] = ()


def common_options(name: ModelName, settings: Settings) -> dict[str, Any]:
    """What LangChain's chat models all call alike."""
    given = {
        "model": name.model,
        "temperature": settings.temperature,
        "max_tokens": settings.max_output_tokens,
        "reasoning_effort": settings.effort,
        "timeout": settings.model_timeout,
        "max_retries": 0,  # Retries are ours, so that they are bounded, visible and the same for every provider.
    }
    return {key: value for key, value in given.items() if value is not None}
