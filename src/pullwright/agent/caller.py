"""Calls a model until it answers: with retries, then a fallback, and always on the meter."""

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable, Sequence

from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from pullwright.agent.meter import Meter
from pullwright.core.errors import ModelError
from pullwright.core.events import Emit, Notice
from pullwright.core.ownership import confirm_ownership
from pullwright.models.failures import answer_in, classify
from pullwright.models.model import Model
from pullwright.monitoring.monitor import watched

LONGEST_WAIT = 60

log = logging.getLogger(__name__)


class Caller:
    def __init__(self, models: Sequence[Model], meter: Meter, retries: int, emit: Emit) -> None:
        self._models, self.meter, self._retries, self._emit = list(models), meter, retries, emit

    @property
    def model(self) -> Model:
        """A run that has fallen back stays there, so that it does not wait out the retries at every step."""
        return self._models[0]

    async def chat(self, system: str, text: str) -> str:
        """A plain call, with no tools and no history."""
        messages = [SystemMessage(system), HumanMessage(text)]
        return (await self.call(lambda model: model.chat.ainvoke(messages), shown=False)).text.strip()

    async def call(self, invoke: Callable[[Model], Awaitable[BaseMessage]], *, shown: bool = True) -> AIMessage:
        failures = 0
        while True:
            await self.meter.check()
            await confirm_ownership()
            model = self.model
            try:
                reply = await watched("model", str(model.name), invoke(model))
            except Exception as error:
                failure = classify(error, model.name)
                log.warning("%s failed: %s", model.name, answer_in(error))
            else:
                assert isinstance(reply, AIMessage)
                await self.meter.record(reply, model.name, shown=shown)
                return reply
            message = f"The model {model.name} failed: {failure.message}."
            if failure.overflow:
                raise ContextOverflowError(message)  # The compactor, further out, makes room and tries again.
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
