"""Gemini, with the ids of its calls sent back.

Gemini 3 may answer with nothing unless each result has its call's id, and LangChain leaves the ids out. See "strict
response matching" in ai.google.dev/gemini-api/docs/whats-new-gemini-3.5.
"""

import contextlib
import re
from collections.abc import AsyncIterator, Sequence
from contextvars import ContextVar
from typing import Any

from google.genai.client import AsyncClient
from google.genai.types import Candidate, Content, FinishReason, FunctionCall, FunctionResponse, GenerateContentResponse
from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_google_genai import ChatGoogleGenerativeAI

from pullwright.models.chats.stalls import StallLimited

_MADE_UP = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")  # by LangChain, for a call that came with no id
_MESSAGES: ContextVar[Sequence[object]] = ContextVar("messages", default=())


class GeminiChat(StallLimited, ChatGoogleGenerativeAI):
    async def ainvoke(self, input: LanguageModelInput, config: RunnableConfig | None = None, **more: Any) -> AIMessage:
        token = _MESSAGES.set(input if isinstance(input, list | tuple) else ())
        try:
            return await super().ainvoke(input, config, **more)
        finally:
            _MESSAGES.reset(token)

    @property
    def async_client(self) -> Any:
        return _Client(super().async_client)


class _Client:
    """Stands between LangChain and the SDK's client, and its `models`, to complete a streamed request."""

    def __init__(self, client: AsyncClient) -> None:
        self._client = client

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client.models if hasattr(self._client.models, name) else self._client, name)

    @property
    def models(self) -> "_Client":
        return self

    async def generate_content_stream(self, *, contents: list[Content], **request: Any) -> Any:
        _restore_ids(contents, _MESSAGES.get())
        return _naming_blocks(await self._client.models.generate_content_stream(contents=list(contents), **request))


async def _naming_blocks(chunks: Any) -> AsyncIterator[GenerateContentResponse]:
    """A blocked prompt gets no candidate, and so no finish reason. That would pass for a stream that broke off."""
    async with contextlib.aclosing(chunks):
        async for chunk in chunks:
            if not chunk.candidates and chunk.prompt_feedback and chunk.prompt_feedback.block_reason:
                chunk.candidates = [Candidate(finish_reason=FinishReason.SAFETY)]
            yield chunk


def _restore_ids(contents: Sequence[Content], messages: Sequence[object]) -> None:
    """Only ids that Gemini gave: where it gives none, as older models on Vertex AI do, it refuses them too."""
    replies = [each for each in messages if isinstance(each, AIMessage)]
    own = [each for each in replies if each.response_metadata.get("model_provider") == "google_genai"]
    given = {call["id"] for each in own for call in each.tool_calls if not _MADE_UP.fullmatch(call["id"] or "")}
    ids = [call["id"] for each in replies for call in each.tool_calls]
    ids += [each.tool_call_id for each in messages if isinstance(each, ToolMessage)]
    parts = [part for content in contents for part in content.parts or ()]
    named: list[FunctionCall | FunctionResponse] = [part.function_call for part in parts if part.function_call]
    named += [part.function_response for part in parts if part.function_response]
    if len(ids) == len(named):
        for each, call_id in zip(named, ids, strict=True):
            each.id = call_id if call_id in given else None
