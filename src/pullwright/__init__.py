"""Pullwright: a coding agent whose pull requests carry evidence.

These names and the command line are the public surface. Every module in this package is internal.
"""

from pullwright.api import Result, approve, arun, run
from pullwright.core.errors import PullwrightError, UsageError
from pullwright.core.plugins import Change, Channel, Incoming

__all__ = ["Change", "Channel", "Incoming", "PullwrightError", "Result", "UsageError", "approve", "arun", "run"]
