"""Handing the coding to Claude Code."""

from typing import Literal

from pullwright.core.record import Config


class DelegationSettings(Config):
    delegate: Literal["off", "claude-code"] = "off"
