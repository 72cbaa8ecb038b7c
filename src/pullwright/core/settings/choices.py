"""The settings that can be chosen in the dashboard. Each is stored as the text that its variable would hold.

None of them is an address, a path, a credential or a list of who is let in.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pullwright.core.errors import UsageError
from pullwright.core.record import first_problem
from pullwright.core.settings import Settings

TEAM = "team"  # No person is known by this.
MODELS = ("model", "plan_model", "review_model", "advise_model", "fallback_model")
OF_THE_TEAM = (  # with the channels' routes
    *MODELS,
    "effort",
    "plan",
    "self_review",
    "repair_rounds",
    "default_repo",
    "enabled_repos",
    "budget_usd",
    "person_daily_budget_usd",
    "team_daily_budget_usd",
)
OF_A_PERSON = ("model", "effort")


class BadValue(UsageError):
    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


def fixed_by(settings: Settings) -> frozenset[str]:
    """The fields that the operator has set, given the settings as they were read."""
    return frozenset({*settings.model_fields_set, *(["default_repo"] if settings.team_repo else [])})


def of_the_team(settings: Settings) -> list[str]:
    return [*OF_THE_TEAM, *settings.route_forms()]


def parse(texts: Mapping[str, str], kind: type[Settings] = Settings) -> dict[str, Any]:
    """An empty text gives the default."""
    try:
        parsed = kind.model_validate({**{field: text for field, text in texts.items() if text}, "home": Path()})
    except ValidationError as error:
        key, problem = first_problem(error)
        raise BadValue(key.partition(".")[0], f"{problem[:1].upper()}{problem[1:]}.") from None
    return {field: getattr(parsed, field) for field in texts}


def as_text(value: object, between: str = ", ") -> str:
    if isinstance(value, dict):
        return between.join(f"{key}={each}" for key, each in value.items())
    if isinstance(value, tuple):
        return between.join(value)
    return "" if value is None else str(value).removesuffix(".0") if isinstance(value, float) else str(value)
