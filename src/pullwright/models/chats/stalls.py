"""Ends a reply that has stopped arriving. An HTTP client's time-out does not, since each ping renews it."""

import asyncio
from contextvars import ContextVar
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tracers.context import register_configure_hook

from pullwright.models.listening import ReplyListener


class _Renewal(ReplyListener):
    def __init__(self, deadline: asyncio.Timeout, seconds: float) -> None:
        self._deadline, self._seconds = deadline, seconds

    async def on_llm_new_token(self, token: Any, **_: Any) -> None:
        if not self._deadline.expired():
            self._deadline.reschedule(asyncio.get_running_loop().time() + self._seconds)


_RENEWAL: ContextVar[_Renewal | None] = ContextVar("renewal", default=None)
register_configure_hook(_RENEWAL, inheritable=False)


class StallLimited(BaseChatModel):
    stall_timeout: float = 600
    """Seconds without a piece of the reply, after which `ainvoke` raises `TimeoutError`."""

    async def ainvoke(self, input: LanguageModelInput, config: RunnableConfig | None = None, **more: Any) -> AIMessage:
        async with asyncio.timeout(self.stall_timeout) as deadline:
            token = _RENEWAL.set(_Renewal(deadline, self.stall_timeout))
            try:
                return await super().ainvoke(input, config, **more)
            finally:
                _RENEWAL.reset(token)
