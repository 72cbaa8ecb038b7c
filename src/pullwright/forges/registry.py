"""The forges that there are, and which of them, if any, has a repository."""

import copy
import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pullwright.channels.registry import CHANNELS
from pullwright.core.errors import GitError, UsageError
from pullwright.core.settings import Settings
from pullwright.core.threads.thread import Repository
from pullwright.forges.base import Forge
from pullwright.forges.git import Git
from pullwright.forges.github.forge import GitHub
from pullwright.forges.local import plain_remote
from pullwright.forges.remote import Remote
from pullwright.forges.reviews import Reviews
from pullwright.sandboxes.forge_access import ForgeAccess
from pullwright.store.repositories.register import Repositories

FORGES: list[type[Forge]] = [GitHub]

_URL = re.compile(r"(?:https?|ssh|git|file)://(?:([^/@]*)@)?(?!-)([^/]*)/(.+)|(\w[\w.-]*)@(\w[\w.-]*):(.+)")


def forge_title(repository: Repository) -> str:
    return next((each for each in FORGES if each.name == repository.forge), FORGES[0]).title


def all_settings() -> type[Settings]:
    """The class that has the settings of every forge and channel too."""
    parts: Any = (*(each.settings_class for each in FORGES), *(each.settings_class for each in CHANNELS.values()))
    return _joined(parts)


@functools.cache
def _joined(parts: tuple[type[Settings], ...]) -> type[Settings]:
    def default_forge(settings: Settings) -> str:
        return next((each for each in FORGES if each.has_credentials(settings)), FORGES[0]).name

    return type("Settings", parts, {"__module__": __name__, "default_forge": property(default_forge)})


class Forges:
    def __init__(self, settings: Settings, git: Git, register: Repositories) -> None:
        self.settings, self.git = settings, git
        self._all: dict[str, Forge] = {each.name: each(settings, git, register) for each in FORGES}

    def __iter__(self) -> Iterator[Forge]:
        return iter(self._all.values())

    def __getitem__(self, name: str) -> Forge:
        return self._all[name]

    def get(self, name: str) -> Forge | None:
        """None for what is no forge, such as a folder's `Repository.forge`, or a chat."""
        return self._all.get(name)

    @property
    def default(self) -> Forge:
        """The one that a name with no host is on."""
        return self[self.settings.default_forge]

    @property
    def with_login(self) -> list[Forge]:
        return [each for each in self if each.login.configured]

    @property
    def has_sign_in(self) -> bool:
        """`setup` saves a client id for everyone, but lets nobody in."""
        return any(each.allowed_owners or self.settings.configured_admins for each in self.with_login)

    @property
    def needs_linking(self) -> bool:
        """Without it, a person whom their forge refuses could undo their link, or never make one."""
        return self.has_sign_in if self.settings.require_linking is None else self.settings.require_linking

    def at(self, key: str) -> Forge | None:
        """By the host in a repository's key."""
        return next((each for each in self if each.host and each.host == key.partition("/")[0]), None)

    def split(self, typed: str) -> tuple[Forge, str]:
        """The forge that a URL or a name is on, and the rest. It never looks at this machine's folders."""
        for forge in (each for each in self if each.host):
            # A chat may show a link without its scheme.
            start = rf"(?i){re.escape(forge.url)}/|{re.escape(forge.host)}/(?=[^/]+/[^/])"
            if found := re.match(start, typed):
                return forge, typed[found.end() :]
        return self.default, typed

    def spelled(self, key: str) -> str:
        """A repository's key as people write it. For a folder, that is its path."""
        return key.removeprefix(f"{self.default.host}/")

    def seeing(self, settings: Settings) -> "Forges":
        """The same clients, with a run's own view of which repositories are enabled."""
        forges = copy.copy(self)
        forges.settings, forges._all = settings, {each.name: copy.copy(each) for each in self}
        for each in forges:
            each.settings = settings
        return forges

    async def aclose(self) -> None:
        for each in self:
            await each.aclose()

    async def locate(self, given: str) -> Repository:
        """What a person typed after `--repo`."""
        return await self.identified(await self._parse(given))

    async def identified(self, repository: Repository, *, unless_known: bool = False) -> Repository:
        return await self.nearest(repository).identified(repository, unless_known=unless_known)

    async def followed(self, repository: Repository, *, to_read: bool = False) -> Repository:
        return await self.nearest(repository).followed(repository, to_read=to_read)

    async def move(self, old: Repository, new: Repository) -> None:
        await self.nearest(new).moves.move(old, new)

    def is_enabled(self, repository: Repository) -> bool:
        return not (forge := self.at(repository.key)) or forge.is_enabled(repository)

    def open(self, repository: Repository, *, to_read: bool = False) -> Remote:
        if host := self.at(repository.key):
            host.check(repository, to_read=to_read)
        if not repository.is_on_a_forge:
            return plain_remote(repository, self.git)
        if (forge := self[repository.forge]) is not host:
            raise UsageError(f"This thread belongs to {repository.key}, but {forge.url_setting} names another server.")
        return forge.remote(repository, to_read=to_read)

    def reviews(self, repository: Repository) -> Reviews:
        return self[repository.forge].reviews(repository.address)

    def dependency_access(self, repository: Repository) -> ForgeAccess | None:
        """For set-up and the gates. None unless a setting needs it, since not every tool trusts the proxy's TLS."""
        settings, forge = self.settings, self.default
        if not (settings.read_repos or any(each.repos for each in settings.registries.values())):
            return None
        others = forge.sandbox_access(with_read_repos=True) if settings.read_repos and forge.configured else None
        return self.open(repository, to_read=True).sandbox_access() or others

    def nearest(self, repository: Repository) -> Forge:
        """For a folder, or a URL on no forge, that is the default one."""
        return self.at(repository.key) or self.default

    async def _parse(self, given: str) -> Repository:
        if url := _URL.fullmatch(given):
            return self._at_a_url(given, *(url.groups()[:3] if url[3] else url.groups()[3:]))
        if given and os.path.isdir(path := Path(os.path.expanduser(given))):
            return await self._on_this_machine(path)
        forge, path_there = self.split(given)
        if not (name := forge.name_in(path_there)):
            raise UsageError(f"The repository '{given}' does not exist. Give --repo a folder, owner/name or a git URL.")
        if not forge.configured:
            raise UsageError(
                f"There is no folder {given}, and reading it from {forge.title} needs a token. {forge.how_to_connect}"
            )
        return forge.repository(name)

    def _at_a_url(self, url: str, user: str | None, host: str, path: str) -> Repository:
        if user and (url.startswith("http") or ":" in user):
            raise UsageError(
                "The repository's URL holds a user name or a credential, which would be stored with the thread. "
                "Leave it out, and use the forge's token or a git credential helper."
            )
        if (forge := self.at(host.casefold())) and forge.configured and (name := forge.name_in(path)):
            return forge.repository(name)
        key = f"{host}/{path.rstrip('/').removesuffix('.git')}"
        return Repository(forge="remote", address=url, key=key.casefold() if host else key)

    async def _on_this_machine(self, path: Path) -> Repository:
        try:
            bare = await self.git.text(path, "rev-parse", "--is-bare-repository") == "true"
            top = await self.git.text(path, "rev-parse", "--absolute-git-dir" if bare else "--show-toplevel")
        except GitError as error:
            if "not a git repository" not in str(error):
                raise UsageError(f"git cannot open the repository {path}: {error}") from None
            raise UsageError(
                f"{path.absolute()} is not a git repository. Run `git init` and commit there, or give --repo another."
            ) from None
        return Repository(forge="local", address=top, key=os.path.realpath(top))
