"""Tools for talking where the task came from. A thread has those of its origin and its forge for life."""

import functools
from collections.abc import Awaitable, Callable
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool
from pydantic import BaseModel, create_model

from pullwright.agent.tools.making import tool
from pullwright.channels.kind import ReplyTool
from pullwright.channels.registry import CHANNELS
from pullwright.core.text.plain import clip, printable
from pullwright.core.threads.events import Emit, ReviewAnswered
from pullwright.models.written.thinking import without_blocks

MOST_NOTES = 10  # in one run
_SPARINGLY = "Use it for a finding that cannot wait. Progress and your result are posted for you."


def note_tools(channel: str, post: Callable[[str], Awaitable[None]]) -> list[BaseTool]:
    if not (reply := channel in CHANNELS and CHANNELS[channel].reply_tool):
        return []
    sent = 0

    async def send(**arguments: str) -> str:
        nonlocal sent
        if not (text := without_blocks(arguments[reply.argument])).strip():
            raise ValueError("the text is empty")
        if (sent := sent + 1) > MOST_NOTES:
            raise ValueError(f"a run may post {MOST_NOTES} times; put the rest in your summary")
        await post(text)
        return "It will be posted."

    description = f"Post Markdown {reply.where}. {_SPARINGLY}"
    return [StructuredTool(name=reply.name, description=description, args_schema=_schema(reply), coroutine=send)]


@functools.cache
def _schema(reply: ReplyTool) -> type[BaseModel]:
    fields: dict[str, Any] = {reply.argument: str}
    return create_model(reply.name, **fields)


def review_tool(emit: Emit, open_reviews: Callable[[], Awaitable[set[int]]]) -> BaseTool:
    @tool
    async def answer_review(thread: int, answer: str) -> str:
        """Answer a review thread, by its number: what you changed, or why not. It is posted after your change is."""
        if thread not in (known := await open_reviews()):
            raise ValueError(f"the open review threads are: {', '.join(map(str, sorted(known))) or 'none'}")
        await emit(ReviewAnswered(review=thread, text=clip(printable(without_blocks(answer)), 4000)))
        return "Noted."

    return answer_review
