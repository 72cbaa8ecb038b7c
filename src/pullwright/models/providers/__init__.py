"""Where models are bought or served. A new provider is a file here, and a line below."""

from pullwright.models.providers import anthropic, compatible, google, openai

PROVIDERS = {
    each.name: each
    for each in (
        anthropic.PROVIDER,
        openai.PROVIDER,
        google.PROVIDER,
        *compatible.PROVIDERS,
    )
}
