"""Which sandbox runs the commands, and what it may use and reach."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from pullwright.core.access import Registry, repository_patterns
from pullwright.core.record import Config
from pullwright.core.settings.values import Words, tables


class SandboxSettings(Config):
    sandbox_type: str = "bubblewrap"
    command_timeout: int = Field(default=300, gt=0)
    setup_timeout: int = Field(default=1800, gt=0)
    sandbox_memory_mb: int = Field(default=4096, ge=128)
    sandbox_processes: int = Field(default=1024, ge=16)
    sandbox_mounts: Words = ()
    egress_allow: Words = ()
    egress_mode: Literal["public", "listed"] = "public"
    registries: Annotated[dict[str, Registry], BeforeValidator(tables), Field(default_factory=dict)]
    read_repos: Annotated[Words, AfterValidator(repository_patterns)] = ()
