"""Gets one usable reply: through retries, a fallback model, and telling the model what was wrong with its last."""

import asyncio
import logging
import random
import uuid
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage, HumanMessage

from pullwright.agent.meter import Meter
from pullwright.agent.prompts import render
from pullwright.core.errors import ModelError
from pullwright.core.events import Emit, Notice
from pullwright.models.catalog import Model
from pullwright.models.failures import classify, flaw

FLAWED_REPLIES = 3
LONGEST_WAIT = 60
NOTE = "note-"

log = logging.getLogger(__name__)

Handler = Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]


def note(text: str) -> HumanMessage:
    """A remark of ours within a turn. Its id tells it from a message that starts one."""
    return HumanMessage(text, id=f"{NOTE}{uuid.uuid4().hex}")


class ModelCalls(AgentMiddleware[Any, Any]):
    def __init__(self, models: Sequence[Model], meter: Meter, retries: int, emit: Emit) -> None:
        self._models, self._meter, self._retries, self._emit = list(models), meter, retries, emit

    @property
    def model(self) -> Model:
        """A run that has fallen back stays there, so that it does not wait out the retries at every step."""
        return self._models[0]

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]:
        notes: list[HumanMessage] = []
        while True:
            reply = await self._call(
                request.override(messages=[*request.messages, *notes]) if notes else request, handler
            )
            if not (fault := flaw(reply)):
                return ModelResponse(result=[*notes, reply])
            if len(notes) == FLAWED_REPLIES:
                raise ModelError(f"{self.model.name} gave {FLAWED_REPLIES + 1} unusable replies. The last {fault}.")
            await self._emit(Notice(text=f"The model's reply {fault}. Asking again."))
            notes.append(note(render("flawed_reply", flaw=fault)))

    async def _call(self, request: ModelRequest[Any], handler: Handler) -> AIMessage:
        failures = 0
        while True:
            await self._meter.check()
            model = self.model
            try:
                reply = (await handler(request.override(model=model.chat))).result[0]
            except Exception as error:
                failure = classify(error, model.name)
                log.warning("%s failed: %s", model.name, error)
            else:
                assert isinstance(reply, AIMessage)
                await self._meter.record(reply, model.name)
                return reply
            message = f"The model {model.name} failed: {failure.message}."
            if failure.overflow:
                raise ContextOverflowError(message)  # The summarizer, further out, makes room and tries again.
            wait = failure.wait if failure.wait is not None else 2**failures * random.uniform(0.75, 1)
            if model is not self.model:  # A subagent has moved on meanwhile.
                failures = 0
            elif failure.status in (404, 405) and model.older_api:
                self._models[0] = model.older_api
            elif failure.retry and failures < self._retries:
                failures += 1
                await self._emit(Notice(text=f"{message} Retry {failures} of {self._retries}."))
                await asyncio.sleep(min(wait, LONGEST_WAIT))
            elif len(self._models) > 1:
                failures = 0
                del self._models[0]
                await self._emit(Notice(text=f"{message} Falling back to {self.model.name}."))
            else:
                raise ModelError(f"{message} Its answer is in pullwright.log.")
