"""A sandbox's access to GitHub."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import httpx

from pullwright.core.errors import NotFound
from pullwright.core.threads.sources import Sources
from pullwright.core.threads.thread import Repository
from pullwright.forges.github.proxy.rules import GitHubRules, basic_credential, check_batch, without_credentials
from pullwright.forges.github.proxy.sources import answered_with, asked_for
from pullwright.sandboxes.forge_access import ForgeAccess, Forwarded, Injection, ProxyRules, Reads, injectable

_FORWARDED = {b"accept", b"content-encoding", b"content-type", b"git-protocol", b"graphql-features", b"user-agent"}


@dataclass(frozen=True)
class GitHubAccess(ForgeAccess):
    program = "gh"
    advice = (
        "`gh` can read this repository's issues, pull requests and CI runs. "
        "Where one of its commands is refused, `gh api repos/{owner}/{repo}/…` still reads."
    )

    server_url: str
    api_url: str
    graphql_url: str
    repository: str
    token: Callable[[str], Awaitable[str]]  # for reading one repository
    read_repos: tuple[str, ...] = ()  # others, whose code may be read
    is_app: bool = True
    reads: Reads | None = None
    now: Callable[[], Awaitable[Repository]] | None = None  # the thread's repository, which may move at any time
    granted_as: tuple[str, ...] = ()

    def watched(self, reads: Reads) -> Self:
        return replace(self, reads=reads)

    def rules(self) -> ProxyRules:
        return _Forwarder(self)

    def why_not_in_a_cloud(self) -> str | None:
        if not self.is_app:
            return "a personal token cannot be narrowed to reading one repository. Use a GitHub App."
        return None if injectable(self.server_url) else "the provider adds a token only to HTTPS requests on port 443."

    async def injections(self) -> dict[str, Injection]:
        token = await self.token(self.repository)
        return {
            "API": Injection(self.api_url, "Authorization", "Bearer ", token),
            "GIT": Injection(self.server_url, "Authorization", "Basic ", basic_credential(token)),
        }

    def cloud_environment(self, placeholders: Mapping[str, str]) -> dict[str, str]:
        return {
            **self.rules().environment(),
            **dict.fromkeys(("GH_TOKEN", "GH_ENTERPRISE_TOKEN"), placeholders["API"]),
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"http.{self.server_url}/.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {placeholders['GIT']}",
        }


class _Forwarder(GitHubRules, ProxyRules):
    async def forward(
        self, method: str, host: str, target: str, headers: list[tuple[bytes, bytes]], body: bytes
    ) -> Forwarded:
        await self.follow()
        route, headers = self.route(method, host, target), [each for each in headers if each[0] in _FORWARDED]
        if route.kind == "graphql":
            from pullwright.forges.github.proxy.graphql import check_query  # Its parser is slow to import.

            body = check_query(body, self.repository)
            headers = [(b"content-type", b"application/json"), *(each for each in headers if b"content" not in each[0])]
        elif route.kind == "lfs":
            body, headers = check_batch(body), [each for each in headers if each[0] != b"content-encoding"]
        try:
            token = await self.access.token(route.repository) if route.repository else None
        except NotFound as error:  # `owner/*` also covers public repositories that the App is not installed on.
            route, token = self.anonymous(route.url, str(error)), None
        await self._report(asked_for(route, body, self.repository))
        if token is None:
            return Forwarded(httpx.Request(method, route.url, headers=headers, content=body))

        async def screen(answer: bytes) -> bytes:
            answer = without_credentials(answer, token)
            await self._report(await asyncio.to_thread(answered_with, route, body, answer))
            return answer

        headers.append((b"authorization", route.authorization(token).encode()))
        content = body if method == "POST" else None
        return Forwarded(httpx.Request(method, route.url, headers=headers, content=content), screen)

    async def _report(self, sources: Sources) -> None:
        if self.access.reads and sources != Sources():
            await self.access.reads(sources)
