"""Ends an agent that may use only a small part of what its run may."""

from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse

from pullwright.agent.meter import Meter
from pullwright.agent.middleware.model_calls import Handler


class AllowanceSpent(Exception):
    pass


class Allowance(AgentMiddleware[Any, Any]):
    def __init__(self, meter: Meter, *, calls: int, dollars: float) -> None:
        self._meter, self._calls, self._dollars = meter, meter.calls + calls, meter.dollars + dollars

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]:
        if self._meter.calls >= self._calls or self._meter.dollars >= self._dollars:
            raise AllowanceSpent
        return await handler(request)
