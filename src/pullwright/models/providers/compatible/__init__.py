"""Servers that speak Chat Completions: Ollama, vLLM, llama.cpp, gateways and other vendors."""

from pydantic import SecretStr

from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.models.model import Model, ModelName, Provider, common_options

NO_KEY = SecretStr("none")  # for servers that ask for none


def check(name: ModelName, settings: Settings) -> None:
    if name.provider != "ollama" and not settings.openai_base_url:
        raise UsageError(f"{name} needs the server's address. Set OPENAI_BASE_URL, as in http://localhost:8000/v1.")


def build(name: ModelName, settings: Settings) -> Model:
    from langchain_openai import ChatOpenAI

    from pullwright.models.providers.compatible.chat import CompletionsChat

    options = common_options(name, settings)
    if name.provider == "ollama":
        options |= {"base_url": settings.ollama_base_url, "api_key": NO_KEY}
    else:
        options |= {"base_url": settings.openai_base_url, "api_key": settings.openai_api_key or NO_KEY}
    profile = ChatOpenAI(model=name.model, api_key=NO_KEY).profile  # A gateway may serve a model of OpenAI's.
    return Model(name, CompletionsChat(profile=profile, **options), "completions")


PROVIDERS = [Provider(each, "OPENAI_API_KEY", check, build) for each in ("openai-compatible", "ollama", "vllm")]
