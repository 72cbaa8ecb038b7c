"""What a repository's CI or task runner does, in a form that does not depend on which one it is."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Literal

from pullwright.core.repository.config import Service

# `install` goes into set-up, whose result is kept, so it must not depend on the source. `build` runs on each tree,
# before the tests. `skip` is understood and left out: a deploy, a release, a report's upload, a formatter that writes.
StepKind = Literal["install", "build", "test", "lint", "types", "skip"]


@dataclass(frozen=True)
class Step:
    kind: StepKind
    command: str  # as we run it, which may differ from how it was written
    ecosystem: str = ""
    cwd: str = ""  # from the root, which is ""


@dataclass(frozen=True)
class Wanted:
    """A toolchain's versions that a repository asks for."""

    tool: str  # a `Tool.name`
    versions: str  # as it was written: 18, 3.12.1, >=3.10,<3.14, ^20 || >=22, lts/*, nightly
    source: str  # the file that says so
    pinned: bool = False  # This is the version to develop with, and not just a range that is supported.


@dataclass(frozen=True)
class Job:
    source: str  # follows the word "from", as in "tox.ini" or ".github/workflows/ci.yml, job test"
    steps: tuple[Step, ...]
    env: dict[str, str] = field(default_factory=dict)
    services: dict[str, Service] = field(default_factory=dict)
    tools: tuple[Wanted, ...] = ()


def first_of(present: Container[str | None], *kinds: StepKind) -> StepKind | None:
    """For a command that does several things: the first of these kinds that is present."""
    return next((kind for kind in kinds if kind in present), None)
