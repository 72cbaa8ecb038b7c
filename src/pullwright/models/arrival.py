"""Tells whether any piece of a reply arrived before its call failed. From then on the provider bills it."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from langchain_core.tracers.context import register_configure_hook

from pullwright.models.listening import ReplyListener


class Arrival(ReplyListener):
    begun = False

    async def on_llm_new_token(self, token: Any, *, chunk: Any = None, **_: Any) -> None:
        """The event that opens a stream holds nothing, and comes before a refusal too."""
        if chunk and not self.begun:
            piece = chunk.message
            self.begun = bool(piece.content or piece.additional_kwargs or getattr(piece, "tool_call_chunks", None))


_ARRIVAL: ContextVar[Arrival | None] = ContextVar("arrival", default=None)
register_configure_hook(_ARRIVAL, inheritable=False)


@contextlib.contextmanager
def watching_arrival() -> Iterator[Arrival]:
    token = _ARRIVAL.set(arrival := Arrival())
    try:
        yield arrival
    finally:
        _ARRIVAL.reset(token)
