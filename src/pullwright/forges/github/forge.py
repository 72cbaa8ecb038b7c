"""GitHub as a `Forge`."""

import contextlib
import functools
import re
from dataclasses import replace
from urllib.parse import urlsplit

from pullwright.channels.base import Channel
from pullwright.core.errors import ApiError, ForgeError, PullwrightError, unless_refused
from pullwright.core.threads.thread import ForgeId, Repository
from pullwright.forges.base import Forge, IssueText
from pullwright.forges.ci import Ci
from pullwright.forges.git import Git
from pullwright.forges.github.api import NO_CREDENTIALS, GitHubApi
from pullwright.forges.github.ci import GitHubCi
from pullwright.forges.github.login import GitHubLogin
from pullwright.forges.github.proxy.sources import is_talk
from pullwright.forges.github.remote import GitHubRemote
from pullwright.forges.github.reviews import GitHubReviews
from pullwright.forges.github.settings import GitHubSettings
from pullwright.forges.moves import Described
from pullwright.forges.remote import Remote
from pullwright.forges.reviews import Reviews
from pullwright.sandboxes.forge_access import ForgeAccess
from pullwright.store.coordination.bookmarks import Bookmarks
from pullwright.store.repositories.register import Repositories
from pullwright.wizard.wizard import Wizard

_OWNER_AND_NAME = re.compile(r"([A-Za-z0-9][\w-]*/(?!\.+$)[\w.-]+?)(?:\.git)?/?", re.ASCII)
_READS_TALK = re.compile(
    r"\bgh\s.*\b(?:issues?|pr|pulls|comments|search|graphql)\b|/repos/\S+/(?:issues|pulls)|pull/\d"
)


class GitHub(Forge):
    name, title, how_to_connect = "github", "GitHub", NO_CREDENTIALS
    settings_class, url_setting, pull_path = GitHubSettings, "GITHUB_SERVER_URL", "pull"
    owners_setting, repositories_setting = "ALLOWED_GITHUB_ORGS", "ALLOWED_GITHUB_REPOS"
    login_pattern = "[a-z0-9][a-z0-9_-]{0,38}"
    settings: GitHubSettings

    def __init__(self, settings: GitHubSettings, git: Git, register: Repositories) -> None:
        super().__init__(settings, git, register)
        self.api = GitHubApi(settings, self.listed_here(settings.read_repos))
        self.login, self.redelivers = GitHubLogin(settings, self.api), self.api.is_app
        self.takes_webhooks = bool(settings.github_webhook_secret)

    @classmethod
    def has_credentials(cls, settings: GitHubSettings) -> bool:
        return bool(settings.github_app_id or settings.github_token)

    @classmethod
    def set_up(cls, wizard: Wizard, settings: GitHubSettings) -> None:
        from pullwright.forges.github.setup import set_up

        set_up(wizard, settings)

    async def examine(self) -> str:
        try:
            return f"{self.url} knows us as {await self.api.identity()}"
        except ApiError as error:
            fix = NO_CREDENTIALS if error.status in (401, 403) else "Check GITHUB_SERVER_URL and the network."
            raise ForgeError(f"{error} {fix}") from None

    async def aclose(self) -> None:
        await self.api.close()

    def name_in(self, path: str) -> str | None:
        return found[1] if (found := _OWNER_AND_NAME.fullmatch(path)) else None

    def repository_path(self, path: str) -> str:
        return "/".join(path.split("/")[:2])

    def remote(self, repository: Repository, *, to_read: bool) -> Remote:
        return GitHubRemote(repository, self.git, self.api, functools.partial(self.followed, to_read=to_read))

    async def describe(self, name_or_id: str, *, once: bool) -> Described | None:
        return await self.api.describe(name_or_id, once=once)

    async def lacks_commit(self, name: str, commit: str) -> bool:
        try:
            await self.api.in_repository(name, "GET", f"/commits/{commit}", once=True)
        except ApiError as error:
            if not (error.refused or error.status == 409):
                raise
            return error.status in (409, 422)  # It is empty, or has no such commit.
        return False

    async def is_private(self, name: str, *, once: bool = False) -> bool | None:
        with unless_refused():
            private: bool | None = (await self.api.in_repository(name, "GET", once=once)).get("private")
            return private
        return None

    async def may_write(self, name: str, login: str, number: ForgeId | None = None, *, once: bool = False) -> bool:
        return not self.is_a_bot(login) and await self.api.may_write(name, login, number, once=once)

    def is_a_bot(self, login: str) -> bool:
        return login.endswith("[bot]")

    async def is_our_bot(self, login: str) -> bool:
        with contextlib.suppress(PullwrightError):  # GraphQL leaves the ending off an App's name.
            return login.removesuffix("[bot]") == await self.api.slug()
        return False

    async def issue(self, name: str, number: int) -> IssueText | None:
        with unless_refused(404, 410):
            found = await self.api.in_repository(name, "GET", f"/issues/{number}")
            author = (found.get("user") or {}).get("login") or ""
            return IssueText(found.get("title") or "", found.get("body") or "", author, bool(found.get("pull_request")))
        return None

    def reviews(self, name: str) -> Reviews:
        return GitHubReviews(self.api, name)

    def ci(self, name: str) -> Ci:
        return GitHubCi(self.api, name)

    def channel(self, bookmarks: Bookmarks) -> Channel:
        from pullwright.forges.github.channel.channel import GitHubChannel

        return GitHubChannel(self, bookmarks)

    def sandbox_access(self, *, with_read_repos: bool) -> ForgeAccess:
        access = self.api.sandbox_access()
        return access if with_read_repos else replace(access, read_repos=())

    def shows_talk(self, url: str) -> bool:
        try:
            return urlsplit(url).netloc.lower().removeprefix("api.").removeprefix("www.") == self.host and is_talk(url)
        except ValueError:
            return False

    def may_read_talk(self, command: str) -> bool:
        return bool(_READS_TALK.search(command))
