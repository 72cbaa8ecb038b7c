"""One request on its way to a model: in which form to send it, and what to try when that is refused."""

import asyncio
import json
from typing import Any

from langchain.agents.middleware import ModelRequest
from langchain_core.exceptions import ContextOverflowError

from pullwright.models.failures import Failure
from pullwright.models.history import Fitted, History, Repair, repair_of
from pullwright.models.model import Model


class Sending:
    fitted: Fitted  # the form that was last tried

    def __init__(self, history: History, request: ModelRequest[Any], compacted_after: set[str | None]) -> None:
        """`compacted_after` has the replies after which a compaction was tried as a repair."""
        self._history, self._messages, self._compacted_after = history, request.messages, compacted_after
        self._opening = json.dumps([request.system_prompt, request.tools], default=str)
        self._model: Model | None = None
        self._refused: set[str] = set()

    async def to(self, model: Model) -> Fitted:
        if model is not self._model:
            self._model, self.fitted, self._refused = model, await self.fit(model), set()
        return self.fitted

    async def repair(self, failure: Failure) -> bool:
        """Providers word their refusals in too many ways to tell which part is meant, and a refusal costs nothing."""
        if not self._model or failure.remedy not in ("repair", "fewer images"):
            return False
        self._refused.add(self.fitted.digest)
        least = Repair.IMAGES if failure.remedy == "fewer images" else Repair.REASONING
        latest = next((each for each in reversed(self._messages) if each.type == "ai"), None)
        for repair in (each for each in Repair if each >= least and each > self.fitted.repair):
            if repair > Repair.IMAGES:
                # Results that are refused twice running are more likely too long than wrong.
                again = latest and repair_of(latest) == repair and latest.id not in self._compacted_after
                if failure.status == 413 or again:
                    self._compacted_after.add(latest.id if latest else None)
                    raise ContextOverflowError(failure.message)
                if not latest:
                    return False
            if (fitted := await self.fit(self._model, repair)).digest not in self._refused:
                self.fitted = fitted
                return True
        return False

    async def fit(self, model: Model, repair: Repair = Repair.NONE) -> Fitted:
        if self._history.has_new_media(self._messages):
            return await asyncio.to_thread(self._history.fit, model, self._opening, self._messages, repair)
        return self._history.fit(model, self._opening, self._messages, repair)
