"""Gets one usable reply: a flawed one is dropped, and the model is told what was wrong with it."""

import uuid
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from pullwright.agent.caller import Caller
from pullwright.agent.prompts import render
from pullwright.core.errors import ModelError
from pullwright.core.events import Emit, Notice
from pullwright.models.failures import flaw
from pullwright.models.model import Model

FLAWED_REPLIES = 3
NOTE = "note-"


Handler = Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]


def note(text: str, **marks: Any) -> HumanMessage:
    """A remark of ours within a turn. Its id tells it from a message that starts one."""
    return HumanMessage(text, id=f"{NOTE}{uuid.uuid4().hex}", additional_kwargs=marks)


class ModelCalls(AgentMiddleware[Any, Any]):
    def __init__(
        self, caller: Caller, emit: Emit, drafting: Callable[[], AbstractContextManager[None]] = nullcontext
    ) -> None:
        self._caller, self._emit, self._drafting = caller, emit, drafting

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]:
        notes: list[HumanMessage] = []
        while True:
            reply = await self._call(
                request.override(messages=[*request.messages, *notes]) if notes else request, handler
            )
            if not (fault := flaw(reply, getattr(self._caller.model.chat, "max_tokens", None))):
                return ModelResponse(result=[*notes, reply])
            if len(notes) == FLAWED_REPLIES:
                raise ModelError(
                    f"{self._caller.model.name} gave {FLAWED_REPLIES + 1} unusable replies. The last {fault}."
                )
            await self._emit(Notice(text=f"The model's reply {fault}. Asking again."))
            notes.append(note(render("flawed_reply", flaw=fault)))

    async def _call(self, request: ModelRequest[Any], handler: Handler) -> AIMessage:
        async def invoke(model: Model) -> BaseMessage:
            with self._drafting():
                return (await handler(request.override(model=model.chat))).result[0]

        return await self._caller.call(invoke)
