"""GitHub's REST API, and the tokens with which we call it."""

import asyncio
import contextlib
import re
import time
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import quote, urlsplit

import httpx

from pullwright.core.errors import ApiError, NotFound, UsageError, unless_refused
from pullwright.core.threads.thread import ForgeId, Person
from pullwright.forges.github.proxy.access import GitHubAccess
from pullwright.forges.github.settings import GitHubSettings
from pullwright.forges.login import RENEW_BEFORE
from pullwright.forges.moves import Described

if TYPE_CHECKING:
    from pullwright.forges.github.requests import Requests

Access = Literal["code", "read", "write"]
LONGEST_WAIT = 120  # seconds, for a rate limit to end
_READ_ONLY = ("contents", "issues", "pull_requests", "metadata", "checks", "actions", "statuses")
MAY_WRITE = ("admin", "maintain", "write")  # among a collaborator's permissions
NO_CREDENTIALS = "Set GITHUB_TOKEN (`gh auth token` prints yours), or GITHUB_APP_ID with GITHUB_APP_PRIVATE_KEY."


class GitHubApi:
    """A repository is given as owner/name, or as its id in digits."""

    def __init__(self, settings: GitHubSettings, read_repos: tuple[str, ...] = ()) -> None:
        self._settings, self._read_repos = settings, read_repos
        self.server_url = settings.github_server_url
        public = self.server_url == "https://github.com"
        self.api_url = "https://api.github.com" if public else f"{self.server_url}/api/v3"
        self.graphql_url = "https://api.github.com/graphql" if public else f"{self.server_url}/api/graphql"
        self.is_app = bool(settings.github_app_id and (settings.github_app_private_key or not settings.github_token))
        self._tokens: dict[tuple[str, Access], tuple[str, float]] = {}
        self._minting: defaultdict[tuple[str, Access], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._ids: dict[str, ForgeId] = {}  # by name, as last seen

    @cached_property
    def _requests(self) -> "Requests":
        from pullwright.forges.github.requests import Requests  # githubkit is slow to import.

        return Requests(self._settings, self.api_url)

    async def close(self) -> None:
        if "_requests" in self.__dict__:
            await self._requests.transport.close()

    async def token(self, repository: str, access: Access, *, renew: bool = False) -> str:
        """An App's token covers the one repository. A personal token is what it is."""
        if not self.is_app:
            if not self._settings.github_token:
                raise UsageError(f"{repository} is on GitHub, and there are no GitHub credentials. {NO_CREDENTIALS}")
            return self._settings.github_token.get_secret_value()
        key = (repository.casefold(), access)
        async with self._minting[key]:
            if renew or key not in self._tokens or self._tokens[key][1] - time.time() < RENEW_BEFORE:
                self._tokens[key] = await self._mint(repository, access)
                if renew:  # GitHub may refuse a token for its first seconds, so wait until this one works.
                    with contextlib.suppress(ApiError):
                        token, account = self._tokens[key][0], self._account(repository)
                        await self._requests.send(token, account, "GET", _route(repository), patient=True)
            return self._tokens[key][0]

    async def describe(self, repository: str, *, once: bool) -> Described | None:
        """The repository to which this name leads now. None if we can see none."""
        name = repository.casefold()
        has_token = (name, "write") in self._tokens
        found = await self._describe(repository, once)
        if has_token and (not found or found.id != self._ids.get(name, found.id)):
            # A token stays with the repository and the installation for which it was made, wherever the name goes.
            self._tokens = {key: token for key, token in self._tokens.items() if key[0] != name}
            found = await self._describe(repository, once)
        if found:
            self._ids[name] = found.id
        return found

    def sandbox_access(self, repository: str = "") -> GitHubAccess:
        async def token(name: str) -> str:
            if name.casefold() == repository.casefold():
                return await self.token(repository, "read")
            with unless_refused(404, 422):
                return await self.token(name, "code")
            raise NotFound(f"{name} is in read_repos, but the App is not installed on it. Install it there.")

        return GitHubAccess(
            self.server_url, self.api_url, self.graphql_url, repository, token, self._read_repos, self.is_app
        )

    async def call(self, repository: str | None, method: str, path: str, **options: Any) -> Any:
        """With no repository, the call is made as the App itself."""
        return parsed(await self._request(repository, method, path, **options))

    async def in_repository(self, name: str, method: str, path: str = "", **options: Any) -> Any:
        return await self.call(name, method, f"/repos/{name}{path}", **options)

    async def query(self, repository: str, query: str, *, once: bool = False, **variables: Any) -> Any:
        """GraphQL's whole answer, which may hold errors."""
        body = {"query": query, "variables": variables}
        return await self.call(repository, "POST", self.graphql_url, json=body, once=once)

    async def all(self, repository: str | None, path: str, most: int = 0, key: str = "", **options: Any) -> list[Any]:
        """The pages end once there are `most` items. `key` names the list, where a page is an object."""
        found: list[Any] = []
        async for page in self.pages(repository, path, **options):
            found += page[key] if key else page
            if most and len(found) >= most:
                break
        return found

    async def call_as(self, token: str, method: str, path: str, **options: Any) -> Any:
        """With a person's token, and one try."""
        return parsed(await self._requests.send(token, token, method, path, once=True, **options))

    async def pages(self, repository: str | None, path: str, **options: Any) -> AsyncIterator[Any]:
        following: str | None = str(httpx.URL(path).copy_merge_params({"per_page": 100}))
        while following:
            response = await self._request(repository, "GET", following, **options)
            yield parsed(response)
            link = response.links.get("next", {}).get("url")
            # Only its query is taken, so that the token goes nowhere else.
            following = link and f"{path.partition('?')[0]}?{urlsplit(link).query}"

    async def download(self, repository: str, path: str) -> AsyncGenerator[bytes]:
        token, account = await self.token(repository, "write"), self._account(repository)
        async with contextlib.aclosing(self._requests.download(token, account, path)) as chunks:
            async for chunk in chunks:
                yield chunk

    async def permission(
        self, repository: str, login: str, number: ForgeId | None = None, *, once: bool = False
    ) -> str:
        """With the person's `number`, it is "none" if their login has passed to someone else."""
        route = f"/collaborators/{quote(login, safe='')}/permission"
        found = await self.in_repository(repository, "GET", route, once=once)
        is_another = number and (found.get("user") or {}).get("id") not in (None, number)
        return "none" if is_another else found.get("permission") or "none"

    async def may_write(
        self, repository: str, login: str, number: ForgeId | None = None, *, once: bool = False
    ) -> bool:
        with unless_refused():
            return await self.permission(repository, login, number, once=once) in MAY_WRITE
        return False

    async def slug(self) -> str | None:
        """The App's name, if we are one."""
        return (await self.call(None, "GET", "/app", once=True))["slug"] if self.is_app else None

    async def identity(self) -> str:
        """Who the credentials belong to."""
        if self.is_app:
            return f"the App {(await self.call(None, 'GET', '/app'))['slug']}"
        return str((await self.call("", "GET", "/user"))["login"])

    def person(self, user: Any) -> Person:
        email = f"{user['id']}+{user['login']}@users.noreply.{urlsplit(self.server_url).hostname}"
        return Person(name=user.get("name") or user["login"], email=email)

    async def _describe(self, repository: str, once: bool) -> Described | None:
        found = None
        with unless_refused():
            found = await self.call(repository, "GET", _route(repository), once=once)
        if not (isinstance(found, dict) and found.get("id") and found.get("full_name")):
            return None
        created = found.get("created_at")
        return Described(found["id"], found["full_name"], datetime.fromisoformat(created) if created else None)

    async def _request(self, repository: str | None, method: str, path: str, **options: Any) -> httpx.Response:
        if repository is None:
            return await self._requests.send(self._requests.app_token(), "the App", method, path, **options)
        account = self._account(repository)
        try:
            return await self._requests.send(await self.token(repository, "write"), account, method, path, **options)
        except ApiError as error:
            if error.status != 401 or not self.is_app:
                raise
        token = await self.token(repository, "write", renew=True)
        return await self._requests.send(token, account, method, path, patient=True, **options)

    def _account(self, repository: str) -> str:
        """All tokens of an installation share its rate limit, and an owner has one installation."""
        return f"at {repository.partition('/')[0].casefold()}" if self.is_app else "GITHUB_TOKEN"

    async def _mint(self, repository: str, access: Access) -> tuple[str, float]:
        installation, granted = self._settings.github_app_installation_id, {"contents": "read"}
        number = repository if repository.isdigit() else None
        if not installation or access != "write":
            try:
                found, number = await self._installation(repository)
                # A dependency may have another owner, and so another installation.
                installation = found["id"] if access == "code" else installation or found["id"]
                granted = found.get("permissions") or granted
            except ApiError as error:
                if not installation or error.status != 404:
                    raise
        body: dict[str, Any] = (
            {"repository_ids": [int(number)]} if number else {"repositories": [repository.partition("/")[2]]}
        )
        if access != "write":  # Asking for a permission that the App lacks fails the whole request.
            wanted = _READ_ONLY if access == "read" else ("contents",)
            body["permissions"] = {name: "read" for name in wanted if name in granted or name == "contents"}
        try:
            minted = await self.call(None, "POST", f"/app/installations/{installation}/access_tokens", json=body)
        except ApiError as error:
            if error.status != 422 or number or not (number := (await self._installation(repository))[1]):
                raise
            return await self._mint(number, access)
        return minted["token"], datetime.fromisoformat(minted["expires_at"]).timestamp()

    async def _installation(self, repository: str) -> tuple[Any, str | None]:
        """With the repository's id, if the name is an earlier one: a token cannot be asked for by that."""
        response = await self._request(None, "GET", f"{_route(repository)}/installation")
        moved = re.search(r"/repositories/(\d+)/installation$", response.url.path)
        return parsed(response), moved and moved[1]


def ending_of(pull: Any) -> Literal["merged", "closed"] | None:
    if pull.get("state") != "closed":
        return None
    return "merged" if pull.get("merged") or pull.get("merged_at") else "closed"


def _route(repository: str) -> str:
    return f"/repositories/{repository}" if repository.isdigit() else f"/repos/{repository}"


def parsed(response: httpx.Response) -> Any:
    return response.json() if response.content or response.status_code in (200, 201) else None
