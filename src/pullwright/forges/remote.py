"""One repository, where it lives: how git reaches it, and how a change is published there.

The defaults suit a plain git URL. A forge has a subclass.
"""

from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal, Protocol, TypeVar

from pullwright.core.errors import UsageError
from pullwright.core.threads.thread import Person, Repository
from pullwright.forges.git import Git
from pullwright.sandboxes.forge_access import ForgeAccess

T = TypeVar("T")
CommitState = Literal["success", "pending", "failure"]
# For a repository on this machine: it sends any object by its hash, leaves files out if asked, and fetches nothing.
UPLOAD_PACK = (
    "git -c uploadpack.allowAnySHA1InWant=true -c uploadpack.allowFilter=true -c protocol.allow=never "
    "-c core.fsmonitor= upload-pack"
)


@dataclass(frozen=True)
class Address:
    """How git reaches a repository."""

    url: str
    config: Mapping[str, str] = field(default_factory=dict)  # git settings, which may hold a credential
    push_options: tuple[str, ...] = ()
    fetch_options: tuple[str, ...] = ()
    upload_pack: str = ""  # the command that serves a fetch, where we may choose it


class Asker(Protocol):
    """The person in whose name a pull request is opened."""

    async def is_known(self) -> bool: ...

    async def act(self, call: Callable[[str], Awaitable[T]]) -> T:
        """Call it with their token."""

    async def give_up(self) -> str:
        """We open it ourselves instead. Returns the words that say so."""


@dataclass(frozen=True)
class PullRequest:
    branch: str
    base: str
    title: str
    body: str
    earlier_bodies: tuple[str, ...]  # what we may have written before, the latest first
    draft: bool
    ready: bool  # If not, it is a draft whatever `draft` says.
    last_body: str = ""  # exactly what we last wrote, if that is on record
    asker: Asker | None = None
    retitles: bool = False  # The work that gave it its title has left the branch.
    opens: bool = True  # If not, only one that is open is updated.


@dataclass(frozen=True)
class Issue:
    number: int | None  # None until we know of it
    mark: str  # by which it is found, if it was made `since` and the reply was lost
    since: datetime
    title: str
    body: str
    state: str | None  # None leaves it as people have set it


class Remote:
    pull_refs = "pull"  # A pull request's head is at refs/pull/NUMBER/head.
    starts_ci = True  # A push here may run CI that has secrets.

    def __init__(self, repository: Repository, git: Git) -> None:
        self.repository, self.git = repository, git

    async def address(self, *, renew: bool = False) -> Address:
        """`renew` asks for a new credential."""
        address = self.repository.address
        return Address(address, upload_pack=UPLOAD_PACK if address.startswith("file://") else "")

    async def holders(self, blobs: Collection[str]) -> list[tuple["Remote", Collection[str]]]:
        """Whom to ask for which of the repository's files."""
        return [(self, blobs)]

    async def check(self) -> None:
        """Raise `UsageError` if it is already plain that a run could not publish."""

    async def check_branch(self, branch: str) -> None:
        """Raise `UsageError` if this branch must not move now."""

    def explain_push(self, complaint: str) -> str:
        """The cause of a failed push in our words, after a space. A reply may not repeat the server's."""
        return ""

    async def fate(self, pull_request: str) -> Literal["open", "merged", "closed"]:
        return "open"

    async def base_of(self, pull_request: str) -> str | None:
        """The branch that it would be merged into, if the forge says."""
        return None

    async def renamed(self, branch: str) -> str | None:
        """The new name of a branch that is gone, if the forge knows one."""
        return None

    def fork(self, name: str) -> "Remote":
        """Another repository on the same server, reached with this one's credentials."""
        raise UsageError(f"{self.repository.address} has no forks.")

    async def warnings(self) -> list[str]:
        return []

    async def person(self) -> Person | None:
        """Who is at the terminal, as their commits here would name them."""
        return await self._configured_person(Path("/"))

    async def open_pull_request(self, request: PullRequest) -> str | None:
        """Open the branch's pull request or update the open one, and return its address. Safe to repeat."""
        return None

    async def post_status(self, commit: str, *, state: CommitState, description: str, link: str | None) -> bool:
        """Show the verdict on the commit itself. Safe to repeat. False if that failed, and may work later."""
        return True

    async def mark_ready(self, pull_request: str) -> bool:
        """Make it stop being a draft. Safe to repeat. False if the forge refuses."""
        return True

    async def write_issue(self, issue: Issue) -> int | None:
        """Open or update it, where there are issues, and return its number. Safe to repeat."""
        return None

    def sandbox_access(self) -> ForgeAccess | None:
        return None

    async def origin(self) -> str:
        """The address that a submodule's relative URL starts from. It goes into the sandbox."""
        return self.repository.address

    async def _configured_person(self, folder: Path) -> Person | None:
        name = self.git.environ.get("GIT_AUTHOR_NAME") or await self.git.maybe(folder, "config", "user.name")
        email = self.git.environ.get("GIT_AUTHOR_EMAIL") or await self.git.maybe(folder, "config", "user.email")
        return Person(name=name, email=email) if name and email else None
