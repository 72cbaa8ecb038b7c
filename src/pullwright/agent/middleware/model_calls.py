"""Gets one usable reply: a flawed one is dropped, and the model is told what was wrong with it."""

import asyncio
import json
import uuid
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from pullwright.agent.caller import Caller
from pullwright.agent.prompts import render
from pullwright.agent.schemas import Schemas
from pullwright.core.errors import ModelError
from pullwright.core.events import Emit, Notice
from pullwright.models.failures import Failure
from pullwright.models.history import Fitted, History, Repair
from pullwright.models.model import Model
from pullwright.models.replies import flaw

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
        self._history, self._schemas = History(), Schemas()

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]:
        notes: list[HumanMessage] = []
        request = request.override(tools=list(map(self._schemas.of, request.tools)))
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
        sending = _Sending(self._history, request)

        async def invoke(model: Model) -> BaseMessage:
            fitted = await sending.to(model)
            with self._drafting():
                return (await handler(request.override(model=model.chat, messages=fitted.messages))).result[0]

        reply = await self._caller.call(invoke, request.messages, repair=sending.repair)
        sending.fitted.stamp(reply)
        if repair := sending.fitted.repair:
            left_out = repair.name.lower().replace("_", " ")
            await self._emit(Notice(text=f"The provider refused the conversation. It goes on without its {left_out}."))
        return reply


class _Sending:
    """One request, in the form that was last tried."""

    fitted: Fitted

    def __init__(self, history: History, request: ModelRequest[Any]) -> None:
        self._history, self._messages = history, request.messages
        self._opening = json.dumps([request.system_prompt, request.tools], default=str)
        self._model: Model | None = None
        self._refused: set[str] = set()

    async def to(self, model: Model) -> Fitted:
        if model is not self._model:
            self._model, self.fitted, self._refused = model, await self._fit(model, Repair.NONE), set()
        return self.fitted

    async def repair(self, failure: Failure) -> bool:
        """Providers word their refusals in too many ways to tell which part is meant, and a refusal costs nothing."""
        if not self._model or failure.remedy not in ("repair", "fewer images"):
            return False
        self._refused.add(self.fitted.digest)
        least = Repair.IMAGES if failure.remedy == "fewer images" else Repair.REASONING
        for repair in (each for each in Repair if each >= least and each > self.fitted.repair):
            if (fitted := await self._fit(self._model, repair)).digest not in self._refused:
                self.fitted = fitted
                return True
        return False

    async def _fit(self, model: Model, repair: Repair) -> Fitted:
        if self._history.has_new_media(self._messages):
            return await asyncio.to_thread(self._history.fit, model, self._opening, self._messages, repair)
        return self._history.fit(model, self._opening, self._messages, repair)
