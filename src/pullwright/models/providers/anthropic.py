"""Claude, from Anthropic's own API."""

from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.models.model import Model, ModelName, Provider, common_options

OUTPUT_TOKENS = 32_000  # Its API demands a figure.


def check(name: ModelName, settings: Settings) -> None:
    if not settings.anthropic_api_key:
        raise UsageError(f"{name} needs a key. Set ANTHROPIC_API_KEY.")
    if settings.effort == "minimal":
        raise UsageError(f"{name} has no effort 'minimal'. Set PULLWRIGHT_EFFORT to low, medium or high.")


def build(name: ModelName, settings: Settings) -> Model:
    from langchain_anthropic import ChatAnthropic

    options = {"max_tokens": OUTPUT_TOKENS} | common_options(name, settings)
    # The client's own timeout ends a silent stream too. LangChain's would make a task for each event.
    options |= {"streaming": True, "require_finish_signal": True, "stream_chunk_timeout": None}
    options |= {"base_url": settings.anthropic_base_url} if settings.anthropic_base_url else {}
    return Model(name, ChatAnthropic(api_key=settings.anthropic_api_key, **options), "messages")


PROVIDER = Provider("anthropic", "ANTHROPIC_API_KEY", check, build, default="claude-sonnet-5-5")
