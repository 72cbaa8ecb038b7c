"""Which models are called, how, and for how much."""

from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pullwright.core.record import Config
from pullwright.core.settings.values import Key, Named, Url, tables

Role = Literal["plan", "code", "review", "advise"]
ROLES: tuple[Role, ...] = get_args(Role)


class Roles(Config):
    plan: str | None = None
    code: str | None = None
    review: str | None = None
    advise: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _one_name(cls, data: Any) -> Any:
        return {"code": data} if isinstance(data, str) else data


RolesBy = Annotated[dict[str, Roles], BeforeValidator(tables), Field(default_factory=dict)]
Dollars = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Rate = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Price(Config):
    """Dollars for a million tokens."""

    input: Rate
    output: Rate
    cache_read: Rate | None = None
    cache_write: Rate | None = None

    @model_validator(mode="before")
    @classmethod
    def _free(cls, data: Any) -> Any:
        if not isinstance(data, dict | Price) and data != 0:
            raise ValueError("write a price as 0, or as a table with input and output, in dollars a million tokens")
        return {"input": 0, "output": 0} if data == 0 else data


def _by_model(prices: dict[str, Price]) -> dict[str, Price]:
    for name in prices:
        if ":" not in name and name != "*":
            raise ValueError(f"'{name}' must be provider:model, in which * stands for any text")
    return prices


Prices = Annotated[dict[str, Price], BeforeValidator(tables), AfterValidator(_by_model), Field(default_factory=dict)]


class ModelSettings(Config):
    """Models"""

    model: Annotated[str | None, Named("PULLWRIGHT_MODEL", "LLM_MODEL_ID")] = None
    """As `provider:model`; see [the providers](models.md#providers) and their defaults."""
    plan_model: str | None = None
    """The model that plans. By default the coding model."""
    review_model: str | None = None
    """The model that reviews, and that challenges our own changes. By default the coding model."""
    advise_model: str | None = None
    """The model of [the advisor](agent.md#the-advisor)."""
    channel_models: RolesBy
    """[Models by role](agent.md#models-by-role) for each channel: tables in `config.toml`, or the same as JSON."""
    repo_models: RolesBy
    """Likewise for each repository."""
    context_tokens: int | None = Field(default=None, ge=4000)
    """The window, by default the model's. Set it for a local server that cuts a long prompt silently."""
    fallback_model: str | None = None
    """Takes over for the rest of a run when the first model fails."""
    temperature: float | None = Field(default=None, ge=0, le=2)
    """By default the provider's. Some reasoning models refuse one."""
    effort: Literal["minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    """How hard the model thinks. By default the provider's choice."""
    max_output_tokens: int | None = Field(default=None, gt=0)
    """For one reply. By default the provider's, and 32,000 for Anthropic."""
    model_retries: int = Field(default=4, ge=0, le=20)
    """For rate limits, overload and broken connections. A wrong key is not retried."""
    model_timeout: float = Field(default=600, gt=0)
    """Seconds for which a reply may make no progress. Pings do not count."""
    anthropic_api_key: Key | None = None
    """For `anthropic:` models."""
    anthropic_base_url: Url | None = None
    """Another server for them."""
    openai_api_key: Key | None = None
    """For `openai:` models, and for a compatible server that asks for one."""
    openai_base_url: Annotated[Url | None, Named("OPENAI_BASE_URL", "OPENAI_API_BASE")] = None
    """Another server for them, and the server of `vllm:` and `openai-compatible:` models."""
    google_api_key: Annotated[Key | None, Named("GOOGLE_API_KEY", "GEMINI_API_KEY")] = None
    """For `google:` models."""
    google_base_url: Url | None = None
    """Another server for them."""
    ollama_base_url: Url = "http://localhost:11434/v1"
    """The server of `ollama:` models."""


class BudgetSettings(Config):
    """Budgets"""

    max_steps: int = Field(default=2000, gt=0)
    """Model calls in a run. Past it, the run fails."""
    max_run_tokens: int | None = Field(default=None, gt=0)
    """Input and output tokens in a run. By default no limit."""
    model_prices: Prices
    """[Your own prices](models.md#prices), by `provider:model`: a table in `config.toml`, or the same as JSON."""
    budget_usd: float = Field(default=10, gt=0)
    """For a run, which then waits for a person."""
    person_daily_budget_usd: Dollars | None = None
    """For one person's runs in a day, by UTC."""
    team_daily_budget_usd: Dollars | None = None
    """For all runs in a day, by UTC."""
