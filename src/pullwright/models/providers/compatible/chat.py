"""A chat model for Chat Completions. LangChain's own keeps to OpenAI's fields, and drops other servers' reasoning."""

import asyncio
import json
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from openai import APIError, AsyncOpenAI, AsyncStream
from pydantic import Field, PrivateAttr, SecretStr

from pullwright.models.providers.compatible.dialect import Dialect
from pullwright.models.providers.compatible.messages import Json, encode
from pullwright.models.providers.compatible.reply import Reply
from pullwright.models.providers.compatible.server import Server
from pullwright.models.written.thinking import LiveText


class CompletionsChat(BaseChatModel):
    """It always streams, and tells callbacks of each piece. The reply is put together only once it is whole."""

    model: str
    base_url: str
    api_key: SecretStr
    temperature: float | None = None
    max_tokens: int | None = None
    reasoning_effort: str | None = None
    timeout: float = 600  # seconds without a piece of the reply
    max_retries: int = 0
    extra_body: Json = Field(default_factory=dict)
    default_headers: dict[str, str] = Field(default_factory=dict, repr=False)

    _client: AsyncOpenAI = PrivateAttr()
    _dialect: Dialect = PrivateAttr()
    _server: Server = PrivateAttr()

    def model_post_init(self, context: Any, /) -> None:
        super().model_post_init(context)
        self._client, self._dialect, self._server = self._connect(), Dialect(self.model), Server(self.model)

    @property
    def _llm_type(self) -> str:
        return "chat-completions"

    def bind_tools(
        self, tools: Sequence[Json | type | Callable[..., Any] | BaseTool], **options: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools] or None, **options)

    def request(self, messages: Sequence[BaseMessage], **options: Any) -> Json:
        """The body of a call."""
        encoded = encode(messages, calls_as_text=self._server.forgets_calls)
        if self._server.needs_cache_marks:
            encoded[0]["cache_control"] = encoded[-1]["cache_control"] = {"type": "ephemeral"}
        body = {
            "model": self.model,
            "messages": encoded,
            "stream": True,
            "stream_options": {"include_usage": True},
            "temperature": self.temperature,
            "max_tokens": self.max_tokens,
            "reasoning_effort": self.reasoning_effort,
            **self.extra_body,
            **options,
        }
        return self._dialect.adapt({key: value for key, value in body.items() if value is not None})

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        async def in_its_own_loop() -> ChatResult:
            async with self._connect() as client:
                return await self._call(client, messages, None, {"stop": stop, **options})

        return asyncio.run(in_its_own_loop())

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: AsyncCallbackManagerForLLMRun | None = None,
        **options: Any,
    ) -> ChatResult:
        return await self._call(self._client, messages, run_manager, {"stop": stop, **options})

    def _connect(self) -> AsyncOpenAI:
        return AsyncOpenAI(
            base_url=self.base_url,
            api_key=self.api_key.get_secret_value(),
            timeout=self.timeout,
            max_retries=self.max_retries,
            default_headers=self.default_headers,
        )

    async def _call(
        self,
        client: AsyncOpenAI,
        messages: list[BaseMessage],
        listener: AsyncCallbackManagerForLLMRun | None,
        options: Json,
    ) -> ChatResult:
        await self._server.refresh(client)
        if self._server.window:
            self.profile = {**(self.profile or {}), "max_input_tokens": self._server.window}
        body = self.request(messages, **options)
        while True:
            try:
                self._server.check_fit(body)
                reply = await self._receive(client, body, listener)
            except Exception as error:
                self._dialect.learn(error)
                refused, body = body, self.request(messages, **options)
                if body == refused:
                    self._server.expire()  # It may come back with another window.
                    raise
            else:
                return ChatResult(generations=[ChatGeneration(message=reply.message(body))])

    async def _receive(self, client: AsyncOpenAI, body: Json, listener: AsyncCallbackManagerForLLMRun | None) -> Reply:
        reply, live, clock = Reply(), LiveText(), asyncio.get_running_loop().time
        # The client's own time-out counts bytes, so keep-alives would put it off for ever.
        async with asyncio.timeout(self.timeout) as silence, aclosing(_chunks(client, body)) as chunks:
            async for chunk in chunks:
                if not (piece := reply.add(chunk)):
                    continue
                silence.reschedule(clock() + self.timeout)
                text, tagged = live.add(piece.text)
                thought = piece.thought + tagged
                if listener and (text or thought or piece.arguments):
                    kept = {"reasoning_content": thought} if thought else {}
                    calls = [tool_call_chunk(args=piece.arguments)] if piece.arguments else []
                    shown = AIMessageChunk(content=text, additional_kwargs=kept, tool_call_chunks=calls)
                    await listener.on_llm_new_token(text, chunk=ChatGenerationChunk(message=shown))
        if not reply.is_whole:
            raise ConnectionError("The reply broke off.")
        return reply


async def _chunks(client: AsyncOpenAI, body: Json) -> AsyncGenerator[Any, None]:
    """As plain data, since the SDK's types describe only OpenAI's."""
    stream = await client.post(
        "/chat/completions", body=body, cast_to=object, stream=True, stream_cls=AsyncStream[object]
    )
    async with stream:
        if "application/json" in stream.response.headers.get("content-type", ""):  # The server does not stream.
            whole = json.loads(await stream.response.aread())
            if error := whole.get("error"):
                raise APIError(str(error), stream.response.request, body=error)
            yield whole
        else:
            async for chunk in stream:
                yield chunk
