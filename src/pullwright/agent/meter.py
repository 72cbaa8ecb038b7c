"""Counts a run's model calls, its subagents' too, and stops it at its limits."""

from langchain_core.messages import AIMessage

from pullwright.core.errors import BudgetSpent, LimitReached
from pullwright.core.events import Emit, ModelReplied
from pullwright.core.settings import Settings
from pullwright.core.text import clip, printable
from pullwright.core.threads import Usage
from pullwright.models.catalog import ModelName
from pullwright.models.prices import usage_of

UNPRICED_TOKEN_LIMIT = 10_000_000  # No budget in dollars can hold a model whose price is unknown.


class Meter:
    def __init__(self, settings: Settings, used: Usage, emit: Emit) -> None:
        self._settings, self._used, self._emit = settings, used, emit

    async def check(self) -> None:
        used, settings = self._used, self._settings
        if used.calls >= settings.max_steps:
            raise LimitReached(
                f"The run reached its step limit of {settings.max_steps} model calls (PULLWRIGHT_MAX_STEPS)."
            )
        tokens = settings.max_run_tokens or (UNPRICED_TOKEN_LIMIT if used.cost_usd is None else None)
        if tokens and used.input_tokens + used.output_tokens >= tokens:
            raise LimitReached(f"The run reached its limit of {tokens:,} tokens (PULLWRIGHT_MAX_RUN_TOKENS).")
        if settings.budget_usd and (used.cost_usd or 0) >= settings.budget_usd:
            raise BudgetSpent(f"The run spent its budget of ${settings.budget_usd:g} (PULLWRIGHT_BUDGET_USD).")

    async def record(self, reply: AIMessage, name: ModelName) -> None:
        await self.count(usage_of(reply, name), str(name), reply.text)

    async def count(self, usage: Usage, model: str, text: str = "") -> None:
        self._used += usage
        await self._emit(ModelReplied(model=model, text=clip(printable(text), 8000), usage=usage))
