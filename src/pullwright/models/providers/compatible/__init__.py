"""Servers that speak Chat Completions: Ollama, vLLM, llama.cpp, gateways and other vendors."""

import re

from pydantic import SecretStr

from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.models.model import Model, ModelName, Provider, common_options

NO_KEY = SecretStr("none")  # for servers that ask for none
_SEES_IMAGES = re.compile(r"(?:^|[/.])(?:claude|gemini)-")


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
    # A gateway may serve a large maker's model. Whether it sees images must be known before the server is asked.
    profile = ChatOpenAI(model=name.model, api_key=NO_KEY).profile or {}
    if _SEES_IMAGES.search(name.model):
        profile = {**profile, "image_inputs": True}
    return Model(name, CompletionsChat(profile=profile, **options), "completions")


PROVIDERS = [Provider(each, "OPENAI_API_KEY", check, build) for each in ("openai-compatible", "ollama", "vllm")]
