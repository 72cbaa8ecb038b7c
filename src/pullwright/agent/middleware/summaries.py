"""Deep Agents' summarizer, kept off the path of a conversation that is far from its limit, and metered."""

from typing import Any

from deepagents.backends import CompositeBackend
from deepagents.backends.protocol import BackendProtocol
from deepagents.middleware.summarization import SUMMARIZATION_EVENT_KEY, create_summarization_middleware
from langchain.agents.middleware import AgentMiddleware, ModelRequest
from langchain_core.callbacks import AsyncCallbackHandler
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, LLMResult

from pullwright.agent.meter import Meter
from pullwright.agent.middleware.model_calls import Handler
from pullwright.models.catalog import Model

WAKES_AT = 100_000  # tokens. A smaller window is noticed when it overflows.


class _Metering(AsyncCallbackHandler):
    def __init__(self, meter: Meter, model: Model) -> None:
        self._meter, self._model = meter, model

    async def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        generation = response.generations[0][0]
        if isinstance(generation, ChatGeneration) and isinstance(generation.message, AIMessage):
            await self._meter.record(generation.message, self._model.name)


class Summaries(AgentMiddleware[Any, Any]):
    """The summarizer counts the tokens of the whole conversation at every step. The provider has told us already."""

    name = "SummarizationMiddleware"  # Takes the default's place.

    def __init__(self, model: Model, files: BackendProtocol, scratch: str, meter: Meter) -> None:
        metered = model.chat.model_copy(update={"callbacks": [_Metering(meter, model)]})
        self._summarizer = create_summarization_middleware(metered, CompositeBackend(files, {}, artifacts_root=scratch))
        self.state_schema = self._summarizer.state_schema

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Handler) -> Any:
        last = next((each for each in reversed(request.messages) if isinstance(each, AIMessage)), None)
        tokens = last.usage_metadata["total_tokens"] if last and last.usage_metadata else 0
        if tokens < WAKES_AT and not request.state.get(SUMMARIZATION_EVENT_KEY):
            try:
                return await handler(request)
            except ContextOverflowError:
                pass
        return await self._summarizer.awrap_model_call(request, handler)
