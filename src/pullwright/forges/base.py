"""What Pullwright asks of a forge: a server with repositories, people, pull requests and CI.

To add one, subclass `Forge` in a folder of its own, and list it in `registry.py`. A repository's `name` is its path on
the server, as in owner/name or group/subgroup/name. The address of a pull request is the repository's, then
`pull_path`, then its number.
"""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from pullwright.channels.base import Channel
from pullwright.core.access.sandbox import is_among
from pullwright.core.errors import ForgeError, UsageError
from pullwright.core.settings import Settings
from pullwright.core.threads.thread import ForgeId, Repository
from pullwright.forges.ci import Ci
from pullwright.forges.git import Git
from pullwright.forges.login import Login
from pullwright.forges.moves import Described, Lost, Moves
from pullwright.forges.remote import Remote
from pullwright.forges.reviews import Reviews
from pullwright.sandboxes.forge_access import ForgeAccess
from pullwright.store.coordination.bookmarks import Bookmarks
from pullwright.store.repositories.register import Repositories
from pullwright.wizard.wizard import Wizard


@dataclass(frozen=True)
class IssueText:
    title: str
    body: str
    author: str  # a login, or empty
    is_pull_request: bool


class Forge(ABC):
    name: str  # as in `Repository.forge`, a person's id and /webhooks/NAME
    title: str
    how_to_connect: str  # a sentence that names its credentials
    settings_class: type[Settings]
    url_setting: str  # These three are variables of that class.
    owners_setting: str  # With both lists empty, every repository is allowed.
    repositories_setting: str
    pull_path: str
    login_pattern: str  # a regular expression, for a login in lower case

    # A subclass sets these from the settings.
    takes_webhooks: bool
    redelivers: bool  # It can send a failed delivery again.
    login: Login

    def __init__(self, settings: Settings, git: Git, register: Repositories) -> None:
        self.settings, self.git, self.moves = settings, git, Moves(self, register)
        self.url: str = getattr(settings, self.url_setting.lower()) or ""
        self.host, self.configured = urlsplit(self.url).netloc.casefold(), self.has_credentials(settings)
        self.allowed_owners, self.allowed_repositories = self.allowed(settings)

    @classmethod
    def allowed(cls, settings: Settings) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The owners and the repositories that the operator has listed."""
        return getattr(settings, cls.owners_setting.lower()), getattr(settings, cls.repositories_setting.lower())

    @classmethod
    @abstractmethod
    def has_credentials(cls, settings: Any) -> bool:
        """Here and below, `settings` is an instance of `settings_class`."""

    @classmethod
    @abstractmethod
    def set_up(cls, wizard: Wizard, settings: Any) -> None:
        """For `pullwright setup`."""

    @abstractmethod
    async def examine(self) -> str:
        """Try the credentials, for `doctor`."""

    @abstractmethod
    async def aclose(self) -> None: ...

    @abstractmethod
    def name_in(self, path: str) -> str | None:
        """The repository's name, if this is one or the path of its URL."""

    @abstractmethod
    def remote(self, repository: Repository, *, to_read: bool) -> Remote:
        """For fetching, pushing and opening pull requests."""

    @abstractmethod
    async def describe(self, name_or_id: str, *, once: bool) -> Described | None:
        """The repository to which this leads now. None if we can see none. With `once`, a failure is not retried."""

    @abstractmethod
    async def lacks_commit(self, name: str, commit: str) -> bool:
        """False if the forge does not say."""

    @abstractmethod
    async def is_private(self, name: str, *, once: bool = False) -> bool | None:
        """None if the forge refuses to say. An outage raises `ApiError`."""

    @abstractmethod
    async def may_write(self, name: str, login: str, number: ForgeId | None = None, *, once: bool = False) -> bool:
        """With the person's `number`, False too if their login has passed to someone else."""

    @abstractmethod
    def is_a_bot(self, login: str) -> bool: ...

    @abstractmethod
    async def is_our_bot(self, login: str) -> bool: ...

    @abstractmethod
    async def issue(self, name: str, number: int) -> IssueText | None: ...

    @abstractmethod
    def reviews(self, name: str) -> Reviews: ...

    @abstractmethod
    def ci(self, name: str) -> Ci: ...

    @abstractmethod
    def channel(self, bookmarks: Bookmarks) -> Channel:
        """Its webhooks, and the talk in its issues and pull requests."""

    @abstractmethod
    def sandbox_access(self, *, with_read_repos: bool) -> ForgeAccess:
        """For a sandbox that may not read its own repository. One that may gets `Remote.sandbox_access`."""

    @abstractmethod
    def shows_talk(self, url: str) -> bool:
        """Whether it is an address of this forge's issues, pull requests or comments."""

    def may_read_talk(self, command: str) -> bool:
        """Whether it could have read those, in a sandbox whose requests we do not see. True if we cannot tell."""
        return True

    def repository_path(self, path: str) -> str:
        """The part that names the repository, in the path of any of its pages."""
        return path

    def spelled(self, name: str) -> str:
        """As people write it: with our host, unless this is the default forge."""
        return name if self.name == self.settings.default_forge else f"{self.host}/{name}"

    def listed_here(self, patterns: Iterable[str]) -> tuple[str, ...]:
        """Those entries of a setting's list, such as `read_repos`, that may be on this forge, without its host."""
        host = f"{self.host}/"
        return tuple(each.removeprefix(host) for each in patterns if each.startswith((host, self.spelled(""))))

    def repository(self, name: str) -> Repository:
        return self.moves.by_name(name)

    def hosts(self, repository: Repository) -> bool:
        """True for a plain git URL on its host too."""
        return bool(self.host) and repository.key.partition("/")[0] == self.host

    def is_enabled(self, repository: Repository) -> bool:
        names = [self.spelled(repository.key.partition("/")[2]), *repository.listed_as(self.settings.default_forge)]
        enabled = self.settings.enabled_repos
        return not enabled or any(is_among(each, enabled) for each in names)

    def check(self, repository: Repository, *, to_read: bool = False) -> None:
        """Disabling a repository stops work in it. What was done there can still be read."""
        name, earlier = repository.key.partition("/")[2], repository.earlier_names
        it = f"{earlier[0]} has moved to {name}, which" if earlier else name
        if not self._is_allowed(repository):
            raise UsageError(
                f"{it} is in neither {self.owners_setting} nor {self.repositories_setting}. Add it to one."
            )
        if not (to_read or self.is_enabled(repository)):
            raise UsageError(f"{it} is not enabled. An admin can add it to the enabled repositories in Settings.")

    async def identified(self, repository: Repository, *, unless_known: bool = False) -> Repository:
        """The repository that has that address now, with its id. A failure is left for the next call to report."""
        await self.moves.refresh()
        repository = self.moves.recall(repository)
        if self._may_ask_about(repository) and not (unless_known and repository.id):
            with contextlib.suppress(ForgeError):
                return await self.moves.identify(repository.address)
        return repository

    async def followed(self, repository: Repository, *, to_read: bool = False, sure: bool = False) -> Repository:
        """The same repository, under its present name. In an outage the last known name is used, unless `sure`."""
        now = repository
        if self._may_ask_about(repository):
            with contextlib.suppress(*[] if sure else [ForgeError]):
                now = await self.moves.follow(repository, once=not sure)
        if self.hosts(now):
            self.check(now, to_read=to_read)
        return now

    async def sender(self, name: str, number: ForgeId | None, *, patient: bool) -> Repository:
        """The repository that a webhook is from. It goes by the id, since the name may have passed to another."""
        await self.moves.refresh()
        if not ((named := self.repository(name)).id and number in (None, named.id)):
            await self.identify_stored(patient=patient)
            named = self.repository(name)
        if (known := named if named.id and named.id == number else self.moves.by_id(number)) is not None:
            try:
                now = await self.moves.follow(known) if self._may_ask_about(known) else known
            except Lost:
                now = self.moves.by_id(number) or known
            if now.key == named.key or named.key in now.earlier:
                return now
        named = self.repository(name)
        return await self.moves.identify(name) if self._may_ask_about(named) else named

    async def identify_stored(self, *, patient: bool = True) -> None:
        """Learn the ids that are missing, while the names still lead to them."""
        await self.moves.refresh()
        for each in filter(self._may_ask_about, await self.moves.unidentified()):
            with contextlib.suppress(UsageError, *[] if patient else [ForgeError]):
                await self.moves.identify(each.address)

    def has_allowed_owner(self, name: str) -> bool:
        return any(name.casefold().startswith(f"{each.casefold()}/") for each in self.allowed_owners)

    def _is_allowed(self, repository: Repository) -> bool:
        name, listed = repository.key.partition("/")[2], {each.casefold() for each in self.allowed_repositories}
        is_open = not (self.allowed_owners or listed)
        return is_open or self.has_allowed_owner(name) or bool(listed & {name, *repository.names})

    def _may_ask_about(self, repository: Repository) -> bool:
        """We ask about an allowed one, and about one that has moved, since it may move back into the lists."""
        is_ours = repository.forge == self.name and self.hosts(repository) and self.configured
        return is_ours and (bool(repository.earlier) or self._is_allowed(repository))
