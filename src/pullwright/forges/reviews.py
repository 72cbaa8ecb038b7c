"""What the reviewer asks of a forge. It can comment, and can neither approve nor block."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal


@dataclass(frozen=True)
class Pull:
    address: str
    title: str
    body: str
    base: str
    head: str  # the commit
    from_fork: bool
    ending: Literal["merged", "closed"] | None
    ended_at: datetime | None
    base_commit: str  # where its base was when it last changed
    draft: bool
    mergeable: bool | None  # None while the forge works it out


@dataclass(frozen=True)
class Inline:
    mark: str
    path: str
    first: int
    last: int
    markdown: str


FINDING, REVIEW = "finding-", "review-"  # Marks that start so are the reviewer's.


class Reviews(ABC):
    """Of one repository. What we write carries a mark, by which it is found again, so each write is safe to repeat."""

    @abstractmethod
    async def pull(self, number: int) -> Pull: ...

    @abstractmethod
    async def config(self, branch: str) -> bytes:
        """The branch's `.pullwright.toml`, without fetching a repository that may not want us."""

    @abstractmethod
    async def review(self, number: int, mark: str, markdown: str, commit: str | None, inline: Sequence[Inline]) -> None:
        """One comment that the forge refuses fails it all, with the status 422."""

    @abstractmethod
    async def reply(self, number: int, comment: int, mark: str, markdown: str) -> None: ...

    @abstractmethod
    async def marks(self, number: int) -> dict[str | None, int]:
        """The inline comments' ids by their marks."""

    @abstractmethod
    async def threads(self, number: int) -> dict[int, tuple[str, bool]]:
        """Each review thread's id and whether someone with write permission has resolved it, by its first comment."""

    @abstractmethod
    async def resolve(self, thread: str) -> None: ...

    @abstractmethod
    async def by_maintainers(self, most: int) -> list[tuple[str, str]]:
        """The path and text of the latest comments that opened a review thread. A stranger's must not set the style."""
