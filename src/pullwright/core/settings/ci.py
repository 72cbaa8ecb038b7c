"""Seeing a pull request through CI and conflicts."""

from pydantic import Field

from pullwright.core.record import Config


class CiSettings(Config):
    """CI repair"""

    ci_rounds: int = Field(default=2, ge=0)
    """[Repairs](ci-repair.md) after a person's last message. 0 turns off repairs, reruns and their comments."""
    ci_rerun: bool = True
    """Whether to run failed Actions jobs again before repairing."""
    ci_settle_seconds: float = Field(default=30, ge=0, allow_inf_nan=False)
    """How long finished CI must stay unchanged, since another job may be about to start."""
    ci_wait_seconds: float = Field(default=1800, ge=0, allow_inf_nan=False)
    """How long unfinished CI may stay unchanged before its failures are repaired anyway."""
    conflict_rounds: int = Field(default=2, ge=0)
    """Merges after a person's last message. 0 turns them off."""
    mark_ready: bool = False
    """Marks a draft ready, once for each commit, when our [commit status](commands.md#statuses) is a success, it has
    no conflict, and all of CI is readable and green. No CI at all is not green."""
