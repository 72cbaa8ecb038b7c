"""One request on its way to a model: in which form to send it, and what to try when that is refused."""

import asyncio
import json
from typing import Any

from langchain.agents.middleware import ModelRequest
from langchain_core.exceptions import ContextOverflowError

from pullwright.models.failures import Failure
from pullwright.models.history import Fitted, History, Repair, repair_of
from pullwright.models.model import Model


class MaybeTooLong(ContextOverflowError):
    """The provider has not said so: it is our guess."""


class Sending:
    fitted: Fitted  # the form that was last tried

    def __init__(self, history: History, request: ModelRequest[Any], compacted_after: set[str | None]) -> None:
        """`compacted_after` has the replies after which a compaction was tried as a repair."""
        self._history, self._messages, self._compacted_after = history, request.messages, compacted_after
        self._opening = json.dumps([request.system_prompt, request.tools], default=str)
        self._model: Model | None = None
        self._refused: set[str] = set()
        self._untried: list[Repair] = []

    async def to(self, model: Model) -> Fitted:
        if model is not self._model:
            self._model, self.fitted, self._refused = model, await self._fit(model), set()
            self._untried = [each for each in Repair if each]
        return self.fitted

    async def repair(self, failure: Failure) -> bool:
        """Providers word their refusals in too many ways to tell which part is meant, and a refusal costs nothing."""
        if not self._model or failure.remedy not in ("repair", "fewer images"):
            return False
        self._refused.add(self.fitted.digest)
        if failure.remedy == "fewer images":
            self._untried.sort(key=lambda each: each != Repair.IMAGES)
        while self._untried:
            if (repair := self._untried.pop(0)) > Repair.IMAGES:
                self._raise_if_too_long(failure, repair)
            if (fitted := await self._fit(self._model, repair)).digest not in self._refused:
                self.fitted = fitted
                return True
        return False

    def _raise_if_too_long(self, failure: Failure, repair: Repair) -> None:
        """A compaction then loses less than this repair would."""
        if failure.status == 413:
            raise ContextOverflowError(failure.message)
        latest = next((each for each in reversed(self._messages) if each.type == "ai"), None)
        # Results that are refused twice running may be too long rather than wrong, unless a filter has refused them.
        if latest and repair_of(latest) == repair and not failure.declined and latest.id not in self._compacted_after:
            self._compacted_after.add(latest.id)
            raise MaybeTooLong(failure.message)

    async def _fit(self, model: Model, repair: Repair = Repair.NONE) -> Fitted:
        if self._history.has_new_media(self._messages):
            return await asyncio.to_thread(self._history.fit, model, self._opening, self._messages, repair)
        return self._history.fit(model, self._opening, self._messages, repair)
