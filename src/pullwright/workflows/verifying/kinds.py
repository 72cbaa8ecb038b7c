"""The kind that a commit's message names. It can only lower the status."""

import re

from pullwright.core.repo_config import Kind
from pullwright.gates.contents import changed_code, is_settings
from pullwright.gates.sides import Sides

_FIX = re.compile(r"(?i)\W*(?:(?:hot|bug)?fix(?:e[sd])?|feat(?:ure)?)\b")
_NO_FIX = re.compile(r"(?i)\W*(?:refactor|chore)\b")


def kind_of(title: str, *, changes_the_program: bool) -> Kind | None:
    """A fix of a typo in the docs needs no test."""
    if _NO_FIX.match(title):
        return "refactor"
    return "fix" if changes_the_program and _FIX.match(title) else None


def changes_behaviour(sides: Sides) -> bool:
    """Whether more changes than docs, tests, comments, settings and dependencies."""
    return not all(map(is_settings, changed_code(sides)))
