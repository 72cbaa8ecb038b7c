"""Anthropic's adapter, which can be given the start of a conversation in its finished form."""

from collections.abc import Sequence
from typing import Any

from langchain_anthropic import ChatAnthropic
from langchain_core.messages import AnyMessage


class Claude(ChatAnthropic):
    def finished(self, messages: Sequence[AnyMessage]) -> list[dict[str, Any]]:
        """They must end before a reply, where nothing merges with what follows."""
        return list(super()._get_request_payload(list(messages))["messages"])

    def _get_request_payload(self, *arguments: Any, **options: Any) -> dict[str, Any]:
        start = options.pop("finished", ())
        payload = super()._get_request_payload(*arguments, **options)
        return payload | {"messages": [*start, *payload["messages"]]}
