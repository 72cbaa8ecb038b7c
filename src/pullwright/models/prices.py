"""What a reply cost."""

import genai_prices
import genai_prices.data  # Otherwise the first reply would load it, on the event loop.
from langchain_core.messages import AIMessage

from pullwright.core.threads import Usage
from pullwright.models.catalog import DEFAULTS
from pullwright.models.model import ModelName


def usage_of(reply: AIMessage, name: ModelName) -> Usage:
    """LangChain's input count includes the cached tokens, and its output count the reasoning, for every provider."""
    counts = reply.usage_metadata or {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}
    details = counts.get("input_token_details", {})
    written = sum(value for key, value in details.items() if "ephemeral" in key and isinstance(value, int))
    tokens = genai_prices.Usage(
        input_tokens=counts["input_tokens"],
        output_tokens=counts["output_tokens"],
        cache_read_tokens=details.get("cache_read") or 0,
        cache_write_tokens=details.get("cache_creation") or written,
    )
    cost = 0.0 if name.provider == "replay" else None
    if name.provider in DEFAULTS:
        try:
            cost = float(genai_prices.calc_price(tokens, name.model, provider_id=name.provider).total_price)
        except (LookupError, ValueError):
            cost = None
    return Usage(calls=1, input_tokens=counts["input_tokens"], output_tokens=counts["output_tokens"], cost_usd=cost)
