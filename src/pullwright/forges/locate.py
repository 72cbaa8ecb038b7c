"""Turns what a person typed after `--repo` into a repository and its forge."""

import copy
import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from pullwright.core.access import GitHubAccess, is_among
from pullwright.core.errors import GitError, UsageError
from pullwright.core.settings import Settings
from pullwright.core.threads import Repository
from pullwright.forges.base import Forge
from pullwright.forges.git import Git
from pullwright.forges.github import GitHub
from pullwright.forges.github_api import NO_CREDENTIALS, GitHubApi
from pullwright.forges.local import LocalRepository

_OWNER_AND_NAME = re.compile(r"([A-Za-z0-9][\w-]*/(?!\.+$)[\w.-]+?)(?:\.git)?/?", re.ASCII)
_URL = re.compile(r"(?:https?|ssh|git|file)://(?:([^/@]*)@)?(?!-)([^/]*)/(.+)|(\w[\w.-]*)@(\w[\w.-]*):(.+)")


class Forges:
    def __init__(self, settings: Settings, git: Git) -> None:
        self._settings, self._git = settings, git
        self.github = GitHubApi(settings)
        self._github_host = urlsplit(settings.github_server_url).netloc.casefold()

    async def locate(self, given: str) -> Repository:
        path = Path(os.path.expanduser(given))
        if url := _URL.fullmatch(given):
            user, host, rest = url.groups()[:3] if url[3] else url.groups()[3:]
            if user and (given.startswith("http") or ":" in user):
                raise UsageError(
                    "The repository's URL holds a user name or a credential, which would be stored with the thread. "
                    "Leave it out, and use GITHUB_TOKEN or a git credential helper."
                )
            name = _OWNER_AND_NAME.fullmatch(rest)
            if name and host.casefold() == self._github_host and self.github.configured:
                return self.on_github(name[1])
            key = f"{host}/{rest.rstrip('/').removesuffix('.git')}"
            return Repository(forge="remote", address=given, key=key.casefold() if host else key)
        if given and os.path.isdir(path):
            return await self._on_this_machine(path)
        if name := _OWNER_AND_NAME.fullmatch(given):
            if not self.github.configured:
                raise UsageError(
                    f"There is no folder {given}, and reading it from GitHub needs a token. {NO_CREDENTIALS}"
                )
            return self.on_github(name[1])
        raise UsageError(f"The repository '{given}' does not exist. Give --repo a folder, owner/name or a git URL.")

    def is_enabled(self, repository: Repository) -> bool:
        (host, _, name), enabled = repository.key.partition("/"), self._settings.enabled_repos
        return host != self._github_host or not enabled or is_among(name, enabled)

    def open(self, repository: Repository, *, to_read: bool = False) -> Forge:
        """Disabling a repository stops work in it. What was done there can still be read."""
        host, _, name = repository.key.partition("/")
        if host == self._github_host:
            self.check_allowed(name)
            if not (to_read or self.is_enabled(repository)):
                raise UsageError(f"{name} is not enabled. An admin can add it to the enabled repositories in Settings.")
        if repository.forge != "github":
            return (LocalRepository if repository.forge == "local" else Forge)(repository, self._git)
        if host != self._github_host:
            raise UsageError(f"This thread belongs to {repository.key}, but GITHUB_SERVER_URL names another server.")
        return GitHub(repository, self._git, self.github)

    def dependency_access(self, repository: Repository) -> GitHubAccess | None:
        """For set-up and the gates. None unless a setting needs it, since not every tool trusts the proxy's TLS."""
        settings = self._settings
        if not (settings.read_repos or any(each.repos for each in settings.registries.values())):
            return None
        others = self.github.sandbox_access() if settings.read_repos and self.github.configured else None
        return self.open(repository, to_read=True).sandbox_access() or others

    def on_github(self, name: str) -> Repository:
        return Repository(forge="github", address=name, key=f"{self._github_host}/{name.casefold()}")

    def seeing(self, settings: Settings) -> "Forges":
        """The same clients, with a run's own view of which repositories are enabled."""
        forges = copy.copy(self)
        forges._settings = settings
        return forges

    def check_allowed(self, name: str) -> None:
        owners = {each.casefold() for each in self._settings.allowed_github_orgs}
        names = {each.casefold() for each in self._settings.allowed_github_repos}
        if (owners or names) and name not in names and name.partition("/")[0] not in owners:
            raise UsageError(f"{name} is in neither ALLOWED_GITHUB_ORGS nor ALLOWED_GITHUB_REPOS. Add it to one.")

    async def _on_this_machine(self, path: Path) -> Repository:
        try:
            bare = await self._git.text(path, "rev-parse", "--is-bare-repository") == "true"
            top = await self._git.text(path, "rev-parse", "--absolute-git-dir" if bare else "--show-toplevel")
        except GitError as error:
            if "not a git repository" not in str(error):
                raise UsageError(f"git cannot open the repository {path}: {error}") from None
            raise UsageError(
                f"{path.absolute()} is not a git repository. Run `git init` and commit there, or give --repo another."
            ) from None
        return Repository(forge="local", address=top, key=os.path.realpath(top))
