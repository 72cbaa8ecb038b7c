"""Where servers disagree about a request. A model's name gives a first guess, and a refusal corrects it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from openai import APIStatusError

from pullwright.models.providers.compatible.messages import REASONING, Json


def _replies(body: Json) -> Iterator[Json]:
    return (message for message in body["messages"] if message["role"] == "assistant")


def _fill_in_reasoning(body: Json) -> None:
    """DeepSeek and Kimi want some in every reply, even in another model's. Some of their models refuse an empty one."""
    for reply in _replies(body):
        if not any(reply.get(name) for name in REASONING):
            reply["reasoning_content"] = " "


def _fill_in_signatures(body: Json) -> None:
    """Gemini wants a reply's first call signed. This is Google's stand-in for a call that Gemini did not make."""
    for reply in _replies(body):
        if reply.get("tool_calls") and not any(name in reply for name in ("reasoning_details", "thinking_blocks")):
            stand_in = {"google": {"thought_signature": "skip_thought_signature_validator"}}
            reply["tool_calls"][0].setdefault("extra_content", stand_in)


def _leave_out_reasoning(body: Json) -> None:
    for reply in _replies(body):
        for each in (reply, *reply.get("tool_calls", ())):
            for name in REASONING:
                each.pop(name, None)


def _leave_out_stream_options(body: Json) -> None:
    body.pop("stream_options", None)


def _rename_the_limit(body: Json) -> None:
    """OpenAI's reasoning models take only the newer name, which Ollama ignores and Mistral refuses."""
    if "max_tokens" in body:
        body["max_completion_tokens"] = body.pop("max_tokens")


@dataclass(frozen=True)
class _Rule:
    apply: Callable[[Json], None]
    refusal: str  # a pattern for the words of a server that needs it
    models: str | None = None  # a pattern for the names of models that are known to


_UNKNOWN_FIELD = r"(?s)^(?=.*(?:extra_forbidden|not permitted|unsupported|unknown|unrecognized)).*"
_RULES = (
    _Rule(
        _fill_in_reasoning,
        r"reasoning.content.{0,40}(must be passed back|missing)",
        r"^(deepseek-(v\d|reasoner|flash)|kimi-)[^:]*$",
    ),
    _Rule(_fill_in_signatures, r"missing a .?thought_signature", r"(^|/)gemini-[3-9]"),
    _Rule(_leave_out_reasoning, rf"{_UNKNOWN_FIELD}['\".]({'|'.join(REASONING)})\\?['\"]"),
    _Rule(_leave_out_stream_options, r"stream_options"),
    _Rule(_rename_the_limit, r"use .?max_completion_tokens"),
)


class Dialect:
    def __init__(self, model: str) -> None:
        self._rules = {rule for rule in _RULES if rule.models and re.search(rule.models, model)}

    def adapt(self, body: Json) -> Json:
        for rule in _RULES:
            if rule in self._rules:
                rule.apply(body)
        return body

    def learn(self, error: Exception) -> None:
        if isinstance(error, APIStatusError) and error.status_code in (400, 422):
            self._rules |= {rule for rule in _RULES if re.search(rule.refusal, error.message, re.IGNORECASE)}
