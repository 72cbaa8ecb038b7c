"""Handing the coding to Claude Code."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from pullwright.core.record import Config
from pullwright.core.settings.values import Key, Named


class DelegationSettings(Config):
    """Delegation"""

    delegate: Literal["off", "claude-code"] = "off"
    """`claude-code` turns [delegation](delegation.md) on."""
    delegate_model: str | None = Field(default=None, pattern=r"^\w\S*$")
    """A model's name, or an alias such as `sonnet`. By default Claude Code's own."""
    delegate_program: Path | None = None
    """The program, as one file: by default the `delegate` extra's, else `claude` on `PATH`. Sandboxes can read it only
    while delegation is on. In a remote sandbox it is a path in the image, and by default `claude`."""
    delegate_timeout: int = Field(default=1800, gt=0)
    """Seconds for one task."""
    claude_code_oauth_token: Annotated[Key | None, Named("CLAUDE_CODE_OAUTH_TOKEN")] = None
    """Your own subscription's token, from `claude setup-token`. Claude Code then uses it in place of
    `ANTHROPIC_API_KEY`. The manager still needs a key."""
