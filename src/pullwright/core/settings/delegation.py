"""Handing the coding to Claude Code."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from pullwright.core.record import Config
from pullwright.core.settings.values import Key, Named


class DelegationSettings(Config):
    delegate: Literal["off", "claude-code"] = "off"
    delegate_model: str | None = Field(default=None, pattern=r"^\w\S*$")
    delegate_program: Path | None = None
    delegate_timeout: int = Field(default=1800, gt=0)
    claude_code_oauth_token: Annotated[Key | None, Named("CLAUDE_CODE_OAUTH_TOKEN")] = None
