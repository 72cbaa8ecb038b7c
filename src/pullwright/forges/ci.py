"""What CI repair asks of a forge."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pullwright.core.threads.thread import ForgeId
from pullwright.forges.reviews import Pull

JobState = Literal["running", "passed", "failed", "skipped", "undecided"]


@dataclass(frozen=True)
class Job:
    name: str
    state: JobState
    kind: Literal["workflow", "job", "check", "status"]
    id: ForgeId
    run: ForgeId | None = None  # the workflow run that it is in, if that can be run again
    attempt: int = 1
    words: str = ""  # its own account of itself
    app: str = ""  # the one that reported it, if the forge says


class Ci(ABC):
    """Of one repository. Each call is tried once, since the caller looks again later."""

    blind = False  # The credentials may not read some of CI, so it cannot be called green.

    @abstractmethod
    async def pull(self, address: str) -> Pull: ...

    @abstractmethod
    async def jobs(self, commit: str) -> list[Job]:
        """The latest result of each, without our own status."""

    @abstractmethod
    async def report(self, job: Job, redact: Callable[[str], str]) -> str:
        """Why it failed, as far as the forge holds that. A link to another CI's server is not followed."""

    @abstractmethod
    async def token_may_write(self) -> bool:
        """Whether a job that names no permissions can write to the repository. True if we may not know."""

    @abstractmethod
    async def rerun(self, run: ForgeId) -> bool:
        """Run its failed jobs again. False if we may not."""
