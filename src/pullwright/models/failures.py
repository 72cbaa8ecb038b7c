"""Tells apart the ways in which a model call fails, for every provider alike."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage

from pullwright.core.text import one_line
from pullwright.models.catalog import credentials_of
from pullwright.models.model import ModelName

_OVERFLOW = re.compile(
    r"prompt is too long|exceed context limit|context.length|maximum number of tokens allowed"
    r"|exceeds the available context size|max-model-len"  # llama.cpp, and `transformers serve`
)
_CUT = ("max_tokens", "length", "max_output_tokens", "model_context_window_exceeded")


@dataclass(frozen=True)
class Failure:
    message: str  # in our words; an upstream body may echo a key or a prompt
    status: int | None = None
    retry: bool = False
    wait: float | None = None
    overflow: bool = False


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def answer_in(error: Exception) -> str:
    """OpenAI's SDK words an error with its `message` alone, and not with a `code`, or another server's `detail`."""
    return f"{error} {getattr(error, 'body', None) or ''}".strip()


def classify(error: Exception, name: ModelName) -> Failure:
    # Google's SDK uses aiohttp, which gives a reply that broke off the code 400.
    answers = [each for each in _causes(error) if not type(each).__module__.startswith("aiohttp")]
    codes = (getattr(each, field, None) for each in answers for field in ("status_code", "code"))
    status = next((code for code in codes if isinstance(code, int) and code >= 400), None)
    responses = (getattr(each, "response", None) for each in _causes(error))
    headers: Mapping[str, str] = next(
        (each.headers for each in responses if each is not None and hasattr(each, "headers")), {}
    )
    text = answer_in(error)
    if status is None and (
        isinstance(error, ContextOverflowError) or _OVERFLOW.search(text) or "insufficient_quota" in text
    ):
        status = 400  # A refusal can also come within an answer that began with 200.
    if status is None:
        return Failure(f"the connection failed or the reply broke off ({type(error).__name__})", retry=True)
    if status in (401, 403) or "API_KEY_INVALID" in text:
        return Failure(f"the key was refused ({status}); check {credentials_of(name)}", status)
    if status == 404:
        return Failure("the server does not know this model (404); check its name and the base URL", status)
    if "insufficient_quota" in text or "credit balance" in text:
        return Failure(f"the account has no credit left ({status}); check its billing", status)
    if isinstance(error, ContextOverflowError) or _OVERFLOW.search(text):
        return Failure("the conversation does not fit its context window; start a new thread", status, overflow=True)
    told = headers.get("x-should-retry")
    if told == "false" or not (told == "true" or status in (408, 409, 429) or status >= 500):
        setting = re.search(r"temperature|effort|thinking|max_\w{0,20}tokens|tools", text)
        about = f", naming `{one_line(setting[0])}`; check that the model supports it" if setting else ""
        return Failure(f"the request was rejected ({status}){about}", status)
    wait = None
    if found := re.fullmatch(r"\d+(?:\.\d+)?", headers.get("retry-after-ms", "")):
        wait = float(found[0]) / 1000
    elif found := re.fullmatch(r"(\d+(?:\.\d+)?)", headers.get("retry-after", "")) or re.search(
        r"retryDelay\W+(\d+(?:\.\d+)?)", text
    ):
        wait = float(found[1])
    return Failure(f"it is {'rate limited' if status == 429 else 'overloaded or down'} ({status})", status, True, wait)


def flaw(reply: AIMessage, limit: int | None = None) -> str | None:
    """Why a reply cannot be acted on. Some servers' Responses API calls one complete that `limit` has cut."""
    details = reply.response_metadata
    stop = (details.get("incomplete_details") or {}).get("reason") or details.get("stop_reason")
    stop = str(stop or details.get("finish_reason") or "").lower()
    used = reply.usage_metadata["output_tokens"] if reply.usage_metadata else 0
    if stop in _CUT or (stop == "completed" and limit and used >= limit):
        return "was cut off at the output token limit"
    if reply.invalid_tool_calls or stop == "malformed_function_call" or _mended_json(reply):
        return "held a tool call whose arguments were not valid JSON"
    if any(_too_large(call["args"]) for call in reply.tool_calls):
        return "held a tool call with an integer of over 64 bits; give it as a string"
    if not reply.tool_calls and stop in ("refusal", "safety", "content_filter", "recitation"):
        return f"was withheld by the provider ({stop})"
    return None if reply.tool_calls or reply.text.strip() else "was empty"


def _too_large(value: object) -> bool:
    """For a checkpoint, which could then not be saved."""
    if isinstance(value, dict | list):
        return any(map(_too_large, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int) and not -(2**63) <= value < 2**64


def _mended_json(reply: AIMessage) -> bool:
    """LangChain closes the brackets of streamed arguments that break off, which would run half a command."""
    for block in reply.content:
        if isinstance(block, dict) and block.get("partial_json"):
            try:
                json.loads(block["partial_json"], strict=False)
            except ValueError:
                return True
    return False
