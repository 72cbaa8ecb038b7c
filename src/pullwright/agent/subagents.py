"""Tells a subagent's events from the main agent's."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

PARENT: ContextVar[str] = ContextVar("parent", default="")  # the tool call that started the subagent at work


@contextlib.contextmanager
def within(call: str) -> Iterator[None]:
    token = PARENT.set(call)
    try:
        yield
    finally:
        PARENT.reset(token)
