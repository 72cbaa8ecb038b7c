"""Reviewing other people's changes."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from pullwright.core.access import repository_patterns
from pullwright.core.record import Config
from pullwright.core.repo_config import switch
from pullwright.core.reviews import Severity
from pullwright.core.settings.values import Words


class ReviewSettings(Config):
    review_auto: Annotated[Literal["on", "off"], BeforeValidator(switch)] = "on"
    review_repos: Annotated[Words, AfterValidator(repository_patterns)] = ()
    review_stranger_limit: int = Field(default=10, ge=0)
    review_severity: Severity = "medium"
    review_parts: int = Field(default=8, gt=0)
    review_part_size: int = Field(default=60_000, ge=1000)
    review_timeout: float = Field(default=120, gt=0, allow_inf_nan=False)
