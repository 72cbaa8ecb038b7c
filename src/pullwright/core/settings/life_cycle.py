"""How long sandboxes are kept, and how much disk they may take."""

from pydantic import Field

from pullwright.core.record import Config


class LifeCycleSettings(Config):
    sandbox_idle_seconds: float = Field(default=4 * 3600, ge=0, allow_inf_nan=False)
    sandbox_disk_mb: int = Field(default=20_480, ge=16, le=1 << 40)
