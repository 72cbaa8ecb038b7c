"""Gemini, from Google's API for developers."""

from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.models.model import Model, ModelName, Provider, common_options


def check(name: ModelName, settings: Settings) -> None:
    if not settings.google_api_key:
        raise UsageError(f"{name} needs a key. Set GOOGLE_API_KEY.")
    if settings.effort in ("xhigh", "max"):
        raise UsageError(f"{name} has no effort '{settings.effort}'. Set PULLWRIGHT_EFFORT to low, medium or high.")


def build(name: ModelName, settings: Settings) -> Model:
    from langchain_google_genai import ChatGoogleGenerativeAI

    options = common_options(name, settings)
    options |= {"max_retries": 1, "base_url": settings.google_base_url}  # It counts attempts, not retries.
    return Model(name, ChatGoogleGenerativeAI(api_key=settings.google_api_key, **options), "gemini")


PROVIDER = Provider(
    "google",
    "GOOGLE_API_KEY",
    check,
    build,
    default="gemini-3.1-pro-preview",
    aliases=("google_genai", "google-genai", "gemini"),
)
