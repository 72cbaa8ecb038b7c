"""OpenAI's Responses API, at OpenAI or at OPENAI_BASE_URL."""

from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.models.model import Model, ModelName, Provider, common_options
from pullwright.models.providers import compatible


def check(name: ModelName, settings: Settings) -> None:
    if not (settings.openai_api_key or settings.openai_base_url):
        raise UsageError(f"{name} needs a key. Set OPENAI_API_KEY.")


def build(name: ModelName, settings: Settings) -> Model:
    from langchain_openai import ChatOpenAI

    chat = ChatOpenAI(
        base_url=settings.openai_base_url,
        api_key=settings.openai_api_key or compatible.NO_KEY,
        use_responses_api=True,
        # OpenAI would keep the conversation for 30 days. Unstored, the reasoning must travel with it.
        store=False,
        include=["reasoning.encrypted_content"],
        **common_options(name, settings),
    )
    return Model(name, chat, "responses", compatible.build(name, settings) if settings.openai_base_url else None)


PROVIDER = Provider("openai", "OPENAI_API_KEY", check, build, default="gpt-6.2-sol")
