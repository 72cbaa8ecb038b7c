"""Seeing a pull request through CI and conflicts."""

from pydantic import Field

from pullwright.core.record import Config


class CiSettings(Config):
    ci_rounds: int = Field(default=2, ge=0)
    ci_rerun: bool = True
    ci_settle_seconds: float = Field(default=30, ge=0, allow_inf_nan=False)
    ci_wait_seconds: float = Field(default=1800, ge=0, allow_inf_nan=False)
    conflict_rounds: int = Field(default=2, ge=0)
    mark_ready: bool = False
