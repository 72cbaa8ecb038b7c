"""Where models are bought or served. A new provider is a file here, and a line below."""

from pullwright.models.providers import anthropic, azure, bedrock, compatible, google, openai, openrouter, vertex

PROVIDERS = {
    each.name: each
    for each in (
        anthropic.PROVIDER,
        openai.PROVIDER,
        google.PROVIDER,
        bedrock.PROVIDER,
        vertex.PROVIDER,
        azure.PROVIDER,
        openrouter.PROVIDER,
        *compatible.PROVIDERS,
    )
}
