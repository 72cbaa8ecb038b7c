"""Which models are called, how, and for how much."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field, model_validator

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


class ModelSettings(Config):
    model: Annotated[str | None, Named("PULLWRIGHT_MODEL", "LLM_MODEL_ID")] = None
    plan_model: str | None = None
    review_model: str | None = None
    advise_model: str | None = None
    channel_models: RolesBy
    repo_models: RolesBy
    context_tokens: int | None = Field(default=None, ge=4000)
    fallback_model: str | None = None
    temperature: float | None = Field(default=None, ge=0, le=2)
    effort: Literal["minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    max_output_tokens: int | None = Field(default=None, gt=0)
    model_retries: int = Field(default=4, ge=0, le=20)
    model_timeout: float = Field(default=600, gt=0)
    anthropic_api_key: Key | None = None
    anthropic_base_url: Url | None = None
    openai_api_key: Key | None = None
    openai_base_url: Url | None = None
    google_api_key: Annotated[Key | None, Named("GOOGLE_API_KEY", "GEMINI_API_KEY")] = None
    google_base_url: Url | None = None
    ollama_base_url: Url = "http://localhost:11434/v1"

    max_steps: int = Field(default=2000, gt=0)
    max_run_tokens: int | None = Field(default=None, gt=0)
    budget_usd: float = Field(default=10, gt=0)
    person_daily_budget_usd: Dollars | None = None
    team_daily_budget_usd: Dollars | None = None
