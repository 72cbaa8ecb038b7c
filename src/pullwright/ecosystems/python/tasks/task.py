"""One environment of tox or hatch, or one session of nox."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

_TEST_NAME = re.compile(r"(?:py(?:thon)?[\d.]*t?|3[\d.]+|(?:unit)?_?tests?|unit|pytest)(?:-.*)?")
_OTHER_FACTOR = re.compile(r"-(?:mypy|pyright|typ(?:es?|ing|echeck)|lint|flake8|ruff|style|docs?|bench\w*)\b")


@dataclass(frozen=True)
class Task:
    """Commands, requirements and the values of variables are quoted for the shell."""

    name: str
    commands: tuple[str, ...]
    requirements: tuple[str, ...] = ()  # arguments for pip
    extras: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    installs_project: bool = True
    locked: bool = False  # It installs from uv.lock.
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: str = ""

    @property
    def tests(self) -> bool:
        """By its name, for when its commands do not tell."""
        return is_test_name(self.name)


def is_test_name(name: str) -> bool:
    return bool(_TEST_NAME.fullmatch(name)) and not _OTHER_FACTOR.search(name)
